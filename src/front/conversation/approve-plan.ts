import { USUAL_MODE } from '../../engine/modes.ts';
import type { Conversation } from './conversation.ts';

/** The heading that plan mode asks for, or else numbered steps. A mere answer to a question has neither. */
const PLAN = /^#+ .*\bplan\b|^\W*1[.)] [\s\S]*^\W*2[.)] /im;

const CHOICES = [
  { value: 'yes', label: 'Yes, carry it out' },
  { value: 'edit', label: 'Edit the plan first' },
  { value: 'no', label: 'No, keep planning' },
];

function planOf({ mode, activeMode, result, flags, view, queued }: Conversation): string | undefined {
  // The mode may have been switched during the turn.
  const mayAct = mode === 'plan' && activeMode === 'plan' && view.isAttended && !flags.readOnly && queued.length === 0;
  return mayAct && result?.stop === 'answered' && PLAN.test(result.answer) ? result.answer : undefined;
}

/** After a turn that gave a plan, asks whether to carry it out. What the person says instead gets another plan. */
export async function approvePlan(conversation: Conversation): Promise<void> {
  const { view, signal } = conversation;
  for (let plan = planOf(conversation); plan; ) {
    const question = {
      title: 'Carry out this plan?',
      choices: CHOICES,
      typing: 'reason',
      escape: 'keep planning',
    } as const;
    let answer = await view.choose(question, signal);
    if (answer === 'edit') {
      const edited: string | undefined = (await view.edit?.(plan))?.trim();
      if (edited) {
        if (edited !== plan.trim()) view.print(edited, 'markdown');
        plan = edited;
        continue;
      }
      answer = await view.enter({ title: 'What should change in the plan?' }, signal);
    }
    if (!answer || answer === 'no') return;
    if (answer === 'yes') {
      conversation.flags.mode = USUAL_MODE;
      // The plan becomes the person's own words, so the criteria come from it, and a compaction keeps it.
      return conversation.run(`Carry out this plan, which I approve:\n\n${plan}`);
    }
    await conversation.run(answer);
    plan = planOf(conversation);
  }
}
