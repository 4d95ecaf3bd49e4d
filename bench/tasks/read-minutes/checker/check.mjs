import { answer, firstOf, same } from './checking.mjs';

same(firstOf(answer(), ['tomas', 'priya', 'ingrid']), 'priya', 'The name');
