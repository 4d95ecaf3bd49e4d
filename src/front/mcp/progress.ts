import type { ServerContext } from '@modelcontextprotocol/server';
import type { Event } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { describeCall } from '../../lib/run.ts';
import type { LiveEvent, RunEvent } from '../../protocol/index.ts';

/** Well under the minute that clients commonly wait, since a model or a command can be silent for longer. */
const PULSE_MS = 3000;
const MAX_WARNINGS = 10;

function describe(event: RunEvent | LiveEvent): string | undefined {
  switch (event.type) {
    case 'run.started':
    case 'run.resumed':
      // A call that is cancelled gets no result, so this is where its client learns the id.
      return `Run ${event.runId}, on ${event.model}`;
    case 'criteria':
      return `Done when: ${event.criteria.join('; ')}`;
    case 'tool.started':
      return describeCall(event.name, event.input);
    case 'notice':
      return event.message;
    default:
      return undefined;
  }
}

/** Follows one call: tells the client how it goes, if it asked, and keeps the warnings for the result. */
export class Progress implements Disposable {
  readonly warnings = new Set<string>();
  readonly #request: ServerContext['mcpReq'];
  readonly #pulse = setInterval(() => this.#send(), PULSE_MS);
  #sent = 0;
  #message = 'Working';

  constructor(request: ServerContext['mcpReq']) {
    this.#request = request;
  }

  see(raw: Event): void {
    const event = raw as RunEvent | LiveEvent;
    if (event.type === 'notice' && event.level === 'warning' && this.warnings.size < MAX_WARNINGS)
      this.warnings.add(event.message);
    const message = describe(event);
    if (!message) return;
    this.#message = oneLine(message, 300);
    this.#send();
  }

  #send(): void {
    const progressToken = this.#request._meta?.progressToken;
    if (progressToken === undefined || this.#request.signal.aborted) return;
    const params = { progressToken, progress: ++this.#sent, message: this.#message };
    // A client that has gone is noticed by the end of stdin.
    this.#request.notify({ method: 'notifications/progress', params }).catch(() => {});
  }

  [Symbol.dispose](): void {
    clearInterval(this.#pulse);
  }
}
