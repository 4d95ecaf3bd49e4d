import { answer, firstOf, same } from './checking.mjs';

same(firstOf(answer().replace(/eur/gi, ' '), ['95', '110', '140', '165', '180', '210', '230']), '165', 'The amount');
