import { indent } from '../../lib/format.ts';
import type { Approval, ApprovalRequest } from '../../protocol/index.ts';
import { describeArguments, fieldsOf, isByModel, isDownload } from '../describe.ts';
import type { Choice, View } from './view.ts';

/** On a screen of 80 by 24, a longer call does not fit above its choices. */
const [LINE_LENGTH, MAX_VISIBLE_LINES] = [76, 6];

const YES = { value: 'yes', label: 'Yes' };
const NO = { value: 'no', label: 'No' };
const FOR_A_MODEL: readonly Choice[] = [
  YES,
  { value: 'session', label: 'Yes, and the same again in this session' },
  { value: 'always', label: 'Yes, and the same always in this workspace' },
  NO,
  { value: 'why', label: 'No, and say why' },
];

/** An edit is shown as a patch. */
function showInput(input: unknown, view: View): void {
  const { old, new: replacement, ...rest } = fieldsOf(input);
  const isEdit = typeof old === 'string' && typeof replacement === 'string';
  for (const text of describeArguments(isEdit ? rest : input)) view.say(indent(text));
  if (isEdit) view.print(`${old.replace(/^/gm, '-')}\n${replacement.replace(/^/gm, '+')}`, 'patch');
}

export async function askConsent(request: ApprovalRequest, view: View, signal: AbortSignal): Promise<Approval> {
  const { command, input, permissions, summary } = request;
  const byModel = isByModel(request);
  if (isDownload(request)) view.say(summary);
  else {
    view.say(
      `${byModel ? 'The model wants to run' : 'About to run'} ${command}, which needs your consent (${permissions.join(', ')}).`,
      'warning',
    );
    showInput(input, view);
    view.say(indent(summary), 'dim');
  }
  const lines = JSON.stringify(input)
    .split('\\n')
    .reduce((sum, line) => sum + Math.ceil((line.length || 1) / LINE_LENGTH), 0);
  const title =
    lines > MAX_VISIBLE_LINES ? `Go ahead? It takes some ${lines} lines: scroll up to read all of them.` : 'Go ahead?';
  const choices = byModel ? FOR_A_MODEL : [YES, NO];
  const typed = await view.choose({ title, choices, typing: 'reason', escape: 'refuse' }, signal);
  const choice = choices.find(({ value }) => value === typed)?.value;
  if (choice === 'session' || choice === 'always') return { approved: true, remember: choice };
  if (choice === 'why')
    return { approved: false, reason: await view.enter({ title: 'What should the model know?' }, signal) };
  return { approved: choice === YES.value, reason: choice ? undefined : typed };
}
