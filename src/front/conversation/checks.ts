import { runInput } from '../../engine/inputs.ts';
import { HeddleError, type Layer } from '../../kernel/index.ts';
import { indent } from '../../lib/format.ts';
import { type Assessed, verdictRows } from '../../lib/receipt.ts';
import { wordsOf } from '../../lib/slash.ts';
import type { Check } from '../../protocol/index.ts';
import { exitCodeOf, explain } from '../cli/explain.ts';
import { parseWords } from '../cli/parse.ts';
import type { Conversation } from './conversation.ts';

// /check and /verify.

const USAGE =
  '/check COMMAND adds a check that later turns must pass, and /check --clear removes those of this conversation.';

const checksOf = ({ flags }: Conversation) => (flags.check ?? []) as readonly string[];

async function listChecks(conversation: Conversation): Promise<void> {
  const own = checksOf(conversation);
  const { checks = [] } =
    (await conversation.value<{ checks: Pick<Check, 'name' | 'chosenBy'>[] }>('verify', {
      dryRun: true,
      check: own,
    })) ?? {};
  const areChosen = checks.some(({ chosenBy }) => chosenBy === 'user');
  const names = checks.map(({ name }) => (areChosen && !own.includes(name) ? `${name} (from verify.checks)` : name));
  const title = areChosen
    ? 'Each turn must pass:'
    : "No check is set, so a change is verified with the project's tests:";
  conversation.view.print(
    checks.length > 0
      ? `${title}\n${indent(names.join('\n'))}`
      : 'No check is set, and no test command was found. A change is verified with the tests that the agent runs, if any.',
  );
  conversation.view.say(USAGE, 'dim');
}

function addCheck(typed: string, conversation: Conversation): void {
  // It may be in quotes, as it is after --check.
  const [first = '', second] = wordsOf(typed);
  const command = second === undefined ? first : typed;
  const { data, error } = runInput.shape.check.safeParse([...new Set([...checksOf(conversation), command])]);
  if (error) throw new HeddleError('invalid_input', `That check cannot be added: ${error.issues[0]?.message}.`);
  conversation.flags.check = data;
  conversation.view.say(`The next turns must pass: ${command}`, 'dim');
}

export async function editChecks(rest: string, conversation: Conversation): Promise<void> {
  if (/^(--help|-h)$/.test(rest)) return conversation.view.print(USAGE);
  if (conversation.workspace === null)
    throw new HeddleError('invalid_input', 'A check needs a workspace to run in. Start Heddle in one.');
  if (/^(--)?clear$/.test(rest)) conversation.flags.check = [];
  else if (rest.startsWith('-')) throw new HeddleError('invalid_input', `/check has no such flag. ${USAGE}`);
  else if (rest) return addCheck(rest, conversation);
  await listChecks(conversation);
}

/** `heddle verify`, with the checks, the model and the guards that a turn would have. */
export async function verifyChanges(rest: string, conversation: Conversation): Promise<void> {
  const { view, flags } = conversation;
  const request = parseWords(['verify', ...wordsOf(rest)], conversation.commands, '/');
  if (request.kind === 'print') return view.print(request.text);
  const { command, input: typed } = request;
  const { sandbox, sandboxNetwork, requireVerified } = flags;
  const check = [...checksOf(conversation), ...((typed.check ?? []) as string[])];
  const input = { sandbox, sandboxNetwork, requireVerified, ...typed, check };
  const values = { models: { default: flags.model }, consent: { allow: flags.allow } };
  const settings: Layer[] = [{ values, origin: () => 'A flag' }];
  const outcome = await conversation.invoke('verify', input, {
    settings,
    guards: { noNetwork: flags.network === false },
  });
  if (outcome.kind !== 'produced')
    view.say(outcome.kind === 'failed' ? explain(outcome, command) : outcome.reason, 'error');
  else if (typed.markdown || typed.dryRun) view.print(command.render?.(outcome.value) ?? '');
  else view.receipt(verdictRows(outcome.value as Assessed));
  conversation.exitCode = exitCodeOf(outcome, command, input);
}
