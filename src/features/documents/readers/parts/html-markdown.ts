import type { Block } from 'heddle/pack';
import { DomUtils } from 'htmlparser2';
import type { TableRow } from './table.ts';

type Element = ReturnType<typeof DomUtils.findAll>[number];

/** The marks that turn what the HTML reader finds into Markdown. A heading keeps its level on its block. */
export interface Markdown {
  isInline(element: Element): boolean;
  inline(element: Element, text: string): string;
  /** What an element makes of the blocks inside it. */
  block(element: Element, inside: Block[]): Block[];
  table(rows: readonly TableRow[], isLabelled: boolean): Block[];
}

const EMPHASIS = new Map(Object.entries({ b: '**', strong: '**', em: '*', i: '*', del: '~~', s: '~~' }));
const PERMALINK = /^[#¶🔗]$/u;
const CODE = new Set(['code', 'kbd', 'samp', 'tt']);

/** Backticks that nothing in the text can close. */
const ticksFor = (text: string, least: number) =>
  '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length + 1), least));

function languageOf(pre: Element): string {
  const holders = [DomUtils.findOne(({ name }) => name === 'code', pre.children), pre, pre.parent, pre.parent?.parent];
  const classes = holders.map((holder) => (holder && 'attribs' in holder ? holder.attribs.class : ''));
  return /\b(?:language|lang|highlight(?:-source)?)-([\w+#]+)/.exec(classes.join(' '))?.[1] ?? '';
}

const joined = (blocks: readonly Block[], by: string) => blocks.map(({ text }) => text).join(by);

function table(rows: readonly TableRow[], isLabelled: boolean): Block[] {
  const filled = rows.map(({ cells }) => cells).filter((cells) => cells.some(Boolean));
  const width = filled.reduce((most, cells) => Math.max(most, cells.length), 0);
  if (width < 2) return filled.map(([text = '']) => ({ text }));
  const line = (cells: readonly string[]) => `| ${cells.map((cell) => cell.replaceAll('|', '\\|')).join(' | ')} |`;
  const header = isLabelled ? [] : (filled.shift() ?? []);
  const names = Array.from({ length: width }, (_, column) => header[column] ?? '');
  return [{ text: [names, names.map(() => '---'), ...filled].map(line).join('\n') }];
}

export function markdownFor(base: URL): Markdown {
  const page = base.href.replace(/#.*/, '');
  const nextNumbers = new Map<Element, number>();

  /** A link within the page leads to nothing new, and one that runs a script leads nowhere. */
  function linked(text: string, reference: string | undefined): string | undefined {
    const url = URL.parse(reference ?? '', base.href);
    if (!url || !/^(https?|mailto):$/.test(url.protocol) || url.href.replace(/#.*/, '') === page) return undefined;
    return `[${text}](${url.href.replaceAll('(', '%28').replaceAll(')', '%29')})`;
  }

  function marked({ name, attribs, children }: Element, text: string): string {
    if (name === 'img') {
      const alt = attribs.alt?.replace(/[\s[\]]+/g, ' ').trim();
      const link = alt && linked(alt, attribs.src);
      return link ? `!${link}` : (alt ?? '');
    }
    if (!text || (name === 'a' && PERMALINK.test(text))) return '';
    if (name === 'a') return linked(text.replaceAll('\n', ' '), attribs.href) ?? text;
    if (!CODE.has(name)) return `${EMPHASIS.get(name)}${text}${EMPHASIS.get(name)}`;
    // Marks mean nothing inside a span of code.
    if (DomUtils.existsOne(isInline, children)) return text;
    const [ticks, pad] = [ticksFor(text, 1), text.includes('`') ? ' ' : ''];
    return ticks + pad + text + pad + ticks;
  }

  function markerOf({ parent, attribs }: Element): string {
    if (!parent || !('attribs' in parent) || parent.name !== 'ol') return '- ';
    const number = Number(attribs.value) || (nextNumbers.get(parent) ?? (Number(parent.attribs.start) || 1));
    nextNumbers.set(parent, number + 1);
    return `${number}. `;
  }

  function block(element: Element, inside: Block[]): Block[] {
    const [first, ...rest] = inside;
    if (!first) return [];
    switch (element.name) {
      case 'a':
        return [{ ...first, text: marked(element, first.text) }, ...rest];
      case 'pre': {
        const fence = ticksFor(first.text, 3);
        return [{ text: `${fence}${languageOf(element)}\n${first.text}\n${fence}` }];
      }
      case 'li': {
        const marker = markerOf(element);
        return [{ text: marker + joined(inside, '\n').replaceAll('\n', `\n${' '.repeat(marker.length)}`) }];
      }
      case 'ul':
      case 'ol':
        return [{ text: joined(inside, '\n') }];
      case 'blockquote':
        return [{ text: joined(inside, '\n\n').replace(/^/gm, '> ') }];
      default:
        return inside;
    }
  }

  return {
    isInline,
    inline(element, text) {
      const [before, after] = [/^\s/.test(text) ? ' ' : '', /\s/.test(text.at(-1) ?? '') ? ' ' : ''];
      return before + marked(element, text.trim()) + after;
    },
    block,
    table,
  };
}

function isInline({ name }: Element): boolean {
  return name === 'a' || name === 'img' || CODE.has(name) || EMPHASIS.has(name);
}
