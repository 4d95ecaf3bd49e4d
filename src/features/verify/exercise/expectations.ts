// What a step can expect. Each `unmet…` function says what is wrong, or gives undefined.
import { runInNewContext } from 'node:vm';
import { isTable } from 'heddle/pack';
import { head, oneLine } from '../../../lib/clip.ts';
import type { Step } from './input.ts';

/** A step's failure: what was expected, then each thing that was seen, under its title. */
export class StepFailure extends Error {
  readonly seen: Readonly<Record<string, string>>;

  constructor(message: string, seen: Readonly<Record<string, string>> = {}) {
    super(message);
    this.seen = seen;
  }
}

export const TEXT_FIELDS = ['contains', 'lacks', 'matches'] as const;
export const PICTURE_FIELDS = ['looksLike', 'screenshot'] as const;
const PATTERN_MS = 1000;
/** How long a screen must stay right, so that a frame that is half drawn, or about to be replaced, does not pass. */
export const STEADY_MS = 150;
/** Longer where only an absence is expected, which is also true of a program that has yet to answer. */
const STEADY_ABSENCE_MS = 750;

export const expectsOnlyAbsence = ({ contains, matches, exitCode }: Step) =>
  !contains && !matches && exitCode === undefined;

export const expectsAny = (step: Step, fields: readonly (keyof Step)[]) =>
  fields.some((field) => step[field] !== undefined);

export function steadyMsOf(step: Step): number {
  if (!expectsAny(step, ['exitCode', ...TEXT_FIELDS])) return 0;
  return expectsOnlyAbsence(step) ? STEADY_ABSENCE_MS : STEADY_MS;
}

export function quote(value: unknown): string {
  const text = JSON.stringify(value);
  return text.length > 200 ? `${head(text, 199)}…` : text;
}

/** A script's time limit is the one way to interrupt a regular expression that backtracks without end. */
function isMatch(source: string, text: string): boolean {
  const pattern = new RegExp(source, 'm');
  try {
    return runInNewContext('pattern.test(text)', { pattern, text }, { timeout: PATTERN_MS });
  } catch {
    throw new StepFailure(`The regular expression ${quote(source)} took too long. Simplify it, or use "contains".`);
  }
}

export function checkPattern(source: string): void {
  if (['', '\uFFFF'].every((text) => isMatch(source, text)))
    throw new Error(`${quote(source)} matches any text, so it proves nothing.`);
}

/** The first expectation of a step that a text does not meet. A screen can be read in more than one way. */
export function unmetText({ contains, lacks, matches }: Step, subject: string, ...readings: string[]) {
  const has = (part: string) => readings.some((text) => text.includes(part));
  if (contains && !has(contains)) return `Expected ${subject} to contain ${quote(contains)}.`;
  if (lacks && has(lacks)) return `Expected ${subject} not to contain ${quote(lacks)}.`;
  if (matches && !readings.some((text) => isMatch(matches, text))) return `Expected ${subject} to match /${matches}/.`;
  return undefined;
}

export function unmetExit(wanted: number, exitCode: number | undefined): string | undefined {
  if (exitCode === wanted) return undefined;
  return `Expected exit code ${wanted}, but ${exitCode === undefined ? 'it is still running' : `it was ${exitCode}`}.`;
}

export function unmetStatus({ status: wanted }: Step, status: number): string | undefined {
  if (wanted ? status === wanted : status >= 200 && status <= 299) return undefined;
  return `Expected status ${wanted ?? '2xx'}, but it was ${status}.`;
}

/** The first place where a value lacks what is wanted. Objects may have more fields, but lists no more items. */
export function unmetJson(wanted: unknown, actual: unknown, path = '$'): string | undefined {
  let children: [wanted: unknown, actual: unknown, path: string][];
  if (isTable(wanted) && isTable(actual)) {
    const own = new Map(Object.entries(actual));
    children = Object.entries(wanted).map(([name, value]) => [value, own.get(name), `${path}.${name}`]);
  } else if (Array.isArray(wanted) && Array.isArray(actual) && wanted.length === actual.length) {
    children = wanted.map((value, index) => [value, actual[index], `${path}[${index}]`]);
  } else if (wanted === actual) return undefined;
  else return `Expected ${path} to be ${quote(wanted)}, but it is ${actual === undefined ? 'missing' : quote(actual)}.`;
  return children.map((child) => unmetJson(...child)).find(Boolean);
}

/** What a step expects in so many words, for the report. */
export function describeExpectations(step: Step): string[] {
  return (['status', 'exitCode', ...TEXT_FIELDS, 'json', 'looksLike'] as const).flatMap((field) =>
    step[field] === undefined ? [] : `${field} ${field === 'json' ? oneLine(step[field], 200) : quote(step[field])}`,
  );
}
