import { definePack } from 'heddle/pack';
import { evalCompaction } from './compaction/command.ts';
import { evalMemory } from './memory/command.ts';
import { evalTasks } from './tasks/command.ts';

export const evalPack = definePack({ name: 'eval', commands: [evalMemory, evalCompaction, evalTasks] });
