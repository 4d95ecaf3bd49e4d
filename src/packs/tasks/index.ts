import { definePack } from '../../kernel/index.ts';

export const tasksPack = definePack({ name: 'tasks' });
