// A run of paragraphs and tables in a Word file: its body, a note, a comment or a header.
import type { Block } from 'heddle/pack';
import { type DrawingReader, descriptionOf, isHiddenDrawing } from '../drawings.ts';
import { fromOmml } from '../equations.ts';
import { type Cell, cellText, type GridRow, gridBlocks, MAX_SPANNED } from '../grid.ts';
import { joinSpans, type Span } from '../spans.ts';
import { inFont } from '../symbol-fonts.ts';
import { child, findAll, isOn, valueAt, type Xml } from '../xml.ts';
import { drawnField, Fields } from './fields.ts';
import type { Numbering } from './numbering.ts';
import type { Styles } from './styles.ts';

export interface StoryParts {
  readonly styles: Styles;
  readonly numbering: Numbering;
  readonly drawings?: DrawingReader;
  /** The mark that a reference to a note shows, and the note. `custom` is a mark of the author's own. */
  note?(reference: Xml, custom: string | undefined): { mark: string; blocks: Block[] };
  comment?(id: string | undefined, about: string): Block[];
  /** Called with the properties of each section as it ends. */
  endSection?(properties: Xml): void;
}

const CHARACTERS = new Map(Object.entries({ tab: '\t', ptab: '\t', br: '\n', cr: '\n', noBreakHyphen: '-' }));
/** Changes that accepting would remove, pronunciation guides, and properties. */
const UNREAD = /^(?:del|moveFrom|Fallback|rt|\w+Pr)$/;
const UNEVEN =
  '[The rows of this table do not have the same columns, so which heading a value is under cannot be told.]';

/** In twentieths of a point. */
const MIN_COLUMN_WIDTH = 150;

const count = (value: string | undefined) => Math.min(Math.max(Math.trunc(Number(value)) || 0, 0), MAX_SPANNED);

export class Story {
  readonly #parts: StoryParts;
  readonly #fields = new Fields();
  /** The text so far of each stretch that a comment is about. */
  readonly #commented = new Map<string | undefined, { text: string; isOpen: boolean }>();
  /** What is to follow the paragraph or the row that is being read: notes, comments, pictures and text boxes. */
  #asides: Block[] = [];
  #cellDepth = 0;
  /** The start of the next paragraph, where the file has it as one of its own. */
  #carried = '';

  constructor(parts: StoryParts) {
    this.#parts = parts;
  }

