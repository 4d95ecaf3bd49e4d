import { type Decision, HeddleError, type MessageInput, type Models } from 'heddle/pack';
import type { ScriptedTurn } from './session-script.ts';

const MODEL_ID = 'heddle/stand-in';

/** Plays the agent from a script, and keeps its requests. The other roles are `real`, or fail if there is none. */
export class ScriptedAgent implements Models {
  turn: ScriptedTurn | undefined;
  last: readonly MessageInput[] = [];
  readonly #window: number;
  readonly #real: Models | undefined;

  constructor(window: number, real: Models | undefined) {
    this.#window = window;
    this.#real = real;
  }

  get #others(): Models {
    if (!this.#real) throw new HeddleError('not_ready', 'This evaluation uses no model.');
    return this.#real;
  }

  readonly prepare: Models['prepare'] = async (role) =>
    role === 'agent' ? { id: MODEL_ID, contextTokens: this.#window, isFallback: false } : this.#others.prepare(role);

  readonly structured: Models['structured'] = async (role, request) => this.#others.structured(role, request);

  readonly look: Models['look'] = async (request) => this.#others.look(request);

  readonly unpriced = async () => [];

  readonly warm = async () => {};

  readonly decide: Models['decide'] = async (role, request) => {
    if (role !== 'agent') return this.#others.decide(role, request);
    this.last = request.messages;
    const { file, answer = '' } = this.turn ?? {};
    const part: Decision['parts'][number] =
      file && this.last.at(-1)?.role === 'user'
        ? { type: 'call', id: 'call', name: 'read_file', args: JSON.stringify({ path: file.path }) }
        : { type: 'text', text: answer };
    return { model: MODEL_ID, tier: 'native', finish: 'stop', parts: [part] };
  };
}
