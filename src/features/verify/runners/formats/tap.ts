import { inspect } from 'node:util';
import type { Parser, Result } from 'tap-parser';
import type { TestResult } from '../suite-run.ts';
import type { Format, Report } from './report.ts';

const FILE = /^[\w./-]+\.(?:[cm]?[jt]sx?|t|bats|sh)$/;

/** A lone "ok" is an ordinary thing to print, so there must be a version or a plan as well. */
export const looksLikeTap = (text: string): boolean =>
  /^(TAP version \d+|1\.\.\d+)$/m.test(text) && /^(not )?ok\b/m.test(text);

/** A command may print several documents in a row. One starts with its version, or with a plan that comes first. */
function documentsIn(text: string): string[] {
  const documents: string[][] = [];
  let [hasPlan, hasPoint] = [false, false];
  for (const line of text.split('\n')) {
    const [isPlan, isPoint] = [/^1\.\.\d/.test(line), /^(not )?ok\b/.test(line)];
    const isNext =
      documents.length === 0 ? isPlan || isPoint : hasPlan && (isPlan || (hasPoint && /^(not )?ok 1\b/.test(line)));
    if (isNext || /^TAP version \d/.test(line)) {
      documents.push([]);
      [hasPlan, hasPoint] = [false, false];
    }
    hasPlan ||= isPlan;
    hasPoint ||= isPoint;
    // Each level of indentation is a parser inside a parser.
    if (!/^ {200}/.test(line)) documents.at(-1)?.push(line);
  }
  return documents.map((lines) => `${lines.join('\n')}\n`);
}

const describe = ({ name, diag }: Result): string =>
  [name, ...Object.entries(diag ?? {}).map(([key, value]) => `${key}: ${shown(value)}`)].join('\n');
const shown = (value: unknown) => (typeof value === 'string' ? value : inspect(value));

function readDocument(text: string, top: Parser): Report {
  const tests: { -readonly [Key in keyof TestResult]: TestResult[Key] }[] = [];
  const broken: { group: string; message: string }[] = [];
  const unfinished: string[] = [];
  // tape names a test in a comment, and gives a line to each of its assertions.
  const hasHeadings = /^TAP version 13\n(?:(?!ok|not ok|#).*\n){0,50}# (?!Subtest)/.test(text);
  let heading: string | undefined;
  let current: (typeof tests)[number] | undefined;

  const listen = (parser: Parser, parents: readonly string[]) => {
    const file = FILE.test(parents[0] ?? '') ? parents[0] : undefined;
    let hadChildren = false;
    parser.on('child', (child: Parser) => {
      hadChildren = false;
      child.once('assert', () => {
        hadChildren = true;
      });
      listen(child, [...parents, child.name]);
    });
    parser.on('comment', (comment: string) => {
      const words = comment.replace(/^# ?/, '').trimEnd();
      if (hasHeadings) [heading, current] = [words, undefined];
      else if (current?.status === 'failed') current.message += `\n${words}`;
    });
    parser.on('assert', (result: Result) => {
      const status = result.skip || result.todo ? 'skipped' : result.ok ? 'passed' : 'failed';
      const message = status === 'failed' ? describe(result) : '';
      const name = heading ?? result.name.replace(/ (# time=.*|in \d+ms)$/, '');
      if (parents.length === 0 && FILE.test(name)) {
        const isExplained = tests.some((test) => test.group === name && test.status === 'failed');
        if (status === 'failed' && !isExplained) broken.push({ group: name, message });
        if (hadChildren || status === 'failed') return;
      }
      if (!hasHeadings || !current) {
        current = { id: [...parents, name].join(' > '), status, group: file ?? '', ...(file && { file }), message };
        tests.push(current);
      } else if (current.status !== 'failed' && status !== 'skipped') Object.assign(current, { status, message });
    });
  };
  listen(top, []);
  top.end(text);
  const { bailout, plan, count = 0 } = top.results ?? {};
  if (bailout) broken.push({ group: '', message: `Bail out! ${bailout}` });
  else if (!/^1\.\.\d/m.test(text) || count < (plan?.end ?? 0)) {
    unfinished.push('');
    // Its later assertions never ran.
    const wasInTest = hasHeadings && text.lastIndexOf('\nok ') > text.lastIndexOf('\n# ');
    if (wasInTest && tests.at(-1)?.status === 'passed') tests.pop();
  }
  return { tests, broken, unfinished };
}

export const tap: Format = async (text) => {
  const { Parser } = await import('tap-parser');
  const reports = documentsIn(text).map((document) => readDocument(document, new Parser()));
  return {
    tests: reports.flatMap(({ tests }) => tests),
    broken: reports.flatMap(({ broken }) => broken),
    unfinished: reports.flatMap(({ unfinished = [] }) => unfinished),
  };
};
