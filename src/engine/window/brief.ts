import type { Instructions, OfferedTool } from '../../protocol/index.ts';
import type { EventOf, RunState } from '../state.ts';

type Briefed = EventOf<'briefed'>;

/**
 * What a session's model has been told of its instructions and its tools. Every request starts with the system prompt
 * and the tools of `opening`, and each later change is a message, so that a request only adds to the one before.
 */
export interface Brief {
  readonly opening: Briefed;
  readonly updates: readonly Briefed[];
  /** As they stand after the updates. */
  readonly instructions: Instructions;
  /** Every tool that has been described, whether or not it is `withdrawn` now. */
  readonly tools: ReadonlyMap<string, OfferedTool>;
  readonly withdrawn: readonly string[];
  /** A compaction may have taken updates out of view, so the next request needs a new opening. */
  readonly isCompacted: boolean;
}

function amend(brief: Brief | undefined, event: RunState['briefings'][number]): Brief | undefined {
  if (event.type === 'compacted') return brief && { ...brief, isCompacted: true };
  const { instructions, withdrawn = [], update } = event;
  const tools = event.tools.map((tool) => [tool.name, tool] as const);
  if (!update)
    return { opening: event, updates: [], instructions, tools: new Map(tools), withdrawn, isCompacted: false };
  return (
    brief && {
      ...brief,
      updates: [...brief.updates, event],
      instructions: { ...brief.instructions, ...instructions },
      tools: new Map([...brief.tools, ...tools]),
      withdrawn,
    }
  );
}

/** Undefined if the model has not been briefed in these turns. */
export const briefAfter = (events: RunState['briefings'], before?: Brief): Brief | undefined =>
  events.reduce(amend, before);
