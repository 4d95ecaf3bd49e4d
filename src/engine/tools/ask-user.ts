import * as z from 'zod';
import { defineCommand } from '../../kernel/index.ts';
import { type JournalEvent, produced, type Question } from '../../protocol/index.ts';

export const MAX_QUESTIONS = 3;

/** It only checks the question. The loop puts it to the person, so that the wait can outlive the process. */
export const askUser = defineCommand({
  name: 'ask_user',
  description: 'Ask the user something that you need and cannot find out.',
  permissions: ['read'],
  paths: () => [],
  surfaces: ['model'],
  input: () =>
    z.strictObject({
      question: z.string().trim().min(1).max(4000),
      choices: z.array(z.string().trim().min(1).max(400)).max(12).optional(),
    }),
  run: ({ question, choices = [] }) => produced<Question>({ text: question, choices }),
});

/** Choices are shown with numbers, so a number stands for its choice, unless the choices are numbers themselves. */
export function answerEvent(index: number, { choices }: Question, answer: string): JournalEvent {
  const byNumber = /^\d+$/.test(answer) && !choices.some((choice) => /^\d/.test(choice));
  return {
    type: 'tool.finished',
    index,
    outcome: 'produced',
    observation: (byNumber && choices[Number(answer) - 1]) || answer,
  };
}
