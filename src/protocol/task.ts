/** The tool by which the model keeps its task list. Each call gives the whole list, as `{ tasks }`. */
export const TASKS_TOOL = 'update_tasks';

export const TASK_STATUSES = ['pending', 'in_progress', 'completed'] as const;

export interface Task {
  readonly text: string;
  readonly status: (typeof TASK_STATUSES)[number];
}
