const TAB_WIDTH = 4;
const USUAL_STEPS = [4, 2, 8, 3];

interface Line {
  readonly indent: string;
  readonly width: number;
  /** Empty for a blank line. */
  readonly rest: string;
}

/** A line of the new text, `deeper` columns further in than the old text's line number `beside`. */
interface Placed extends Line {
  readonly beside: number | undefined;
  readonly deeper: number;
}

function parse(text: string): Line[] {
  return text.split(/\r\n?|\n/).map((line) => {
    const indent = /^[ \t]*/.exec(line)?.[0] ?? '';
    let width = 0;
    for (const space of indent) width += space === '\t' ? TAB_WIDTH : 1;
    return { indent, width, rest: line.slice(indent.length) };
  });
}

/** Undefined if no line is indented. */
function usesTabs(lines: readonly Line[]): boolean | undefined {
  // A lone space is the margin of a block comment, whatever the style.
  const indented = lines.filter(({ rest, width }) => rest && width > 1);
  if (indented.length === 0) return undefined;
  return indented.filter(({ indent }) => indent.startsWith('\t')).length * 2 > indented.length;
}

/** The columns by which lines most often go in. */
function stepOf(lines: readonly Line[]): number {
  const widths = lines.filter(({ rest }) => rest).map(({ width }) => width);
  const counts = USUAL_STEPS.map((step) => widths.filter((width, i) => width - (widths[i - 1] ?? 0) === step).length);
  return USUAL_STEPS[counts.indexOf(Math.max(...counts))] ?? TAB_WIDTH;
}

/** Ties each new line to the old line that tells where it belongs. Lines before `from` have no indentation of their own. */
function place(old: readonly Line[], fresh: readonly Line[], from: number): Placed[] {
  const same = (a?: Line, b?: Line) => a && b && a.indent === b.indent && a.rest === b.rest;
  let head = 0;
  while (same(old[head], fresh[head])) head++;
  let tail = 0;
  while (head + tail < Math.min(old.length, fresh.length) && same(old.at(-1 - tail), fresh.at(-1 - tail))) tail++;

  // The lines that change speak first for their depth, in case the old text has it wrong elsewhere.
  const levels = new Map<number, number>();
  for (let n = 0; n < old.length; n++) {
    const i = (head + n) % old.length;
    const line = old[i];
    if (i >= from && line?.rest && !levels.has(line.width)) levels.set(line.width, i);
  }
  const widths = [...levels.keys()].sort((a, b) => a - b);

  return fresh.map((line, i) => {
    if (i < from || !line.rest) return { ...line, beside: undefined, deeper: 0 };
    const kept = i < head ? i : i >= fresh.length - tail ? i + old.length - fresh.length : -1;
    if (kept >= from) return { ...line, beside: kept, deeper: 0 };
    const above = widths.findIndex((width) => width > line.width);
    const level = widths.at(above === -1 ? -1 : Math.max(0, above - 1)) ?? 0;
    return { ...line, beside: levels.get(level), deeper: line.width - level };
  });
}

/** The file's columns for each of the old text's, if the match has two depths to tell it by. */
function scaleOf(old: readonly Line[], found: readonly Line[], from: number): number | undefined {
  const pairs = old.flatMap(({ rest, width }, i) =>
    i >= from && rest ? { old: width, found: found[i]?.width ?? 0 } : [],
  );
  const [first] = pairs;
  const other = first && pairs.find((pair) => Math.abs(pair.old - first.old) > 1);
  const scale = other && (other.found - first.found) / (other.old - first.old);
  return scale !== undefined && scale > 0 ? scale : undefined;
}

/** Gives the lines of the new text for a match, indented as the file indents the old text there. */
export function reindenter(file: string, oldText: string, newText: string) {
  const old = parse(oldText);
  const fresh = parse(newText);
  const plans = { whole: place(old, fresh, 0), partial: place(old, fresh, 1) };
  const sample = parse(file.slice(0, 100_000));
  const fileTabs = usesTabs(sample);
  const givenTabs = usesTabs([...old, ...fresh]) ?? false;
  const stepScale = stepOf(sample) / stepOf(fresh);

  return function* (matched: string, startsLine: boolean): Generator<string> {
    const found = parse(matched);
    const whole = startsLine && Boolean(old[0]?.rest);
    const tabs = usesTabs(whole ? found : found.slice(1)) ?? fileTabs ?? givenTabs;
    // Models often leave out the first line's indentation alone, so the later lines are the better guide.
    const scale =
      scaleOf(old, found, 1) ?? (whole ? scaleOf(old, found, 0) : undefined) ?? (tabs === givenTabs ? 1 : stepScale);
    for (const { indent, rest, beside, deeper } of whole ? plans.whole : plans.partial) {
      const guide = beside === undefined ? undefined : found[beside];
      if (!guide || deeper === 0) {
        yield (guide?.indent ?? indent) + rest;
        continue;
      }
      const width = Math.max(0, guide.width + Math.round(Math.abs(deeper) === 1 ? deeper : deeper * scale));
      const tabCount = tabs ? Math.floor(width / TAB_WIDTH) : 0;
      yield '\t'.repeat(tabCount) + ' '.repeat(width - tabCount * TAB_WIDTH) + rest;
    }
  };
}
