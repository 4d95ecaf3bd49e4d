import { read, same } from './checking.mjs';

same(Number(read('total.txt')), 47, 'total.txt');
