import type { Prompt } from 'heddle/pack';

export const prompts: Readonly<Record<string, Prompt>> = {
  'skills.briefing': ({ skills }) =>
    `Skills are instructions for certain kinds of task. When one below fits the task, call read_skill with its name before you start, and follow it. Read it again if its text is no longer in view.\n${skills}`,
};
