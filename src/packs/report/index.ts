import { definePack } from '../../kernel/index.ts';

export const reportPack = definePack({ name: 'report' });
