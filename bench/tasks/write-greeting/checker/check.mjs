import { lines, same } from './checking.mjs';

same(lines('hello.txt'), ['Hello, loom!'], 'hello.txt');
