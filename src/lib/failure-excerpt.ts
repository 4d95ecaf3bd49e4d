// Finds what failed in a command's output. The end of a test run is its totals, which say only that something did.

/** A line that says what went wrong: "TypeError: …", "error[E0308]: …", pytest's "E   …", Go's "a_test.go:9: …". */
const STATES_ERROR =
  /(?:^|[\s.])\w*(?:Error|Exception)(?: \[\w+\])?(?::|$)|(?:^|: |- )\s*(?:error(?:\[\w+\]| [A-Z]+\d+)?|fatal(?: error)?|panic):|^E {3}|panicked at|^\s*\S+\.go:\d+(?::\d+)?: |^\s*expect\(.*\)\.\w/;
/** A line that names a failed test. */
const NAMES_TEST = /^\s*(?:(?:--- )?FAIL(?:ED)?\b|ERROR:|not ok\b|[✖✗×●] |\d+\) )|^_{3,} .+ _{3,}$|^---- .+ ----$/;
/** A line that says where, above the error. */
const NAMES_PLACE = /^\s*File ".+", line \d+|^\S+:\d+$/;
const TOTALS = /\b[1-9]\d* (?:failed|failing|errors?)\b|^FAILED \(|^. fail [1-9]/;
/** The name of a test that passed may well speak of an error. */
const PASSED = /^\s*(?:[✓✔√] |ok\b|(?:--- )?PASS\b|# Subtest)|(?:\.\.\. ok|PASSED.*)$/;
/** What follows an error and is no part of it: a stack, a rule, or a runner's remark. */
const ENDS_ERROR = /^\s*(?:at \S|❯ |[-=_⎯]{5,}|note: run with|stack(?: backtrace)?:|goroutine \d|Ran \d|FAIL\b)/;
/** Python prints the exception that was being handled before the one that matters. */
const SUPERSEDES = /^(?:During handling of the above|The above exception was)/;

const MAX_LINE_LENGTH = 400;
/** How far above an error its test may be named. */
const MAX_DISTANCE = 80;

/** Mocha numbers the outermost suite, and indents each inner name beneath it, down to the test's, which ends in a colon. */
function headingIn(above: readonly string[]): string | undefined {
  const at = above.findLastIndex((line) => NAMES_TEST.test(line));
  if (at === -1) return above.findLast((line) => NAMES_PLACE.test(line));
  const names = above.slice(at);
  const isNested = /^\s*\d+\) /.test(names[0] ?? '') && names.at(-1)?.endsWith(':');
  return isNested
    ? names
        .map((name) => name.trim())
        .join(' > ')
        .slice(0, -1)
    : names[0];
}

/** At most `max` lines: the first error with the name of its test and the totals, or else the output's end. */
export function failureExcerpt(output: string, max = 8): string[] {
  const lines = output
    .split('\n')
    .map((line) => line.slice(0, MAX_LINE_LENGTH).trimEnd())
    .filter(Boolean);
  const first = (pattern: RegExp) =>
    lines.findIndex((line, at) => pattern.test(line) && !PASSED.test(line) && !SUPERSEDES.test(lines[at + 1] ?? ''));
  const start = [first(STATES_ERROR), first(NAMES_TEST)].find((at) => at !== -1);
  if (start === undefined) return lines.slice(-Math.ceil(max / 2));

  const above = NAMES_TEST.test(lines[start] ?? '') ? [] : lines.slice(Math.max(0, start - MAX_DISTANCE), start);
  const heading = headingIn(above);
  const totals =
    lines.slice(start + 1).findLast((line) => TOTALS.test(line)) ?? above.find((line) => /^\s*\d+ failing$/.test(line));
  const after = lines.slice(start + 1, start + max - Number(!!heading) - Number(!!totals));
  const end = after.findIndex((line) => ENDS_ERROR.test(line) || NAMES_TEST.test(line) || line === totals);
  const error = [lines[start] ?? '', ...(end === -1 ? after : after.slice(0, end))];
  const margin = Math.min(...error.map((line) => line.search(/\S/)));
  const bare = (line: string | undefined) => (line ? [line.replace(/^[-=_]{3,} | [-=_]{3,}$/g, '').trim()] : []);
  return [...bare(heading), ...error.map((line) => line.slice(margin)), ...bare(totals)];
}
