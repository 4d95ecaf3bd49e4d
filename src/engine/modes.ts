import * as z from 'zod';
import {
  type Context,
  CurrentRun,
  defineCommand,
  defineContract,
  HeddleError,
  remember,
  tellModel,
} from '../kernel/index.ts';
import { suggest } from '../lib/suggest.ts';
import { type ChatRole, failed, produced } from '../protocol/index.ts';
import type { RunState } from './state.ts';

/** A way of working, which a run can start in or switch to. Provided under its name. */
export interface Mode {
  readonly role: ChatRole;
  /** One line, for the model's choice. */
  readonly description: string;
  readonly guidance: string;
  readonly readOnly?: boolean;
}

export const Mode = defineContract<Mode>('Mode');

export const MODES: Readonly<Record<string, Mode>> = {
  solve: {
    role: 'agent',
    description: 'do the work',
    guidance: 'Do the work that the goal asks for, and show that it works.',
  },
  plan: {
    role: 'plan',
    readOnly: true,
    description: 'work out the steps, changing nothing',
    guidance:
      'Change nothing. Answer a question as usual. For a change, read what you need, then answer under the heading "# Plan" with numbered steps that name the files, the risks and how to test it. The user will approve it or not, so do not ask.',
  },
  find: {
    role: 'fast',
    readOnly: true,
    description: 'locate facts, changing nothing',
    guidance:
      'Change nothing. Search widely and read narrowly. Give each finding with its file and line or page, and say what you did not find.',
  },
  summarise: {
    role: 'fast',
    description: 'condense what is there',
    guidance:
      'Read the sources first. Lead with what matters most, keep names and figures exact, and add nothing of your own.',
  },
};

export const USUAL_MODE = 'solve';
const MAX_SWITCHES = 4;
const [MODE, SWITCHES] = ['mode', 'mode switches'];

export const AGENT_GROUP = {
  name: 'agent',
  description: 'delegate to a helper, or switch mode',
};

export const modeNameOf = ({ memory, start }: RunState): string => memory[MODE] ?? start.mode ?? USUAL_MODE;

export async function findMode(name: string, ctx: Context): Promise<Mode> {
  if (ctx.names(Mode).includes(name)) return ctx.require(Mode, name);
  throw new HeddleError('invalid_input', `There is no mode "${name}". ${suggest(name, ctx.names(Mode))}`);
}

export const modeName = z.string().describe(
  Object.entries(MODES)
    .map(([name, { description }]) => `${name}: ${description}`)
    .join('; '),
);

export const switchMode = defineCommand({
  name: 'switch_mode',
  description: 'Change how you work. All that you have done so far is kept.',
  permissions: ['read'],
  paths: () => [],
  surfaces: ['model'],
  group: AGENT_GROUP,
  input: () => z.strictObject({ mode: modeName, reason: z.string().min(1) }),
  async run({ mode }, ctx) {
    const { guidance } = await findMode(mode, ctx);
    const switches = Number(ctx.bound(CurrentRun)?.recall(SWITCHES) ?? 0);
    // The way back is always open, so that the limit cannot leave a run unable to write.
    if (switches >= MAX_SWITCHES && mode !== USUAL_MODE)
      return failed(
        'too_many_switches',
        `A run may switch ${MAX_SWITCHES} times, and after that only back to ${USUAL_MODE}.`,
      );
    remember(ctx, MODE, mode);
    remember(ctx, SWITCHES, String(switches + 1));
    tellModel(ctx, guidance);
    return produced(`You are now in ${mode} mode.`);
  },
});
