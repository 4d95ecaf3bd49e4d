import { subscript, superscript } from '../../../../lib/superscripts.ts';

/** Text that has one look. */
export interface Span {
  readonly text: string;
  /** Above the line if positive, and below it if negative. */
  readonly rise?: number;
  readonly isStruck?: boolean;
  /** Set on an equation, which must not run into a number beside it. */
  readonly isApart?: boolean;
}

/** A whole paragraph that is raised, and longer than this, is small print. */
const MAX_LONE_SCRIPT_LENGTH = 6;

export const RISES: Readonly<Record<string, number>> = { superscript: 1, subscript: -1 };

export const struck = (text: string): string => text.replace(/\S(?:.*\S)?/g, '~~$&~~');

/** Joins neighbours that are alike before it marks them, since a program may cut a word anywhere. */
function marked(spans: readonly Span[], key: (span: Span) => number, mark: (run: Span[], key: number) => string) {
  const runs: { key: number; run: Span[] }[] = [];
  for (const span of spans) {
    const last = runs.at(-1);
    if (last?.key === key(span)) last.run.push(span);
    else runs.push({ key: key(span), run: [span] });
  }
  return runs.map(({ key, run }) => mark(run, key)).join('');
}

/** A paragraph's text, with what is raised, lowered or struck marked as such. */
export function joinSpans(given: readonly Span[]): string {
  const spans = given
    .filter(({ text }) => text)
    .map((span, at, all) => {
      const before = all[at - 1];
      const touches = (span.isApart || before?.isApart) && /[\p{L}\d]$/u.test(before?.text ?? '');
      return touches && /^[\p{L}\d]/u.test(span.text) ? { ...span, text: ` ${span.text}` } : span;
    });
  const plain = (run: readonly Span[]) => run.map(({ text }) => text).join('');
  const inked = spans.filter(({ text }) => text.trim());
  const isAllShifted = inked.every(({ rise }) => rise) && plain(inked).length > MAX_LONE_SCRIPT_LENGTH;
  const baseline = (isAllShifted && inked[0]?.rise) || 0;
  const shifted = (run: readonly Span[]) =>
    marked(
      run,
      ({ rise = 0 }) => Math.sign(rise - baseline),
      (part, sign) => (sign === 0 ? plain(part) : (sign > 0 ? superscript : subscript)(plain(part))),
    );
  return marked(
    spans,
    ({ isStruck }) => Number(!!isStruck),
    (run, isStruck) => (isStruck ? struck(shifted(run)) : shifted(run)),
  )
    .replaceAll('\u00ad', '')
    .replaceAll('\u2011', '-');
}

/** A comment, as the line that follows what it is about. */
export function commentLine(author: string | undefined, text: string, about?: string): string {
  return `[Comment${author ? ` by ${author}` : ''}${about ? ` on ${about}` : ''}: ${text.trim()}]`.replace(/\s+/g, ' ');
}
