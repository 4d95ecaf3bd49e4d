import { tail } from '../../lib/clip.ts';
import { inline } from './inline.ts';
import { accent, bold, dim, safe, wrap } from './style.ts';
import { table } from './table.ts';

export type Highlight = (lines: readonly string[], language: string) => string;

/** How far back the highlighter looks for the start of a comment or a string. */
const CONTEXT_LINES = 30;
const LONGEST_HIGHLIGHTED = 400;
/** Of a line that has not ended, more than a screen could show. */
const LONGEST_PREVIEW = 12_000;

const CONTINUED = dim('↪ ');
const FENCE = /^\s*(?:(?:[-*+]|\d+[.)])\s+)?(`{3,}(?=[^`]*$)|~{3,})\s*([\w+#-]*)/;

function prose(line: string, width: number): string[] {
  const heading = /^ {0,3}#{1,6}\s+(.*)/.exec(line)?.[1];
  if (heading) return wrap(process.env.NO_COLOR ? line : bold(accent(inline(heading))), width);
  if (/^ {0,3}([-*_])\1{2,}\s*$/.test(line)) return [dim('─'.repeat(Math.min(width, 40)))];
  const quoted = /^ {0,3}> ?(.*)/.exec(line)?.[1];
  if (quoted !== undefined) return wrap(inline(quoted), width, dim('│ '), dim('│ '));
  const [, margin = '', marker, text = ''] = /^(\s*)(?:([-*+]|\d{1,9}[.)])\s+)?(.*)/s.exec(line) ?? [];
  if (!marker && margin.length >= 4) return wrap(line, width, '', CONTINUED);
  return wrap(inline(text), width, marker ? `${margin}${/\d/.test(marker) ? marker : '•'} ` : margin);
}

/**
 * Markdown as it arrives, a line at a time. A line is final once it has ended, so it can go to the scrollback at
 * once. Only a table has to wait for its end.
 */
export class MarkdownStream {
  readonly #highlight: () => Highlight | undefined;
  #partial = '';
  #fence: { readonly marker: string; readonly language: string; readonly lines: string[] } | undefined;
  #table: string[] = [];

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

  /** The rows that may still change. */
  preview(width: number, height: number): string[] {
    const waiting = this.#table.slice(-height).map((row) => dim(row));
    if (!this.#partial) return waiting;
    const line = safe(tail(this.#partial, LONGEST_PREVIEW).replace(/\r$/, ''));
    return [...waiting, ...(this.#fence ? this.#code(line, width) : prose(line, width))];
  }

  end(width: number): string[] {
    return [...(this.#partial ? this.add('\n', width) : []), ...this.#endTable(width)];
  }

  #take(line: string, width: number): string[] {
    const fence = this.#fence;
    const [, marker, language = ''] = FENCE.exec(line) ?? [];
    if (fence && marker?.startsWith(fence.marker) && line.trim() === marker) {
      this.#fence = undefined;
      return [dim(line)];
    }
    if (fence) {
      const rows = this.#code(line, width);
      if (fence.lines.push(line.length > LONGEST_HIGHLIGHTED ? '' : line) > CONTEXT_LINES) fence.lines.shift();
      return rows;
    }
    if (/^\s*\|/.test(line)) {
      this.#table.push(line);
      return [];
    }
    if (marker) this.#fence = { marker, language: language.toLowerCase(), lines: [] };
    return [...this.#endTable(width), ...(marker ? wrap(dim(line), width) : prose(line, width))];
  }

  #code(line: string, width: number): string[] {
    const { lines = [], language = '' } = this.#fence ?? {};
    const painted = line.length <= LONGEST_HIGHLIGHTED && this.#highlight()?.([...lines, line], language);
    return wrap(painted || line, width, '', CONTINUED);
  }

  #endTable(width: number): string[] {
    return this.#table.length > 0 ? table(this.#table.splice(0), width) : [];
  }
}
