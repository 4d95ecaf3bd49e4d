// What runs inside each JavaScript test runner. A hook writes the lines that formats/events.ts reads.
import { source } from './source.ts';

/**
 * A reporter cannot be added from outside: Node refuses a second one unless the command gives its own a destination. So
 * this listens, in each file's process, to the stream that reporters read.
 */
export const NODE_TEST = source`
const { begin, write, describe, isWanted } = require('./shared.cjs');
exports.install = (entry) => {
  const isOneFile = !process.execArgv.includes('--test');
  if (process.env.NODE_TEST_CONTEXT && !isWanted(entry)) process.exit(0);
  begin('node:test');
  const names = [];
  let [root, pending, hasFailed, crash] = [undefined, 0, false, undefined];
  const ended = (status) => ({ name, nesting, file, skip, todo, details = {} }) => {
    pending--;
    const { error, type } = details;
    const group = isOneFile ? entry : file;
    const message = error && describe(error.cause ?? error);
    if (error && !todo) hasFailed = true;
    const wasCancelled = error?.failureType === 'cancelledByParent';
    if (wasCancelled || error?.failureType === 'hookFailed' || (type === 'suite' && error?.failureType === 'testCodeFailure'))
      write({ broken: group, message });
    if (type === 'suite' || name === entry || wasCancelled) return;
    write({ group, names: [...names.slice(0, nesting), name], status: skip || todo ? 'skipped' : status, message });
  };
  let stream;
  const listen = () => {
    if (stream || !root.reporter) return;
    hook.disable();
    stream = root.reporter
      .on('test:enqueue', () => pending++)
      .on('test:start', ({ name, nesting }) => (names[nesting] = name))
      .on('test:pass', ended('passed'))
      .on('test:fail', ended('failed'))
      .on('test:diagnostic', ({ message }) => /^(Error|Warning): /.test(message) && (crash ??= message));
  };
  // A test is announced before it has been given the stream.
  const hook = require('async_hooks').createHook({
    init(id, type, trigger, resource) {
      if (type !== 'Test') return;
      if (!root) queueMicrotask(listen);
      root ??= resource;
      listen();
    },
  });
  hook.enable();
  process.on('uncaughtExceptionMonitor', (error) => (crash ??= describe(error)));
  write({ open: entry });
  process.on('exit', (code) => {
    const hasCrashed = (code || process.exitCode) && !hasFailed;
    if (pending > 0 || hasCrashed) write({ broken: entry, message: crash ?? 'It exited with code ' + code + ' before its tests had ended.' });
    // A plain script passes by ending well.
    else if (entry && !root) write({ group: entry, names: [], status: 'passed' });
    write({ close: entry });
    write({ close: '' });
  });
};
`;

export const MOCHA = source`
const { begin, write, describe, isWanted } = require('./shared.cjs');
const { resolve } = require('path');
exports.install = (entry) => {
  const loaded = require(entry.replace(/\/(bin|lib\/cli)\/[^/]+$/, ''));
  const Mocha = loaded.Mocha ?? loaded.default ?? loaded;
  const { run, loadFilesAsync } = Mocha.prototype;
  // Given options for Node, Mocha starts itself again. Only the process that loads the tests reports.
  let outermost;
  const claim = (mocha) => {
    if (outermost) return mocha === outermost;
    outermost = mocha;
    begin('mocha');
    mocha.files = mocha.files.filter((file) => isWanted(resolve(file)) || mocha.options.file?.some((first) => resolve(first) === resolve(file)));
    mocha.bail(false);
    mocha.options.bail = false;
    return true;
  };
  const unloaded = new Set();
  if (loadFilesAsync)
    Mocha.prototype.loadFilesAsync = async function (...args) {
      if (!claim(this)) return loadFilesAsync.apply(this, args);
      const { files } = this;
      for (const file of files) {
        this.files = [file];
        await loadFilesAsync.apply(this, args).catch((error) => {
          write({ broken: resolve(file), message: describe(error) });
          const failure = new Mocha.Test(file, () => Promise.reject(error));
          unloaded.add(failure);
          // It must fail the run even if a filter leaves it out.
          process.on('exit', (code) => code || process.exitCode || (process.exitCode = 1));
          this.suite.addTest(failure);
        });
      }
      this.files = files;
      if (files.length === 0) await loadFilesAsync.apply(this, args);
    };
  Mocha.prototype.run = function (...args) {
    if (!claim(this)) return run.apply(this, args);
    const runner = run.apply(this, args);
    const fileOf = (test) => test && (test.file ?? fileOf(test.parent));
    const left = new Map();
    const count = (suite) => {
      suite._bail = false;
      for (const { file } of suite.tests) if (file) left.set(file, (left.get(file) ?? 0) + 1);
      suite.suites.forEach(count);
    };
    count(this.suite);
    for (const file of left.keys()) write({ open: file });
    const ended = (status) => (test, error) => {
      if (unloaded.has(test)) return;
      const group = fileOf(test) ?? '';
      const message = error && describe(error);
      if (test.type === 'hook' || !group || test.title === 'Uncaught error outside test suite') return write({ broken: group, message });
      write({ group, names: test.titlePath(), status, message, again: seen.has(test) });
      if (!seen.has(test)) left.set(group, left.get(group) - 1);
      seen.add(test);
      if (left.get(group) === 0) write({ close: group });
    };
    const seen = new WeakSet();
    runner.on('pass', ended('passed')).on('fail', ended('failed')).on('pending', ended('skipped'));
    runner.on('end', () => [...left.keys(), ''].forEach((close) => write({ close })));
    return runner;
  };
};
`;

