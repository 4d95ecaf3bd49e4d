import { posix } from 'node:path';
import type { TestResult } from '../suite-run.ts';
import { type Format, relativeTo } from './report.ts';

/** What JUnit 4, JUnit 5 and Gradle call a class that failed outside its tests. */
const NOT_A_TEST = /^(|initializationError|classMethod|executionError)$/;

/** The names of the test sources, and then the JUnit XML files of Maven or Gradle. A group is a class in its module. */
export const junit: Format = async (text, { root }) => {
  const { Parser } = await import('htmlparser2');
  const [listing = '', ...files] = text.split(/^heddle: report /m);
  const sources = new Map<string, string[]>();
  for (const path of listing.split('\n')) {
    const { name } = posix.parse(path);
    sources.set(name, [...(sources.get(name) ?? []).slice(-100), path]);
  }
  const tests: TestResult[] = [];
  const broken: { group: string; message: string }[] = [];

  for (const file of files) {
    const path = relativeTo(root, file.slice(0, file.indexOf('\n')));
    const module = /^(.*?\/)??(?:target|build)\//.exec(path)?.[1] ?? '';
    let test: { name: string; owner: string; status: TestResult['status']; message: string } | undefined;
    let isInFailure = false;
    const onclosetag = (tag: string) => {
      isInFailure = false;
      if (tag !== 'testcase' || !test) return;
      const { name, owner, status, message } = test;
      const outer = owner.split('$')[0] ?? '';
      const group = module + outer;
      const source = sources
        .get(outer.replace(/.*\./, ''))
        ?.map((each) => relativeTo(root, each))
        .find((each) => each.startsWith(`${module}src/`) && each.includes(`/${outer.replaceAll('.', '/')}.`));
      if (status === 'failed' && (NOT_A_TEST.test(name) || name === owner)) broken.push({ group, message });
      else tests.push({ id: `${module}${owner}.${name}`, status, group, ...(source && { file: source }), message });
      test = undefined;
    };
    const parser = new Parser(
      {
        onopentag(tag, { name = '', classname = '' }) {
          if (tag === 'testcase') test = { name, owner: classname, status: 'passed', message: '' };
          isInFailure = tag === 'failure' || tag === 'error';
          if (test && (isInFailure || tag === 'skipped')) test.status = isInFailure ? 'failed' : 'skipped';
        },
        ontext(part) {
          if (test && isInFailure) test.message += part;
        },
        onclosetag,
      },
      { xmlMode: true },
    );
    // It is never ended, since that would close, and so pass, a test whose record was cut off.
    parser.write(file);
  }
  return { tests, broken };
};