  blocksOf(parent: Xml | undefined): Block[] {
    return findAll(parent, 'p', 'tbl', 'sdt', 'altChunk').flatMap((element, at, all) => {
      if (element.name === 'altChunk')
        return { text: '[Part of the document is here in another format, and is not read.]' };
      if (element.name === 'tbl') return this.#table(element);
      if (element.name === 'p')
        return [...this.#paragraph(element, all[at + 1]), ...(this.#cellDepth > 0 ? [] : this.#asides.splice(0))];
      const blocks = this.blocksOf(child(element, 'sdtContent'));
      return blocks.map((block) => ({ ...block, text: controlText(element, block.text) }));
    });
  }

  #paragraph(paragraph: Xml, next: Xml | undefined): Block[] {
    const { styles, numbering, endSection } = this.#parts;
    const spans = this.#spans(paragraph, paragraph);
    const isDropCap = /^(drop|margin)$/.test(child(paragraph, 'pPr', 'framePr')?.attributes.dropCap ?? '');
    const line = this.#carried + joinSpans(isDropCap ? spans.map((span) => ({ ...span, rise: 0 })) : spans);
    const text = line.trim();
    this.#fields.endParagraph();
    for (const stretch of this.#commented.values()) if (stretch.isOpen) stretch.text += ' ';
    const properties = child(paragraph, 'pPr');
    const section = child(properties, 'sectPr');
    if (section) endSection?.(section);
    // Accepting the deletion of a paragraph's end joins it to the next.
    const isJoined = isDropCap || child(properties, 'rPr', 'del') || child(properties, 'rPr', 'moveFrom');
    this.#carried = isJoined && next?.name === 'p' ? line : '';
    if (this.#carried || (!text && (isJoined || section || styles.lookOf(properties, paragraph).isHidden))) return [];
    const label = numbering.next(paragraph);
    // An empty paragraph shows its number too, which is how the rows of a table are numbered.
    if (!text) return label && label !== '-' ? [{ text: label }] : [];
    const heading = styles.headingOf(paragraph);
    const whole = label && !(heading && label === '-') ? `${label} ${text}` : text;
    return [heading ? { text: whole, heading } : { text: whole }];
  }

  #spans(parent: Xml, paragraph: Xml): Span[] {
    return parent.children.flatMap((element): Span | Span[] => {
      const { name, attributes } = element;
      if (UNREAD.test(name)) return [];
      if (name === 'r') return this.#run(element, paragraph);
      if (name === 't') return { text: element.text };
      if (name.startsWith('oMath')) return { text: fromOmml(element), isApart: true };
      if (name === 'commentRangeStart') this.#commented.set(attributes.id, { text: '', isOpen: true });
      const stretch = name === 'commentRangeEnd' && this.#commented.get(attributes.id);
      if (stretch) stretch.isOpen = false;
      const spans = this.#spans(element, paragraph);
      if (name === 'fldSimple' && spans.length === 0) return { text: drawnField(attributes.instr ?? '') };
      return name === 'sdt' && isUnfilled(element) ? { text: controlText(element, joinSpans(spans)) } : spans;
    });
  }

  #run(run: Xml, paragraph: Xml): Span[] {
    const { isHidden, draw, ...look } = this.#parts.styles.lookOf(run, paragraph);
    const elements = run.children.flatMap((it) =>
      it.name === 'AlternateContent' ? (child(it, 'Choice')?.children ?? []) : it,
    );
    const spans: Span[] = [];
    for (const element of elements) {
      const { name, attributes } = element;
      const drawn = this.#fields.take(element);
      if (isHidden || this.#fields.isInCode) continue;
      if (/^(foot|end)noteReference$/.test(name)) {
        const isCustom = /^(1|true|on)$/.test(attributes.customMarkFollows ?? '');
        const custom = isCustom
          ? elements
              .map((it) => charactersOf(it, draw))
              .join('')
              .trim() || '*'
          : undefined;
        const note = this.#parts.note?.(element, custom);
        spans.push({ text: note?.mark ?? '' });
        this.#asides.push(...(note?.blocks ?? []));
        if (isCustom) break;
      } else if (name === 'commentReference') {
        this.#asides.push(
          ...(this.#parts.comment?.(attributes.id, this.#commented.get(attributes.id)?.text ?? '') ?? []),
        );
        this.#commented.delete(attributes.id);
      } else if (/^(drawing|pict|object)$/.test(name)) spans.push({ text: this.#drawing(element) });
      else if (name === 'ruby') spans.push(...this.#spans(element, paragraph));
      else spans.push({ ...look, text: drawn || charactersOf(element, draw) });
    }
    for (const stretch of this.#commented.values()) if (stretch.isOpen) stretch.text += joinSpans(spans);
    return spans;
  }

  /** Gives the text that stands in its place. */
  #drawing(drawing: Xml): string {
    if (isHiddenDrawing(drawing)) return '';
    const blocks = [
      ...(this.#parts.drawings?.(drawing) ?? []),
      ...findAll(drawing, 'txbxContent').flatMap((box) => new Story(this.#parts).blocksOf(box)),
      ...findAll(drawing, 'textpath').flatMap(({ attributes }) =>
        attributes.string ? { text: attributes.string } : [],
      ),
    ];
    this.#asides = this.#asides.concat(blocks);
    // In a table, an icon such as a tick is the cell's value.
    const icon = blocks.length === 0 && this.#cellDepth > 0 && this.#parts.drawings && descriptionOf(drawing);
    if (icon) return `[${icon}]`;
    // An equation of the old editor is a picture, and the numbers on its two sides must not meet.
    return drawing.name === 'object' ? '[object]' : '';
  }

  #table(table: Xml): Block[] {
    const rows = findAll(table, 'tr').filter((row) => !child(row, 'trPr', 'del'));
    // A table of one column is a frame around ordinary text.
    if (rows.every((row) => findAll(row, 'tc').length < 2 && !child(row, 'trPr', 'gridBefore'))) {
      return rows.flatMap((row) => this.blocksOf(row));
    }
    const grid: GridRow[] = [];
    const unused: number[] = [];
    for (const row of rows) {
      const cells: (Cell | undefined)[] = Array.from({ length: count(valueAt(row, 'trPr', 'gridBefore')) });
      this.#cellDepth++;
      for (const element of findAll(row, 'tc')) {
        const continues = (way: string) => !!child(element, 'tcPr', way) && valueAt(element, 'tcPr', way) !== 'restart';
        const merged =
          (continues('vMerge') && grid.at(-1)?.cells[cells.length]) || (continues('hMerge') && cells.at(-1));
        const cell = merged || { text: cellText(this.blocksOf(element)) };
        cells.push(...Array.from({ length: count(valueAt(element, 'tcPr', 'gridSpan')) || 1 }, () => cell));
      }
      this.#cellDepth--;
      unused.push(count(valueAt(row, 'trPr', 'gridAfter')));
      const after = this.#cellDepth > 0 ? [] : this.#asides.splice(0);
      grid.push({ cells, after, isHeader: isOn(child(row, 'trPr', 'tblHeader')) });
    }
    const slivers = sliversOf(table, grid);
    const isWide = (_: unknown, at: number) => !slivers.has(at);
    const widths = new Set(
      grid.flatMap(({ cells }, at) =>
        new Set(cells).size > 1 ? Array.from({ length: cells.length + (unused[at] ?? 0) }).filter(isWide).length : [],
      ),
    );
    const blocks = gridBlocks(grid.map((row) => ({ ...row, cells: row.cells.filter(isWide) })));
    return widths.size > 1 ? [{ text: UNEVEN }, ...blocks.map(({ header: _, ...block }) => block)] : blocks;
  }
}

/** The columns of the grid that are there only because the edges of some cells do not quite meet. */
function sliversOf(table: Xml, grid: readonly GridRow[]): Set<number> {
  const columns = child(table, 'tblGrid')?.children ?? [];
  const narrow = new Set(columns.flatMap(({ attributes }, at) => (Number(attributes.w) < MIN_COLUMN_WIDTH ? at : [])));
  const isNeeded = (column: number) =>
    grid.some(
      ({ cells }) => cells[column]?.text && cells.every((cell, at) => cell !== cells[column] || narrow.has(at)),
    );
  return new Set([...narrow].filter((column) => !isNeeded(column)));
}

const isUnfilled = (control: Xml) => isOn(child(control, 'sdtPr', 'showingPlcHdr'));

/** An empty content control shows a prompt, which is no answer. */
const controlText = (control: Xml, text: string) =>
  isUnfilled(control) && text.trim() ? `[not filled in: ${text}]` : text;

function charactersOf({ name, text, attributes }: Xml, draw: (text: string) => string): string {
  if (name === 't') return draw(text);
  if (name !== 'sym' && name !== 'symEx') return CHARACTERS.get(name) ?? '';
  const code = Number.parseInt(attributes.char ?? '', 16);
  return code > 0 && code <= 0x10ffff ? inFont(String.fromCodePoint(code), attributes.font) : '';
}
