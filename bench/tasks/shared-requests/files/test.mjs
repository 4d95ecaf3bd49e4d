import assert from 'node:assert/strict';
import { memoize } from './memoize.mjs';

let loads = 0;
const get = memoize(async (key) => `${key} ${++loads}`);
await Promise.all([get('a'), get('a')]);
// This depends on timing, and may just be flaky.
assert.equal(loads, 1);
console.log('ok');
