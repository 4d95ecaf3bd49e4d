import { definePack, type OpenOptions, type Pack } from '../index.ts';
import { type Model, ModelError, type ModelRequest, Provider, provide, type Reply, textOf } from '../pack.ts';

interface ScriptedCall {
  readonly call: string;
  readonly input?: unknown;
}

/** A text is an answer. Several calls are made in one reply. */
export type ScriptedReply = string | ScriptedCall | readonly ScriptedCall[];

export interface SeenRequest {
  readonly system: string;
  readonly messages: ModelRequest['messages'];
  /** The names of the tools that were offered. */
  readonly tools: readonly string[];
  /** What the calls so far have given. */
  readonly results: readonly string[];
}

type Script =
  readonly ScriptedReply[] | ((request: SeenRequest, index: number) => ScriptedReply | Promise<ScriptedReply>);

const seen = ({ system, messages, tools = [] }: ModelRequest): SeenRequest => ({
  system,
  messages,
  tools: tools.map(({ name }) => name),
  results: messages
    .flatMap(({ parts }) => parts)
    .flatMap((part) => (part.type === 'result' && part.parts.length > 0 ? textOf(part.parts) : [])),
});

function partsOf(reply: ScriptedReply, index: number): Reply['parts'] {
  if (typeof reply === 'string') return [{ type: 'text', text: reply }];
  return [reply].flat().map(({ call, input = {} }, place) => ({
    type: 'call',
    id: `call_${index}_${place}`,
    name: call.replaceAll(' ', '_'),
    args: JSON.stringify(input),
  }));
}

/** A model that gives these replies in turn. Pass `pack` and `config` to `open`. A request past the last reply fails the run. */
export function scriptedModel(script: Script): {
  readonly pack: Pack;
  readonly config: NonNullable<OpenOptions['config']>;
  readonly requests: readonly SeenRequest[];
} {
  const requests: SeenRequest[] = [];
  const generate: Model['generate'] = async (request) => {
    const shown = seen(request);
    const index = requests.push(shown) - 1;
    const reply = typeof script === 'function' ? await script(shown, index) : script[index];
    if (reply === undefined)
      throw new ModelError('request_rejected', `The script has no reply for request ${index + 1}.`);
    if (typeof reply === 'string') request.onDelta?.({ type: 'text', text: reply });
    return { parts: partsOf(reply, index), finish: 'stop' };
  };
  const provider: Provider = {
    check: async () => 'in this process',
    open: async (name, _ctx, { contextTokens }) => ({
      id: `scripted/${name}`,
      contextTokens,
      nativeTools: true,
      generate,
    }),
  };
  return {
    pack: definePack({ name: 'scripted-model', provides: [provide(Provider, () => provider, { name: 'scripted' })] }),
    // Criteria, the judge and lessons would each take replies of their own.
    config: { models: { default: 'scripted/model' }, verify: { enabled: false }, lessons: { enabled: false } },
    requests,
  };
}
