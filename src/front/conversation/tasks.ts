import { oneLine } from '../../lib/clip.ts';
import type { Task } from '../../protocol/index.ts';

// The model's task list, in the words that every front end uses.

export const TASK_MARKS = { pending: '□', in_progress: '▸', completed: '✓' } as const;

/** The one in progress, or else the next. Undefined once all are done. */
export const taskInHand = (tasks: readonly Task[]): Task | undefined =>
  tasks.find(({ status }) => status === 'in_progress') ?? tasks.find(({ status }) => status === 'pending');

export const describeTasks = (tasks: readonly Task[]): string =>
  `Tasks: ${tasks.filter(({ status }) => status === 'completed').length} of ${tasks.length} done`;

/** For plain lines: the whole list if it is a new one, and else only how far it has come. */
export function describeTaskChange(before: readonly Task[], tasks: readonly Task[]): string {
  const line = ({ text, status }: Task) => `${TASK_MARKS[status]} ${oneLine(text, 200)}`;
  const isSame = tasks.length === before.length && tasks.every(({ text }, at) => text === before[at]?.text);
  const current = taskInHand(tasks);
  if (isSame) return describeTasks(tasks) + (current ? ` ${line(current)}` : '');
  return [describeTasks(tasks), ...tasks.map(line)].join('\n  ');
}
