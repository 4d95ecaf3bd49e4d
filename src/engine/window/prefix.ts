import type { Instructions, OfferedTool } from '../../protocol/index.ts';
import type { EventOf, RunState } from '../state.ts';

type Briefed = EventOf<'briefed'>;

/**
 * The prompt prefix: what a session's model has been told of its instructions and its tools, by `briefed` events. Every
 * request starts with those of `initial`, and each later change is a message, so a request only adds to the one before.
 */
export interface PromptPrefix {
  readonly initial: Briefed;
  readonly updates: readonly Briefed[];
  /** As they stand after the updates. */
  readonly instructions: Instructions;
  /** Every tool that has been described, whether or not it is `withdrawn` now. */
  readonly tools: ReadonlyMap<string, OfferedTool>;
  readonly withdrawn: readonly string[];
  /** A compaction may have taken updates out of view, so the next request needs a new prefix. */
  readonly isCompacted: boolean;
}

function amend(prefix: PromptPrefix | undefined, event: RunState['prefixEvents'][number]): PromptPrefix | undefined {
  if (event.type === 'compacted') return prefix && { ...prefix, isCompacted: true };
  const { instructions, withdrawn = [], update } = event;
  const tools = event.tools.map((tool) => [tool.name, tool] as const);
  if (!update)
    return { initial: event, updates: [], instructions, tools: new Map(tools), withdrawn, isCompacted: false };
  return (
    prefix && {
      ...prefix,
      updates: [...prefix.updates, event],
      instructions: { ...prefix.instructions, ...instructions },
      tools: new Map([...prefix.tools, ...tools]),
      withdrawn,
    }
  );
}

/** Undefined if the model has been told nothing in these turns. */
export const prefixAfter = (events: RunState['prefixEvents'], before?: PromptPrefix): PromptPrefix | undefined =>
  events.reduce(amend, before);
