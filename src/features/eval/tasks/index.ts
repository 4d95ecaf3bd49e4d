import { definePack } from 'heddle/pack';
import { evalCompaction } from '../compaction/command.ts';
import { evalTasks } from './command.ts';

export const tasksPack = definePack({ name: 'tasks', commands: [evalCompaction, evalTasks] });
