import { RISES, type Span } from '../spans.ts';
import { inFont, inSymbolFont } from '../symbol-fonts.ts';
import { child, findAll, isOn, isTrue, valueAt, type Xml } from '../xml.ts';

const BODY_OUTLINE_LEVEL = 9;
/** In half points. Files converted from PDF nudge ordinary text by less. */
export const MIN_RAISE = 3;

export interface RunLook extends Omit<Span, 'text'> {
  readonly isHidden: boolean;
  /** The characters that the run's font draws for some text. */
  draw(text: string): string;
}

const nearest = (sources: readonly (Xml | undefined)[], ...path: string[]) =>
  sources.map((source) => child(source, ...path)).find(Boolean);

/** A Word file's styles, and what they make of a paragraph or a run. */
export class Styles {
  readonly #byId: ReadonlyMap<string | undefined, Xml>;
  readonly #defaults: Xml | undefined;
  readonly #normal: string | undefined;

  constructor(part: Xml | undefined) {
    const styles = findAll(part, 'style');
    this.#byId = new Map(styles.map((style) => [style.attributes.styleId ?? '', style]));
    this.#defaults = findAll(part, 'rPrDefault')[0];
    this.#normal = styles.find(
      ({ attributes: it }) => it.type === 'paragraph' && isTrue(it.default),
    )?.attributes.styleId;
  }

  /** A style, then those that it is based on. */
  chain(id: string | undefined): Xml[] {
    const chain: Xml[] = [];
    for (
      let style = this.#byId.get(id);
      style && !chain.includes(style);
      style = this.#byId.get(valueAt(style, 'basedOn'))
    )
      chain.push(style);
    return chain;
  }

  ofParagraph(paragraph: Xml): Xml[] {
    return this.chain(valueAt(paragraph, 'pPr', 'pStyle') ?? this.#normal);
  }

  /** A style's id is in the author's language, but the names of the built-in ones are always in English. */
  headingOf(paragraph: Xml): number | undefined {
    for (const source of [paragraph, ...this.ofParagraph(paragraph)]) {
      const outline = valueAt(source, 'pPr', 'outlineLvl');
      if (outline) return Number(outline) < BODY_OUTLINE_LEVEL ? Number(outline) + 1 : undefined;
      const named = /^(?:title|heading (\d))$/i.exec(valueAt(source, 'name') ?? '');
      if (named) return Number(named[1] ?? 1);
    }
    return undefined;
  }

  /** `run` is whatever holds run properties, as a paragraph's own properties do for its mark. */
  lookOf(run: Xml | undefined, paragraph: Xml): RunLook {
    const [ofRun, ofParagraph] = [this.chain(valueAt(run, 'rPr', 'rStyle')), this.ofParagraph(paragraph)];
    const sources = [run, ...ofRun, ...ofParagraph, this.#defaults];
    const property = (name: string, within = sources) => nearest(within, 'rPr', name);
    // A switch that both the run's style and the paragraph's have on is off (ECMA-376, 17.7.3).
    const toggled = (name: string) => {
      const own = child(run, 'rPr', name);
      if (own) return isOn(own);
      return (
        isOn(property(name, [this.#defaults])) || isOn(property(name, ofRun)) !== isOn(property(name, ofParagraph))
      );
    };
    const position = property('position')?.attributes.val ?? '';
    const raise = Number.parseFloat(position) * (position.endsWith('pt') ? 2 : 1);
    const fonts = sources.map((source) => child(source, 'rPr', 'rFonts')?.attributes);
    const font = fonts.find((it) => it?.ascii ?? it?.asciiTheme)?.ascii;
    return {
      isHidden: toggled('vanish'),
      isStruck: toggled('strike') || isOn(property('dstrike')),
      rise: RISES[property('vertAlign')?.attributes.val ?? ''] ?? (Math.abs(raise) >= MIN_RAISE ? Math.sign(raise) : 0),
      draw: (text) => inSymbolFont(inFont(text, font), fonts[0]?.hAnsi ?? fonts[0]?.cs),
    };
  }
}
