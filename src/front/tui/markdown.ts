import { visibleWidth } from '@earendil-works/pi-tui/dist/utils.js';
import { Lexer, type MarkedToken, type Token } from 'marked';
import { accent, bold, cyan, dim, italic, safe, struck, underline, wrap } from './style.ts';

// pi-tui's Markdown component is no use here. It draws a whole text again as it grows, hides a link's address where the
// terminal has hyperlinks, and drops the stars of src/*.ts and a row's extra cells.

/** Parsing can take time out of all proportion on a long line. */
const MAX_PARSED_LENGTH = 4000;

/** Stars and underscores inside a word or a path, as in 2*3*4, src/*.ts or __init__, are more often meant as they are. */
const isEmphasis = (raw: string, before: string) => !/[\w/\\.]$/.test(before) && !/^[*_]+[./]/.test(raw);

function render(tokens: readonly Token[] = []): string {
  return (tokens as MarkedToken[])
    .map((token, at) => {
      const before = tokens[at - 1]?.raw ?? '';
      switch (token.type) {
        case 'strong':
          return isEmphasis(token.raw, before) && token.raw.startsWith('*') ? bold(render(token.tokens)) : token.raw;
        case 'em':
          return isEmphasis(token.raw, before) ? italic(render(token.tokens)) : token.raw;
        case 'del':
          return token.raw.startsWith('~~') ? struck(render(token.tokens)) : token.raw;
        case 'codespan':
          return process.env.NO_COLOR ? token.raw : cyan(token.text);
        case 'link':
          // The address is always shown, so that a link cannot pass for another.
          return token.raw.startsWith('[') && token.text !== token.href
            ? `${underline(render(token.tokens))} ${dim(`(${token.href})`)}`
            : underline(token.text);
        case 'escape':
          // Any other backslash is more likely a part of a path or a pattern.
          return token.text === '*' || token.text === '|' ? token.text : token.raw;
        default:
          return token.raw;
      }
    })
    .join('');
}

