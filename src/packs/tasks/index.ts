import { definePack } from '../../kernel/index.ts';
import { evalTasks } from './command.ts';

export const tasksPack = definePack({ name: 'tasks', commands: [evalTasks] });
