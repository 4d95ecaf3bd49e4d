import { lines, same } from './checking.mjs';

same(lines('notice.txt'), ['The library opens at nine.', 'Please return books by Friday.'], 'notice.txt');
