import { isSetUp } from '../../models/routing/chain.ts';
import type { Program } from '../program.ts';
import { isAttended } from './consent.ts';
import type { Invocation } from './parse.ts';
import type { Screen } from './screen.ts';

const NEED_A_MODEL = ['run', 'ask'];

/** Whether a person has typed a command that needs a model, and has none. A pipe or a script is never asked. */
export async function needsSetUp(
  { command, input, shared }: Invocation,
  program: Program,
  screen: Screen,
): Promise<boolean> {
  const isInPerson = isAttended(screen) && screen.process.stdout.isTTY && !shared.json;
  if (!isInPerson || !NEED_A_MODEL.includes(command.name) || input.model || input.queue) return false;
  if (!command.input.safeParse(input).success) return false;
  await using host = program.open({ workspace: shared.workspace, trust: shared.trust });
  await using scope = host.scope();
  // The command itself reports a fault in the settings.
  return !(await isSetUp(scope).catch(() => true));
}
