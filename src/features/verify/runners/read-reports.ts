import { stripVTControlCharacters } from 'node:util';
import { clip, head } from '../../../lib/clip.ts';
import type { Report } from './formats/report.ts';
import { looksLikeTap } from './formats/tap.ts';
import type { SuiteRun, TestResult } from './suite-run.ts';
import { RUNNERS } from './table.ts';

const MAX_TESTS = 200_000;
const MAX_ID_LENGTH = 1000;
const MAX_MESSAGE_LENGTH = 2000;

interface Ran extends Pick<SuiteRun, 'exitCode' | 'output'> {
  readonly root: string;
  readonly reports: readonly { readonly runner: string; readonly text: string }[];
  /** All that it printed, up to the limit on reports. */
  readonly printed: string;
  hide(text: string): string;
}

async function parse(runner: string, text: string, root: string): Promise<Report | undefined> {
  try {
    return await RUNNERS.find(({ name }) => name === runner)?.format(text, { root });
  } catch {
    // The code under test can write anything there.
    return undefined;
  }
}

/** Makes one list of all that the runners reported. */
export async function readReports(ran: Ran): Promise<Pick<SuiteRun, 'runners' | 'tests' | 'broken' | 'foundNoTests'>> {
  const { root, exitCode, output, printed, hide } = ran;
  const plain = (text: string) =>
    hide(stripVTControlCharacters(text)).replaceAll(`file://${root}/`, '').replaceAll(`${root}/`, '');
  const brief = (message: string) => clip(plain(message).trim(), MAX_MESSAGE_LENGTH);
  // Node prints TAP too, and a failing test may quote some.
  const isTap = ran.reports.length === 0 && looksLikeTap(printed);
  const reports = isTap ? [{ runner: 'TAP', text: stripVTControlCharacters(printed) }] : ran.reports;
  const runners = new Set<string>();
  const tests = new Map<string, TestResult>();
  const repeats = new Map<string, number>();
  const broken = new Map<string, string>();
  const markBroken = (group: string, message = '') => {
    const name = head(plain(group), MAX_ID_LENGTH);
    if (!broken.has(name) && broken.size < MAX_TESTS) broken.set(name, brief(message || output));
  };

  let mayHaveDied = false;
  for (const { runner, text } of reports) {
    const report = await parse(runner, text, root);
    if (!report) continue;
    const { unfinished = [] } = report;
    const isIdle = report.tests.length + report.broken.length === 0 && unfinished.every((group) => !group);
    // As when it was only asked for its version, or told to skip the tests.
    if (isIdle && exitCode === 0) continue;
    runners.add(runner);
    mayHaveDied ||= !report.hasEnded;
    for (const { message, file, ...test } of report.tests.slice(0, MAX_TESTS - tests.size)) {
      const name = head(plain(test.id), MAX_ID_LENGTH);
      let id = name;
      while (tests.has(id)) {
        repeats.set(name, (repeats.get(name) ?? 1) + 1);
        id = `${name} #${repeats.get(name)}`;
      }
      tests.set(id, {
        id,
        status: test.status,
        group: head(plain(test.group), MAX_ID_LENGTH),
        ...(file && !/^(\/|\.\.\/)/.test(file) && { file: head(hide(file), MAX_ID_LENGTH) }),
        ...(test.status === 'failed' && message && { message: brief(message) }),
      });
    }
    for (const { group, message } of report.broken) markBroken(group, message);
    // The whole run counts as broken only where no group can be named.
    const named = unfinished.filter(Boolean);
    if (exitCode !== undefined) for (const group of named.length > 0 ? named : unfinished) markBroken(group);
  }
  if (exitCode && mayHaveDied && tests.size + broken.size === 0) markBroken('');
  return {
    runners: [...runners],
    ...(reports.length > 0 && tests.size === 0 && exitCode === 0 && { foundNoTests: true }),
    tests: [...tests.values()],
    broken: [...broken].map(([group, message]) => ({ group, message })),
  };
}