export const JEST = source`
const { begin, write, only, changeArguments } = require('./shared.cjs');
const STATUS = { passed: 'passed', failed: 'failed' };
const brief = (text) => text.replace(/\n\s+at .*(node:|node_modules).*/g, '').slice(0, 8000);

module.exports = class {
  onTestFileStart({ path }) {
    write({ open: path });
  }
  onTestFileResult({ path }, { testResults, testExecError, failureMessage }) {
    for (const { ancestorTitles, title, status, failureMessages } of testResults)
      write({ group: path, names: [...ancestorTitles, title], status: STATUS[status] ?? 'skipped', message: brief(failureMessages.join('\n')) });
    if (testExecError) write({ broken: path, message: brief(failureMessage || testExecError.message || '') });
    write({ close: path });
  }
  onRunComplete() {
    write({ close: '' });
  }
  static install() {
    begin('jest');
    const hasReporter = process.argv.some((arg) => arg.startsWith('--reporters'));
    changeArguments(/^(-b|-u|--(bail|ci|no-ci|updateSnapshot|update-snapshot|watch|watchAll)(=.*)?)$/, [
      ...['--ci', '--bail=0', '--watchAll=false'],
      ...(only.length > 0 ? ['--passWithNoTests', '--filter=' + __dirname + '/jest-filter.cjs'] : []),
      ...(hasReporter ? [] : ['--reporters=default']),
      '--reporters=' + __filename,
    ]);
  }
};
`;

/** Jest 29 wants objects, and Jest 30 paths. */
export const JEST_FILTER = source`
const { isWanted } = require('./shared.cjs');
module.exports = async (paths) => ({ filtered: paths.filter(isWanted).flatMap((test) => [test, { test }]) });
`;

export const VITEST = source`
const { begin, only, changeArguments } = require('./shared.cjs');
exports.install = () => {
  if (/^(list|bench|init)$/.test(process.argv[2])) return;
  begin('vitest');
  const hasReporter = process.argv.some((arg) => arg.startsWith('--reporter'));
  changeArguments(/^(-u|-w|--(bail|update|watch|run)(=.*)?)$/, [
    ...only,
    ...(only.length > 0 && !process.argv.includes('--passWithNoTests') ? ['--passWithNoTests'] : []),
    ...['--run', '--bail=0'],
    ...(hasReporter ? [] : ['--reporter=default']),
    '--reporter=' + __dirname + '/vitest-reporter.mjs',
  ]);
};
`;

