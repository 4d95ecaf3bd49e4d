// Keeps passwords, one-time codes and card numbers out of what is said of a page.

import type { Page } from 'playwright-core';
import { HIDDEN } from '../../../lib/typed-text.ts';
import { wakeFrames } from './elements.ts';

const SECRET_PURPOSES = ['current-password', 'new-password', 'one-time-code', 'cc-number', 'cc-csc'];

/** Selects the fields whose values are shown to nobody. */
export const SECRET_FIELDS = [
  'input[type=password i]',
  ...SECRET_PURPOSES.map((purpose) => `input[autocomplete~=${purpose} i]`),
].join(', ');

/** A shorter value is hidden only in its field, as it would be found all over a page by chance. */
const MIN_LENGTH = 6;
/** A field's line in an outline, with the lines for its placeholder and its value if it has both. */
const FIELD = /^ *- '?(?:textbox|spinbutton|searchbox|combobox)\b.*(?:\n *- \/placeholder: .*\n *- text: .*)?/gm;

/** As a value may be written in an outline, in JSON or in an address. */
const spellingsOf = (value: string) => [
  value,
  JSON.stringify(value).slice(1, -1),
  value.replaceAll("'", "''"),
  value.replace(/[ -]/g, ''),
  encodeURIComponent(value.toWellFormed()),
  new URLSearchParams({ value }).toString().slice('value='.length),
];

/** What a page's secret fields have held. It is remembered, since "show password" makes a field an ordinary one. */
export class FieldSecrets {
  readonly #values = new Set<string>();

  async learn(page: Page): Promise<void> {
    await wakeFrames(page);
    const read = (fields: { value: string }[]) => fields.map(({ value }) => value);
    // A frame may go away while it is read.
    const found = await Promise.allSettled(
      page.frames().map((frame) => frame.locator(SECRET_FIELDS).evaluateAll(read)),
    );
    for (const value of found.flatMap((each) => (each.status === 'fulfilled' ? each.value : []))) this.add(value);
  }

  add(value: string): void {
    if (value.trim())
      this.#values.add(value).add(
        value
          .replace(/[\u200b\u00ad]/g, '')
          .trim()
          .replace(/\s+/g, ' '),
      );
  }

  hide(text: string): string {
    const spellings = [...this.#values].flatMap(spellingsOf).filter(({ length }) => length >= MIN_LENGTH);
    return spellings.sort((a, b) => b.length - a.length).reduce((all, each) => all.replaceAll(each, HIDDEN), text);
  }

  hideInOutline(tree: string): string {
    const endings = [...this.#values].flatMap((value) => [`: ${value}`, `: ${JSON.stringify(value)}`]);
    const masked = tree.replace(FIELD, (line) => {
      const ending = endings.find((each) => line.endsWith(each));
      return ending ? `${line.slice(0, -ending.length)}: ${HIDDEN}` : line;
    });
    return this.hide(masked);
  }
}
