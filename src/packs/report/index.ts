import { definePack } from '../../kernel/index.ts';
import { runsReport } from './command.ts';

export const reportPack = definePack({ name: 'report', commands: [runsReport] });