export const VITEST_REPORTER = source`
import { createRequire } from 'node:module';
const { write, describe } = createRequire(import.meta.url)('./shared.cjs');
const STATUS = { pass: 'passed', fail: 'failed', skip: 'skipped', todo: 'skipped' };
const reported = new Set();

function report(file) {
  if (reported.has(file.id)) return;
  reported.add(file.id);
  const group = file.filepath;
  const visit = (task, names) => {
    const message = task.result?.errors?.map(describe).join('\n');
    if (task.tasks) {
      if (message) write({ broken: group, message });
      return task.tasks.forEach((child) => visit(child, [...names, child.name]));
    }
    const status = STATUS[task.result?.state] ?? STATUS[task.mode];
    // The tests after a failed hook are marked as skipped, though nobody chose to skip them.
    const isHeldUp = (suite) => suite && (suite.result?.errors?.length || isHeldUp(suite.suite));
    if (status === 'skipped' && (isHeldUp(task.suite) || isHeldUp(file))) return;
    write(status ? { group, names, status, message } : { broken: group, message: 'It ended before its tests had.' });
  };
  visit(file, file.projectName ? [file.projectName] : []);
  write({ close: group });
}

export default class {
  onInit(vitest) {
    for (const { config } of [vitest, ...(vitest.projects ?? [])])
      if (config.snapshotOptions) config.snapshotOptions.updateSnapshot = 'none';
    if (vitest.snapshot?.options) vitest.snapshot.options.updateSnapshot = 'none';
  }
  onTestModuleQueued({ moduleId }) {
    write({ open: moduleId });
  }
  onTestModuleEnd({ task }) {
    report(task);
  }
  onTestRunEnd(modules, errors) {
    this.onFinished(modules.map(({ task }) => task), errors);
  }
  // Before Vitest 3 there is only this one.
  onFinished(files = [], errors = []) {
    files.forEach(report);
    for (const error of errors) if (error.VITEST_TEST_PATH) write({ broken: error.VITEST_TEST_PATH, message: describe(error) });
    write({ close: '' });
  }
}
`;

/** AVA has no reporters, and its TAP names a test differently once there is a second file. So this listens to its workers. */
export const AVA = source`
const { begin, write, describe, only, changeArguments } = require('./shared.cjs');
const threads = require('worker_threads');
const processes = require('child_process');
const CRASHES = /^(hook-failed|uncaught-exception|unhandled-rejection|internal-error|missing-ava-import|process-exit)$/;

function listen(worker, options) {
  Object.assign(options, { recordNewSnapshots: false, updateSnapshots: false });
  const group = options.file.startsWith('file:') ? require('url').fileURLToPath(options.file) : options.file;
  let pending = 0;
  write({ open: group });
  worker.on('message', (sent) => {
    const { type, title, err, skip, todo, knownFailing } = sent?.ava ?? {};
    const message = err && [describe(err), ...(err.formattedDetails ?? err.values ?? []).map((it) => it.label + '\n' + it.formatted)].join('\n');
    if (type === 'selected-test' && (skip || todo)) write({ group, names: [title], status: 'skipped' });
    else if (type === 'selected-test') pending++;
    else if (type === 'test-passed' || type === 'test-failed') {
      pending--;
      write({ group, names: [title], status: err ? 'failed' : knownFailing ? 'skipped' : 'passed', message });
    } else if (CRASHES.test(type)) write({ broken: group, message: message ?? type });
  });
  worker.on('exit', () => pending === 0 && write({ close: group }));
}

exports.install = () => {
  begin('ava');
  changeArguments(/^(-u|-w|--(fail-fast|update-snapshots|watch))$/, [...only.filter((file) => /\.[cm]?[jt]sx?$/.test(file)), '--no-fail-fast']);
  threads.Worker = class extends threads.Worker {
    constructor(file, settings) {
      const options = settings?.workerData?.options;
      if (options?.file) Object.assign(options, { recordNewSnapshots: false, updateSnapshots: false });
      super(file, settings);
      if (options?.file) listen(this, options);
    }
  };
  const { fork } = processes;
  processes.fork = (...args) => {
    const child = fork(...args);
    const { send } = child;
    child.send = (message, ...rest) => {
      if (message?.ava?.type === 'options') listen(child, message.ava.options);
      return send.call(child, message, ...rest);
    };
    return child;
  };
  require('module').syncBuiltinESMExports();
  process.on('exit', () => write({ close: '' }));
};
`;

/** These print TAP, which is read from the output. */
export const TAP = source`
exports.install = () => {
  require('./shared.cjs').disarm();
  if (/\/tap\//.test(require('fs').realpathSync(process.argv[1]))) Object.assign(process.env, { TAP_BAIL: '0', TAP_REPORTER: 'tap' });
};
`;
