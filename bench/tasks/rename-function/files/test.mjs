import assert from 'node:assert/strict';
import { total } from './cart.mjs';

assert.equal(total([150, 275]), '$4.25');
console.log('ok');
