import { type FrontEnd, isTable } from '../../kernel/index.ts';
import { indent } from '../../lib/format.ts';
import type { Approval, ApprovalRequest, Approve } from '../../protocol/index.ts';
import { isDownload } from '../cli/consent.ts';
import type { Choice, View } from './view.ts';

/** On a screen of 80 by 24, a longer call does not fit above its choices. */
const [LINE, MAX_IN_SIGHT] = [76, 6];

const YES = { value: 'yes', label: 'Yes' };
const NO = { value: 'no', label: 'No' };
const FOR_A_MODEL: readonly Choice[] = [
  YES,
  { value: 'session', label: 'Yes, and the same again in this session' },
  { value: 'always', label: 'Yes, and the same always in this workspace' },
  NO,
  { value: 'why', label: 'No, and say why' },
];

/** Every argument in full, with texts as they are, since that is what would run. */
function showInput(input: unknown, view: View): void {
  const { old, new: replacement, ...rest } = isTable(input) ? input : { input };
  const isEdit = typeof old === 'string' && typeof replacement === 'string';
  for (const [name, value] of Object.entries(isEdit ? rest : { ...rest, old, new: replacement })) {
    const text = typeof value === 'string' ? value : JSON.stringify(value);
    if (text !== undefined)
      view.say(indent(text.includes('\n') ? `${name}:\n${indent(text, '│ ')}` : `${name}: ${text}`));
  }
  if (isEdit) view.print(`${old.replace(/^/gm, '-')}\n${replacement.replace(/^/gm, '+')}`, 'patch');
}

async function approve(request: ApprovalRequest, view: View, signal: AbortSignal): Promise<Approval> {
  const { command, input, permissions, caller, summary } = request;
  const byModel = caller === 'model' && !isDownload(request);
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
    .reduce((sum, line) => sum + Math.ceil((line.length || 1) / LINE), 0);
  const title =
    lines > MAX_IN_SIGHT ? `Go ahead? It takes some ${lines} lines: scroll up to read all of them.` : 'Go ahead?';
  const choices = byModel ? FOR_A_MODEL : [YES, NO];
  const typed = await view.choose({ title, choices, typing: 'reason', escape: 'refuse' }, signal);
  const choice = choices.find(({ value }) => value === typed)?.value;
  if (choice === 'session' || choice === 'always') return { approved: true, remember: choice };
  if (choice === 'why')
    return { approved: false, reason: await view.enter({ title: 'What should the model know?' }, signal) };
  return { approved: choice === YES.value, reason: choice ? undefined : typed };
}

export const approverFor =
  (view: View): Approve =>
  (request, { signal }) =>
    approve(request, view, signal);

/** Requests are put one at a time. */
export function inTurn(ask: Approve): Approve {
  let asking: Promise<unknown> = Promise.resolve();
  return (request, options) => {
    const answer = asking.then(() => ask(request, options));
    asking = answer.catch(() => {});
    return answer;
  };
}

export const askerFor =
  (view: View): FrontEnd['ask'] =>
  ({ text: title, choices }, signal) =>
    view.choose(
      { title, choices: choices.map((value) => ({ value, label: value })), typing: 'answer', escape: 'answer later' },
      signal,
    );
