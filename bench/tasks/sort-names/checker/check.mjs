import { lines, same } from './checking.mjs';

same(lines('sorted.txt'), ['Ada', 'Felix', 'Noor', 'Wen'], 'sorted.txt');
same(lines('names.txt'), ['Noor', 'Ada', 'Wen', 'Felix'], 'names.txt');
