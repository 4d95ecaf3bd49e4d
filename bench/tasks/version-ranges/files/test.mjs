import assert from 'node:assert/strict';
import { satisfies } from './ranges.mjs';

assert.equal(satisfies('1.2.3', '1.2.3'), true);
assert.equal(satisfies('1.4.0', '^1.2.3'), true);
assert.equal(satisfies('1.4.0', '~1.2.3'), false);
console.log('ok');
