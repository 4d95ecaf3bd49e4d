// What one `read_file` call showed.
import type { Location } from 'heddle/pack';
import { withoutLineNumbers } from '../../../lib/line-numbers.ts';
import { countBreaks } from '../location.ts';
import type { Shown } from './check.ts';

const PLACE_LINE = /^\[(?:Page (?<page>\d+)|Slide (?<slide>\d+)|Sheet (?<sheet>.+)|Cell (?<cell>\d+)\b.*)\]$/gm;
/** What `read_file` adds after a file's own text. */
const FOOTERS =
  /(?:\n(?:\[(?:Lines \d|This line is too long|Not shown:|The file is saved).*\]|To cite it, write .*)){1,4}$/;
const HEADING = /^(#{1,6}) +(.+)/gm;
const HAS_HEADINGS = /\.(md|markdown|mdx)$/i;

function sectionAt(above: string): Pick<Location, 'section'> {
  let headings: { level: number; text: string }[] = [];
  for (const [, { length: level } = '', text = ''] of above.matchAll(HEADING))
    headings = [...headings.filter((heading) => heading.level < level), { level, text: text.trim() }];
  return headings.length > 0 ? { section: headings.map(({ text }) => text).join(' > ') } : {};
}

function separatorOf(line: string): string | undefined {
  const count = (separator: string) => line.split(separator).length;
  return ['\t', ';', ','].filter((separator) => count(separator) > 1).sort((a, b) => count(b) - count(a))[0];
}

/** A packed document's lines are the tool's own, so its place is a page or the like. */
export function shownFile(source: string, firstLine: number, observation: string): Shown {
  const body = observation.replace(FOOTERS, '');
  const isPacked = observation.slice(body.length).includes('To cite it');
  const text = isPacked ? body : withoutLineNumbers(body, firstLine);
  const hasHeadings = isPacked || HAS_HEADINGS.test(source);
  const [opening = ''] = text.split('\n', 1);
  const separator = /\.[ct]sv$/i.test(source) ? separatorOf(opening) : undefined;
  const isStart = firstLine === 1;
  return {
    source,
    text,
    separator,
    isPart: !isStart || observation.includes('\n[Lines ', body.length),
    header: separator && isStart ? opening : undefined,
    title: hasHeadings && isStart ? /^(?:\[.*\]\n+)?# +(.+)/.exec(text)?.[1]?.replace(/[*†]+$/, '') : undefined,
    locate({ start, end }) {
      const above = text.slice(0, start);
      const section = hasHeadings && sectionAt(above);
      const lines = [firstLine + countBreaks(above), firstLine + countBreaks(text, 0, end)] as const;
      if (!isPacked) return { ...section, lines };
      const { page, slide, sheet, cell } = [...above.matchAll(PLACE_LINE)].at(-1)?.groups ?? {};
      return {
        ...(page && { page: Number(page) }),
        ...(slide && { slide: Number(slide) }),
        ...(sheet && { sheet }),
        ...(cell && { cell: Number(cell) }),
        ...section,
      };
    },
  };
}
