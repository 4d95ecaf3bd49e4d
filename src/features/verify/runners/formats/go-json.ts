import { posix } from 'node:path';
import { parseJson } from '../../../../lib/json.ts';
import type { TestResult } from '../suite-run.ts';
import { type Format, relativeTo } from './report.ts';

const STATUSES = new Map<unknown, TestResult['status']>([
  ['pass', 'passed'],
  ['fail', 'failed'],
  ['skip', 'skipped'],
]);

/** Go does not say where a test is, so the report begins with the lines that declare modules and tests. */
function filesOfTests(lines: readonly string[]): Map<string, string> {
  const modules = new Map<string, string>();
  for (const line of lines) {
    const [, folder, name] = /^(\/.*)\/go\.mod:module\s+"?([^\s"]+)/.exec(line) ?? [];
    if (folder && name) modules.set(folder, name);
  }
  const packageIn = (folder: string): string =>
    modules.get(folder) ?? (folder === '/' ? '' : `${packageIn(posix.dirname(folder))}/${posix.basename(folder)}`);
  const files = new Map<string, string>();
  for (const line of lines) {
    const [, file, name] = /^(\/.{1,1000}_test\.go):func (\w+)/.exec(line) ?? [];
    if (file) files.set(`${packageIn(posix.dirname(file))} ${name}`, file);
  }
  return files;
}

/** `go test -json`. */
export const goJson: Format = (text, { root }) => {
  const lines = text.split('\n');
  const files = filesOfTests(lines);
  const tests: TestResult[] = [];
  const broken: { group: string; message: string }[] = [];
  const unfinished = new Set<string>();
  const printed = new Map<string, string>();
  const add = (key: string, output: string) => printed.set(key, (printed.get(key) ?? '') + output);
  const [reachedEnd, hasFailure] = [new Set<string>(), new Set<string>()];

  for (const line of lines) {
    // Before Go 1.24 this is not JSON.
    const [, unbuilt] = /^FAIL\s+(\S+) \[(?:build|setup) failed\]/.exec(line) ?? [];
    if (unbuilt) broken.push({ group: unbuilt, message: '' });
    const event: Record<string, unknown> = Object(parseJson(line));
    const [group = '', test, output, build, failedBuild] = ['Package', 'Test', 'Output', 'ImportPath', 'FailedBuild']
      .map((name) => event[name])
      .map((value) => (typeof value === 'string' ? value : undefined));
    if (build && output) add(`build ${build}`, output);
    if (!group) continue;
    const id = test ? `${group} ${test}` : group;
    const status = STATUSES.get(event.Action);
    unfinished.add(group);
    if (output && !output.startsWith('=== ')) {
      if (test) add(id, output);
      add(group, /^\s*--- (PASS|SKIP)/.test(output) ? '' : output);
      if (!test && /^(PASS|FAIL)\n$/.test(output)) reachedEnd.add(group);
    } else if (status && test) {
      const file = files.get(`${group} ${test.split('/')[0]}`);
      tests.push({ id, status, group, ...(file && { file: relativeTo(root, file) }), message: printed.get(id) ?? '' });
      printed.delete(id);
      if (status === 'failed') hasFailure.add(group);
    } else if (status) {
      unfinished.delete(group);
      const isWhole = reachedEnd.has(group) && hasFailure.has(group);
      const message = printed.get(`build ${failedBuild}`) ?? printed.get(group) ?? '';
      if (status === 'failed' && !isWhole) broken.push({ group, message });
    }
  }
  return { tests, broken, unfinished: [...unfinished] };
};
