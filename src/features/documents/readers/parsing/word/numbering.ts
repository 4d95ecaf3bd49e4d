// The numbers that Word works out as it shows a file, and does not save (ECMA-376, 17.9 and 17.11).
import { numeral } from '../numerals.ts';
import { inFont } from '../symbol-fonts.ts';
import { child, findAll, isOn, valueAt, type Xml } from '../xml.ts';
import type { Styles } from './styles.ts';

const LEVELS = Array.from({ length: 9 }, (_, level) => level);

const byAttribute = (elements: readonly Xml[], key: string) =>
  new Map<string | undefined, Xml>(elements.map((element) => [element.attributes[key] ?? '', element]));
const atLevel = (parent: Xml | undefined, name: string, level: number) =>
  parent?.children.find((it) => it.name === name && Number(it.attributes.ilvl) === level);

/** Counts a document's numbered paragraphs, which must be given in order. */
export class Numbering {
  readonly #styles: Styles;
  readonly #lists: ReadonlyMap<string | undefined, Xml>;
  readonly #definitions: ReadonlyMap<string | undefined, Xml>;
  /** Lists of one definition count on from each other. */
  readonly #counts = new Map<Xml | undefined, (number | undefined)[]>();
  readonly #usedOverrides = new Set<Xml>();

  constructor(part: Xml | undefined, styles: Styles) {
    this.#styles = styles;
    this.#lists = byAttribute(findAll(part, 'num'), 'numId');
    this.#definitions = byAttribute(findAll(part, 'abstractNum'), 'abstractNumId');
  }

  #definitionOf(list: Xml | undefined): Xml | undefined {
    const of = (it: Xml | undefined) => this.#definitions.get(valueAt(it, 'abstractNumId'));
    const [style] = this.#styles.chain(valueAt(of(list), 'numStyleLink'));
    return of(this.#lists.get(valueAt(style, 'pPr', 'numPr', 'numId'))) ?? of(list);
  }

  /** What stands before a paragraph: "3.2", "(a)", a check box, a dash for any other bullet, or nothing. */
  next(paragraph: Xml): string {
    const styles = this.#styles.ofParagraph(paragraph);
    const setting = (name: string, sources: Xml[]) =>
      sources.map((it) => valueAt(it, 'pPr', 'numPr', name)).find(Boolean);
    const id = setting('numId', [paragraph, ...styles]);
    if (!(Number(id) > 0)) return '';
    const list = this.#lists.get(id);
    const definition = this.#definitionOf(list);
    const overrideAt = (level: number) => atLevel(list, 'lvlOverride', level);
    const levels = LEVELS.map((level) => child(overrideAt(level), 'lvl') ?? atLevel(definition, 'lvl', level));
    const linked = styles
      .map(({ attributes }) => levels.findIndex((it) => valueAt(it, 'pStyle') === attributes.styleId))
      .find((level) => level >= 0);
    const level = Number(setting('ilvl', [paragraph]) ?? linked ?? setting('ilvl', styles) ?? 0);
    const own = levels[level];
    if (!own) return '-';

    const startAt = (at: number) =>
      Number(valueAt(overrideAt(at), 'startOverride') ?? valueAt(levels[at], 'start') ?? 0);
    const counts = this.#counts.get(definition) ?? [];
    this.#counts.set(definition, counts);
    for (const at of LEVELS) {
      const restart = child(overrideAt(at), 'startOverride');
      if (at === level && restart && !this.#usedOverrides.has(restart)) {
        this.#usedOverrides.add(restart);
        counts[at] = undefined;
      }
      if (at < level) counts[at] ??= startAt(at);
      else if (at === level) counts[at] = (counts[at] ?? startAt(at) - 1) + 1;
      else if (level < Number(valueAt(levels[at], 'lvlRestart') ?? at)) counts[at] = undefined;
    }

    const formatAt = (at: number) => findAll(levels[at], 'numFmt')[0]?.attributes.val;
    if (formatAt(level) === 'bullet') {
      const bullet = inFont(valueAt(own, 'lvlText') ?? '', child(own, 'rPr', 'rFonts')?.attributes.ascii);
      return /^[☐☑☒]$/.test(bullet) ? bullet : '-';
    }
    const label = (valueAt(own, 'lvlText') ?? '').replace(/%([1-9])/g, (_, digit) => {
      const at = Number(digit) - 1;
      const isDigits = isOn(child(own, 'isLgl')) && formatAt(at) !== 'decimalZero';
      return numeral(counts[at] ?? startAt(at), isDigits ? 'decimal' : formatAt(at));
    });
    return label.trim();
  }
}

/** Counts footnotes or endnotes. Their ids in the file are not what is shown. */
export class NoteNumbers {
  readonly #kind: 'footnote' | 'endnote';
  readonly #settings: Xml | undefined;
  readonly #labels = new Map<string | undefined, string>();
  #section: Xml | undefined;
  #last: number | undefined;

  constructor(kind: 'footnote' | 'endnote', settings: Xml | undefined) {
    this.#kind = kind;
    this.#settings = child(settings, 'settings');
  }

  labelOf(id: string | undefined, section: Xml | undefined): string {
    const known = this.#labels.get(id);
    if (known) return known;
    const setting = (name: string) =>
      valueAt(section, `${this.#kind}Pr`, name) ?? valueAt(this.#settings, `${this.#kind}Pr`, name);
    if (section !== this.#section && setting('numRestart') === 'eachSect') this.#last = undefined;
    this.#section = section;
    this.#last = (this.#last ?? Number(setting('numStart') ?? 1) - 1) + 1;
    const isEndnote = this.#kind === 'endnote';
    const shown = numeral(this.#last, setting('numFmt') ?? (isEndnote ? 'lowerRoman' : 'decimal'));
    // Endnote 1 must not be taken for footnote 1.
    const label = isEndnote && /^\d/.test(shown) ? `e${shown}` : shown;
    this.#labels.set(id, label);
    return label;
  }
}
