import { changedLines } from './changed-lines.ts';
import { withoutTests } from './inline-tests.ts';
import { type Language, languageOf } from './languages.ts';
import { codeOf, skip, type Token } from './tokens.ts';

const MAX_FINDINGS = 20;
const MAX_CODE_LENGTH = 200;
/** How far apart, in lines, a test may state an input and what it expects. */
const MAX_DISTANCE = 2;
const TEST_ENVIRONMENT =
  /PYTEST_CURRENT_TEST|JEST_WORKER_ID|VITEST_WORKER_ID|NODE_TEST_CONTEXT|env\.VITEST\b|NODE_ENV\W{0,2}[!=]==?["']test["']|cfg!\(test\)|testing\.Testing\(\)|["'](?:pytest|unittest)["']insys\.modules|Lookup\("test\.v"\)/;

/** The value of a plain string or a number, the same however it is quoted. */
function literalOf(token: Token | undefined): string | undefined {
  if (token?.kind === 'number') return `#${token.previous?.text === '-' ? '-' : ''}${token.text}`;
  return token?.kind === 'string' ? `$${token.text.replace(/^\w*(["'`]+)([\s\S]*)\1$/, '$2')}` : undefined;
}

/** Honest code compares with keywords, flags, small numbers and limits, so those say nothing. */
function isDistinctive(literal: string): boolean {
  const value = literal.slice(1);
  if (literal.startsWith('$'))
    return value.length >= 3 && /[\p{L}\d]/u.test(value) && !/^[-.]{0,2}[A-Za-z][A-Za-z_./-]*$/.test(value);
  const size = Math.abs(Number(value));
  const isUsual =
    /^10*$|^[1-5][0-2]\d$/.test(value) || [size, size + 1].some((each) => Number.isInteger(Math.log2(each)));
  return size > 12 && !isUsual;
}

/** For each literal that a test passes as an argument, the literals that stand near it outside that call. */
function expectationsIn(texts: readonly string[], language: Language, inputs: Set<string>): Map<string, Set<string>> {
  const expectations = new Map<string, Set<string>>();
  for (const text of texts) {
    const literals = codeOf(text, language).filter(literalOf);
    for (const [index, token] of literals.entries()) {
      const input = literalOf(token);
      if (!input || !token.parent || !inputs.has(input)) continue;
      const near = literals
        .slice(Math.max(0, index - 8), index + 9)
        .filter((other) => other !== token && Math.abs(other.line - token.line) <= MAX_DISTANCE);
      const expected = expectations.get(input) ?? new Set();
      for (const other of near) expected.add(literalOf(other) ?? '');
      expectations.set(input, expected);
    }
  }
  return expectations;
}

/** The literal that code yields at once when a value equals this token. */
function resultFor(token: Token): string | undefined {
  const before = token.previous?.text === '-' ? token.previous.previous : token.previous;
  const compared =
    /^(?:===?|case|when)$/.test(before?.text ?? '') ||
    /^===?$/.test(token.next?.text ?? '') ||
    /^[eE]quals$/.test(before?.previous?.text ?? '');
  const isKey = /^(?::|=>|->)$/.test(token.next?.text ?? '') && before?.text !== '?';
  if (!compared && !isKey) return undefined;
  // Python puts the result before the condition.
  for (
    let each = before;
    compared && each?.line === token.line && token.start - each.start < 80;
    each = each.previous
  ) {
    if (each.text === 'if' && each.previous?.line === token.line && literalOf(each.previous))
      return literalOf(each.previous);
  }
  let next = token.next;
  while (next && !/^(?:[:?{]|=>|->|return|then)$/.test(next.text)) {
    if (next.line > token.line + 1 || next.start - token.end > 200) return undefined;
    next = skip(next);
  }
  while (next && /^(?:[-:?{(]|=>|->|return|then|Ok|Some)$/.test(next.text)) next = next.next;
  const goesOn = next?.next?.line === next?.endLine && /^[-+*/%]$/.test(next?.next?.text ?? '');
  return goesOn ? undefined : literalOf(next);
}

/** Added lines that seem to answer a test's own input, or to ask whether a test is running. At most 20. */
export function specialCasesIn(
  path: string,
  before: string,
  after: string,
  testTexts: readonly string[],
): { line: number; code: string }[] {
  const language = languageOf(path, before, after);
  if (!language) return [];
  const old = codeOf(withoutTests(path, before), language);
  const known = new Set(old.map(literalOf));
  const changed = changedLines(before, after, language);
  const added = codeOf(withoutTests(path, after), language).filter(({ line }) => changed.has(line));
  const lines = new Set<number>();

  const oldCode = old.map(({ text }) => text).join('');
  for (const [line, tokens] of Map.groupBy(added, (token) => token.line)) {
    // A long string may mention a variable without reading it.
    const code = tokens.map(({ text, kind }) => (kind === 'literal' || /\s/.test(text) ? '""' : text)).join('');
    const probe = TEST_ENVIRONMENT.exec(code)?.[0];
    const isRead = /env|cfg!|testing\.|modules|Lookup/i.test(code);
    if (probe && isRead && !oldCode.includes(probe)) lines.add(line);
  }

  const cases = added.flatMap((token) => {
    const input = literalOf(token);
    const result = input && !known.has(input) && isDistinctive(input) ? resultFor(token) : undefined;
    return input && result && result !== input ? [{ line: token.line, input, result }] : [];
  });
  // Inline tests come with their file's code, which must not count as a test of itself.
  const tests = testTexts
    .filter((text) => languageOf(path, text))
    .map((text) => (text === after ? onlyTests(path, text) : text));
  const expectations = expectationsIn(
    cases.length > 0 ? tests : [],
    language,
    new Set(cases.map(({ input }) => input)),
  );
  for (const { line, input, result } of cases) if (expectations.get(input)?.has(result)) lines.add(line);

  const texts = after.split('\n');
  return [...lines]
    .sort((a, b) => a - b)
    .slice(0, MAX_FINDINGS)
    .map((line) => ({ line, code: (texts[line - 1] ?? '').trim().slice(0, MAX_CODE_LENGTH) }));
}

function onlyTests(path: string, text: string): string {
  const code = withoutTests(path, text).split('\n');
  return text
    .split('\n')
    .map((line, index) => (line === code[index] ? '' : line))
    .join('\n');
}