/** Some lines of one paragraph, which are safe already, with their emphasis. */
const inline = (line: string): string =>
  line.length > MAX_PARSED_LENGTH || !/[*_`[~\\]|:\/\//.test(line)
    ? line
    : render(Lexer.lexInline(line, { gfm: true }));

/** Whether a later line could close some emphasis or code that these have opened. */
const isOpen = (text: string): boolean =>
  text.length <= MAX_PARSED_LENGTH &&
  /[*_`~]/.test(text) &&
  Lexer.lexInline(text, { gfm: true }).some(
    ({ type, raw }) => type === 'text' && /(?:^|[\s("])(?:\*+|_|~~|`)[^\s*_./]/.test(raw),
  );

const GAP = '  ';
const MIN_COLUMN_WIDTH = 6;

/** The widest columns give way first. */
function widthsFor(rows: readonly (readonly string[])[], room: number): number[] {
  const natural = (rows[0] ?? []).map((_, at) =>
    rows.reduce((most, row) => Math.max(most, visibleWidth(row[at] ?? '')), 1),
  );
  const within = (most: number) => natural.map((width) => Math.min(width, most));
  let most = room;
  while (most > MIN_COLUMN_WIDTH && within(most).reduce((sum, width) => sum + width + GAP.length, -GAP.length) > room)
    most--;
  return within(Math.max(most, MIN_COLUMN_WIDTH));
}

/** Lines that start with "|", as columns if they are a table. */
export function table(lines: readonly string[], width: number): string[] {
  const source = lines.map((line) => line.trim().replace(/`[^`]*`/g, (code) => code.replace(/(?<!\\)\|/g, '\\|')));
  const [token, ...more] = Lexer.lex(source.join('\n'), { gfm: true }) as MarkedToken[];
  // Markdown drops the cells that a row has beyond its header's.
  const cellsIn = (line: string) => line.replace(/^\||\|$/g, '').split(/(?<!\\)\|/).length;
  if (token?.type !== 'table' || more.length > 0 || source.some((line) => cellsIn(line) > token.header.length))
    return lines.flatMap((line) => wrap(inline(line), width));
  const rows = [
    token.header.map(({ text }) => bold(inline(text))),
    ...token.rows.map((row) => row.map(({ text }) => inline(text))),
  ];
  const widths = widthsFor(rows, width);
  const laidOut = rows.map((row) => {
    const cells = row.map((cell, at) => wrap(cell, widths[at] ?? 0));
    return Array.from({ length: Math.max(...cells.map(({ length }) => length)) }, (_, line) =>
      cells
        .map((cell, at) => {
          const padding = ' '.repeat(Math.max(0, (widths[at] ?? 0) - visibleWidth(cell[line] ?? '')));
          return token.align[at] === 'right' ? padding + (cell[line] ?? '') : (cell[line] ?? '') + padding;
        })
        .join(GAP)
        .trimEnd(),
    );
  });
  const rule = dim(widths.map((columns) => '─'.repeat(columns)).join(GAP));
  // With very many columns, wrapping the rows is ugly but loses nothing.
  return laidOut
    .toSpliced(1, 0, [rule])
    .flat()
    .flatMap((row) => wrap(row, width));
}

export type Highlight = (lines: readonly string[], language: string) => string;

/** How far back the highlighter looks for the start of a comment or a string. */
const CONTEXT_LINES = 30;
const MAX_HIGHLIGHTED_LENGTH = 400;
/** A star that nothing closes holds up no more lines than this. */
const MAX_OPEN_LINES = 8;

const CONTINUED = dim('↪ ');
const FENCE = /^\s*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}(?=[^`]*$)|~{3,})\s*([\w+#-]*)/;

/** A line that cannot go on with the one before it. */
const STARTS_BLOCK = /^\s*(?:$|[-*+]\s|\d{1,9}[.)]\s|#{1,6}\s|>|\||```|~~~|([-*_])\1{2,}\s*$)/;
const QUOTE = /^ {0,3}> ?/;

/** A line, with any that are joined to it by emphasis. */
function prose(line: string, width: number): string[] {
  const heading = /^ {0,3}#{1,6}\s+(.*)/.exec(line)?.[1];
  if (heading) return wrap(process.env.NO_COLOR ? line : bold(accent(inline(heading))), width);
  if (/^ {0,3}([-*_])\1{2,}\s*$/.test(line)) return [dim('─'.repeat(Math.min(width, 40)))];
  const quoted = /^ {0,3}> ?(.*)/s.exec(line)?.[1];
  if (quoted !== undefined) return wrap(inline(quoted), width, dim('│ '), dim('│ '));
  const [, margin = '', marker, text = ''] = /^(\s*)(?:([-*+]|\d{1,9}[.)])\s+)?(.*)/s.exec(line) ?? [];
  if (!marker && margin.length >= 4) return wrap(line, width, '', CONTINUED);
  return wrap(inline(text), width, marker ? `${margin}${/\d/.test(marker) ? marker : '•'} ` : margin);
}

/**
 * Markdown as it arrives, a line at a time. A line is final once it has ended, so it can go to the scrollback at
 * once. Only a table has to wait for its end, and a line whose emphasis is still open.
 */
export class MarkdownStream {
  readonly #highlight: () => Highlight | undefined;
  #partial = '';
  #fence: { readonly marker: string; readonly language: string; readonly lines: string[] } | undefined;
  #table: string[] = [];
  #open: string[] = [];

  constructor(highlight: () => Highlight | undefined) {
    this.#highlight = highlight;
  }

  /** Gives the rows that are now final. */
  add(text: string, width: number): string[] {
    const [first = '', ...more] = text.split('\n');
    const lines = [this.#partial + first, ...more];
    this.#partial = lines.pop() ?? '';
    return lines.flatMap((line) => this.#take(safe(line.replace(/\r$/, '')), width));
  }

  /** The rows that may still change, if this text were to follow. */
  preview(text: string, width: number, height: number): string[] {
    const copy = new MarkdownStream(this.#highlight);
    copy.#fence = this.#fence && { ...this.#fence, lines: [...this.#fence.lines] };
    copy.#table = this.#table.slice(-height);
    copy.#open = [...this.#open];
    const rows = copy.add(text && `${text.replace(/\n$/, '')}\n`, width);
    return [...rows, ...copy.#endOpen(width), ...copy.#table.map((row) => dim(row))];
  }

  end(width: number): string[] {
    return [...(this.#partial ? this.add('\n', width) : []), ...this.#endOpen(width), ...this.#endTable(width)];
  }

  #take(line: string, width: number): string[] {
    const [first] = this.#open;
    if (first === undefined) return this.#start(line, width);
    const next = QUOTE.test(first) ? line.replace(QUOTE, '') : line;
    if (STARTS_BLOCK.test(next)) return [...this.#endOpen(width), ...this.#start(line, width)];
    const count = this.#open.push(next.trimStart());
    return count < MAX_OPEN_LINES && isOpen(this.#open.join('\n')) ? [] : this.#endOpen(width);
  }

  #endOpen(width: number): string[] {
    return this.#open.length > 0 ? prose(this.#open.splice(0).join('\n'), width) : [];
  }

  #start(line: string, width: number): string[] {
    const fence = this.#fence;
    const [, marker, language = ''] = FENCE.exec(line) ?? [];
    if (fence && marker?.startsWith(fence.marker) && line.trim() === marker) {
      this.#fence = undefined;
      return [dim(line)];
    }
    if (fence) {
      const rows = this.#code(line, width);
      if (fence.lines.push(line.length > MAX_HIGHLIGHTED_LENGTH ? '' : line) > CONTEXT_LINES) fence.lines.shift();
      return rows;
    }
    if (/^\s*\|/.test(line)) {
      this.#table.push(line);
      return [];
    }
    if (marker) this.#fence = { marker, language: language.toLowerCase(), lines: [] };
    else if (!/^ {0,3}#|^ {4,}(?![-*+] |\d+[.)] )\S/.test(line) && isOpen(line)) {
      this.#open = [line];
      return this.#endTable(width);
    }
    return [...this.#endTable(width), ...(marker ? wrap(dim(line), width) : prose(line, width))];
  }

  #code(line: string, width: number): string[] {
    const { lines = [], language = '' } = this.#fence ?? {};
    const painted = line.length <= MAX_HIGHLIGHTED_LENGTH && this.#highlight()?.([...lines, line], language);
    return wrap(painted || line, width, '', CONTINUED);
  }

  #endTable(width: number): string[] {
    return this.#table.length > 0 ? table(this.#table.splice(0), width) : [];
  }
}
