import { definePack } from '../../kernel/index.ts';

export const readersPack = definePack({ name: 'readers' });
