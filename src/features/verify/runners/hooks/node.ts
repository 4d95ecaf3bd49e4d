// How a hook gets into a JavaScript test runner, and what all such hooks share.
import { source } from './source.ts';

/** Every Node process loads this, so it does no more than find out whether the process is a test runner. */
export const PRELOAD = source`
const folder = process.env.HEDDLE_TESTS;
if (folder === __dirname && require('worker_threads').isMainThread) {
  const fs = require('fs');
  const { PATH = '' } = process.env;
  if (!PATH.split(':').includes(folder + '/bin')) process.env.PATH = folder + '/bin:' + PATH;
  let [entry, text] = ['', ''];
  try {
    entry = fs.realpathSync(require.resolve(process.argv[1]));
    if (!entry.includes('/node_modules/') && fs.statSync(entry).size < 1e6) text = fs.readFileSync(entry, 'utf8');
  } catch {}
  try {
    const rows = JSON.parse(fs.readFileSync(folder + '/node.json', 'utf8'));
    const startsFiles = process.execArgv.includes('--test') && !/isolation.none/.test(process.execArgv.join(' '));
    const isNodeTest = process.env.NODE_TEST_CONTEXT || process.execArgv.includes('--test');
    const row = rows.find(({ name, path, imports }) =>
      isNodeTest ? name === 'node:test' : (path && RegExp(path).test(entry)) || (imports && RegExp(imports).test(text)));
    if (row && !startsFiles) require(folder + '/' + row.file).install(entry);
  } catch {}
}
`;

export const SHARED = source`
const fs = require('fs');
const path = require('path');
const { appendFileSync } = fs;
const { stringify } = JSON;
const only = fs.readFileSync(__dirname + '/only', 'utf8').split('\n').filter(Boolean);

function remove(name, part) {
  const rest = (process.env[name] || '').replace(part, '');
  if (rest) process.env[name] = rest;
  else delete process.env[name];
}

/** Takes the hooks out of the environment, so that what the tests start is left alone. */
exports.disarm = () => {
  delete process.env.HEDDLE_TESTS;
  remove('PATH', __dirname + '/bin:');
  remove('PYTHONPATH', __dirname + '/python:');
  remove('PYTHONPATH', __dirname + '/python');
  remove('NODE_OPTIONS', '--require "' + __dirname + '/preload.cjs" ');
};

// A runner may load its reporter, and so this file, through a module system of its own.
const REPORT = Symbol.for('heddle.report');
exports.begin = (runner) => {
  exports.disarm();
  const name = [fs.readdirSync(__dirname + '/reports').length, process.pid, runner].join('.');
  Object.defineProperty(process, REPORT, { value: __dirname + '/reports/' + name, configurable: true });
  exports.write({ open: '' });
};
exports.write = (event) => {
  try {
    appendFileSync(process[REPORT], stringify(event) + '\n');
  } catch {}
};
exports.describe = (error) => {
  const { message = '', stack = '', actual, expected } = Object(error);
  // Chai, and so Vitest, cuts the values in its message short.
  const isCut = String(message).includes('…') && typeof actual === 'string' && typeof expected === 'string';
  const values = isCut ? 'Expected: ' + expected + '\nReceived: ' + actual + '\n' : '';
  const text = values + (String(stack).includes(message) ? stack : message + '\n' + stack);
  return String(text || error).replace(/\n\s+at .*(node:|node_modules|heddle-tests-|<anonymous>\)).*/g, '').slice(0, 8000);
};

exports.only = only;
/** A test may run in its compiled form, from another folder. */
exports.isWanted = (file) => {
  const { name, ext } = path.parse(file);
  const isSource = (other) => path.parse(other).name === name && path.extname(other) !== ext && /\.[cm]?[jt]sx?$/.test(other);
  return only.length === 0 || only.some((other) => other === file || isSource(other));
};
exports.changeArguments = (dropped, added) => {
  const args = process.argv.splice(2);
  const end = args.includes('--') ? args.indexOf('--') : args.length;
  const isDropped = (arg, i) => dropped.test(arg) || (/^\d+$/.test(arg) && /^(--bail|-b)$/.test(args[i - 1]));
  process.argv.push(...args.slice(0, end).filter((arg, i) => !isDropped(arg, i)), ...added, ...args.slice(end));
};
`;
