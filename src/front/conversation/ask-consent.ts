import { indent } from '../../lib/format.ts';
import type { Approval, ApprovalRequest } from '../../protocol/index.ts';
import { describeArguments, fieldsOf, isByModel, speaksForItself } from '../describe.ts';
import { commandLineOf, headlineOf, isForUsersServer, keeping, waysToKeep } from '../describe-consent.ts';
import type { Choice, View } from './view.ts';

/** On a screen of 80 by 24, a longer call does not fit above its choices. */
const [LINE_LENGTH, MAX_VISIBLE_LINES] = [76, 6];

const YES = { value: 'yes', label: 'Yes' };
const NO = { value: 'no', label: 'No' };
const WHY = { value: 'why', label: 'No, and say why' };

function choicesFor(request: ApprovalRequest): Choice[] {
  const kept = waysToKeep(request).map(({ value, text }) => ({ value, label: `Yes, and ${text}` }));
  const yes = request.hosts
    ? { ...YES, label: `Yes, for this ${isForUsersServer(request) ? 'session' : 'turn'}` }
    : YES;
  return isByModel(request) ? [yes, ...kept, NO, WHY] : [YES, NO];
}

/** An edit is shown as a patch. */
function showInput(input: unknown, view: View): void {
  const { old, new: replacement, ...rest } = fieldsOf(input);
  const isEdit = typeof old === 'string' && typeof replacement === 'string';
  for (const text of describeArguments(isEdit ? rest : input)) view.say(indent(text));
  if (isEdit) view.print(`${old.replace(/^/gm, '-')}\n${replacement.replace(/^/gm, '+')}`, 'patch');
}

export async function askConsent(request: ApprovalRequest, view: View, signal: AbortSignal): Promise<Approval> {
  const { input, summary } = request;
  if (speaksForItself(request)) view.say(summary);
  else {
    view.say(headlineOf(request), 'warning');
    const line = commandLineOf(request);
    // A bar before each of several lines, so that none can pass for Heddle's own words.
    if (line) view.say(indent(line.includes('\n') ? line.replace(/^/gm, '│ ') : line));
    else showInput(input, view);
    // What a yes would allow must not be easy to overlook.
    view.say(indent(summary), request.hosts ? 'plain' : 'dim');
  }
  const lines = JSON.stringify(input)
    .split('\\n')
    .reduce((sum, line) => sum + Math.ceil((line.length || 1) / LINE_LENGTH), 0);
  const title =
    lines > MAX_VISIBLE_LINES ? `Go ahead? It takes some ${lines} lines: scroll up to read all of them.` : 'Go ahead?';
  const choices = choicesFor(request);
  const typed = await view.choose({ title, choices, typing: 'reason', escape: 'refuse' }, signal);
  const choice = choices.find(({ value }) => value === typed)?.value;
  if (choice === 'session' || choice === 'always') return keeping(choice);
  if (choice === 'why')
    return { approved: false, reason: await view.enter({ title: 'What should the model know?' }, signal) };
  return { approved: choice === YES.value, reason: choice ? undefined : typed };
}
