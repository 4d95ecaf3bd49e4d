import { definePack } from '../../kernel/index.ts';

export const exercisePack = definePack({ name: 'exercise' });
