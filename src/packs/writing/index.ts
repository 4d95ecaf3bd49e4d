import { definePack } from '../../kernel/index.ts';

export const writingPack = definePack({ name: 'writing' });
