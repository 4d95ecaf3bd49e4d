import { answer, firstOf, same } from './checking.mjs';

same(firstOf(answer(), ['5433', '8431']), '8431', 'The port');
