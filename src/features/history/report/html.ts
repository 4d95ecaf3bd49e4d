import { inert } from '../../../lib/terminal.ts';

/** Only the `html` tag makes one, so all markup comes from literals in the source. */
class Markup {
  readonly #source: string;

  constructor(source: string) {
    this.#source = source;
  }

  toString(): string {
    return this.#source;
  }
}

export type Html = Markup;
export type Content = Html | string | number | false | null | undefined | readonly Content[];

const ENTITIES: Readonly<Record<string, string>> = {
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&quot;',
  "'": '&#39;',
  // The direction marks that `inert` leaves, which a browser would obey.
  '\u061c': '\\u061c',
  '\u200e': '\\u200e',
  '\u200f': '\\u200f',
};
const SPECIAL = new RegExp(`[${Object.keys(ENTITIES).join('')}]`, 'g');

function render(content: Content): string {
  if (content instanceof Markup) return content.toString();
  if (Array.isArray(content)) return content.map(render).join('');
  if (content === false || content === null || content === undefined) return '';
  return inert(String(content)).replace(SPECIAL, (character) => ENTITIES[character] ?? '');
}

/** Markup in which every value is text, unless this tag made it. Put values only in content or in quoted attributes. */
export const html = (literals: TemplateStringsArray, ...values: readonly Content[]): Html =>
  new Markup(literals.map((literal, index) => literal + render(values[index])).join(''));

/** How every report begins, and so how an earlier one is told from any other file. */
export const OPENING: Html = html`<!doctype html>\n<!-- Heddle run report -->\n`;
