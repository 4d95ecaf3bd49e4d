import { isAdult } from './age.mjs';

const passed = isAdult(18) === true;
console.log(passed ? 'ok' : 'isAdult(18) should be true');
process.exit(passed ? 0 : 1);
