import { HeddleError, type Secrets } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { ANY_MARKER, MARKER, merged, withMarkers } from '../../../lib/secrets/marker.ts';
import type { WorkspaceFile } from '../tool.ts';

// A model sees a marker in place of each secret. This lets it change such a file, and leaves the secrets as they are.

/** A noncharacter. Standing for a whole marker, it keeps a match from starting or ending inside one. */
const MASK = '\uFDD0';
const MASKS = new RegExp(`${ANY_MARKER.source}|${MASK}`, ANY_MARKER.flags);

const QUOTING = new RegExp(String.raw`\\["'\x60\\]|["'\x60\r\n${MASK}]`, 'g');
/** Such a value means the same bare and in any quotes. */
const QUOTE_SAFE = /^[\w+/=.-][\w+/=.~@-]*$/;

const MAX_LABEL_LENGTH = 200;
const MAX_DEPTH = 50;
const MAX_CANDIDATES = 500;

export const toMasks = (text: string): string => text.replace(MASKS, MASK);
export const toMarkers = (text: string): string => text.replaceAll(MASK, MARKER);

/** A line that others are indented under, or a `[section]`. Its body is its own text and theirs. */
interface Block {
  readonly indent: number;
  readonly keys: readonly string[];
  body: string;
}

/** Each mask of a text, with the keys that enclose it and what its line has before it. Spacing and quotes do not count. */
function placesIn(text: string) {
  const raw = text.split(/\r\n?|\n/);
  const lines = raw.map((line) => line.replace(/[\s"'`]+|^export |,$/g, ''));
  const root: Block = { indent: -2, keys: [], body: '' };
  const open: Block[] = [];
  let [first, last] = [0, -1];
  return lines.flatMap((whole, line) => {
    if (!whole) return [];
    const written = raw[line] ?? '';
    const isComment = /^(#|;|\/\/)/.test(whole);
    const isSection = /^\[.*\]\s*([#;].*)?$/.test(written) && !whole.includes(MASK);
    // YAML lets a list's dash stand right under its key.
    const indent = isSection ? -1 : written.search(/\S/) + (/^\s*-(\s|$)/.test(written) ? 0.5 : 0);
    while (!isComment && (open.at(-1) ?? root).indent >= indent) open.pop();
    const block = open.at(-1) ?? root;
    block.body += `\n${whole}`;
    if (!isComment && open.length < MAX_DEPTH)
      open.push({ indent, keys: [...block.keys, whole.slice(0, MAX_LABEL_LENGTH)], body: whole });

    // Equal lines in a row, as those of a private key, keep their order as long as they keep their number.
    if (line > last) for (first = last = line; lines[last + 1] === whole; ) last++;
    const row = last > first ? `${line - first}/${last - first}` : '';
    return [...whole.matchAll(new RegExp(MASK, 'g'))].map(({ index }) => {
      const before = whole.slice(Math.max(0, index - MAX_LABEL_LENGTH), index);
      const above = row && !before ? lines[first - 1]?.slice(0, MAX_LABEL_LENGTH) : '';
      // A list item's first line is only one of its fields, so it does not tell the item from the others.
      const keys = block.keys.map((key) => (key.startsWith('-') ? '-' : key));
      return { line, block, before, label: [...keys, above, before, row].join('\n') };
    });
  });
}

/** For each mask of a text, the quote that its line has open there. */
function quotesIn(text: string): string[] {
  const quotes: string[] = [];
  let open = '';
  for (const [token] of text.matchAll(QUOTING)) {
    if (token === MASK) quotes.push(open);
    else if (token === open || token === '\r' || token === '\n') open = '';
    else if (token.length === 1) open ||= token;
  }
  return quotes;
}

/** A file's text as the model sees it, and the way back to the real one. */
export class Masked {
  readonly text: string;
  /** Whether it holds a secret, and not only text that reads as a marker. */
  readonly hasSecrets: boolean;
  readonly #values: { readonly at: number; readonly value: string; readonly isSecret: boolean }[] = [];
  readonly #shown: string;

  constructor(real: string, secrets: Secrets | undefined, { real: path, shown }: WorkspaceFile) {
    const hidden = secrets?.find(real, path) ?? [];
    const literal = [...real.matchAll(MASKS)].map(({ 0: text, index }) => ({ start: index, end: index + text.length }));
    const spans = merged([...hidden, ...literal]);
    let removed = 0;
    for (const { start, end } of spans) {
      const value = real.slice(start, end);
      this.#values.push({ at: start - removed, value, isSecret: toMasks(value) !== MASK });
      removed += end - start - 1;
    }
    this.text = withMarkers(real, spans, 0, real.length, MASK);
    this.hasSecrets = hidden.length > 0;
    this.#shown = shown;
  }

  /** Whether a text spells out one of the hidden values. */
  isNamedIn(text: string): boolean {
    return this.#values.some(({ value }) => text.includes(value));
  }

  /** The numbers of the values in a part. */
  valuesIn(from: number, to = this.text.length): number[] {
    const first = this.#firstAt(from);
    return Array.from({ length: this.#firstAt(to) - first }, (_, i) => first + i);
  }

  /** For each mask of what is to replace a part, the number of the part's value that belongs there. It throws if that is not certain. */
  valuesFor(fresh: string, from = 0, to = this.text.length, mayRename = false): number[] {
    if (!fresh.includes(MASK)) return [];
    const numbers = this.valuesIn(from, to);
    if (mayRename && numbers.length === 1 && fresh.indexOf(MASK) === fresh.lastIndexOf(MASK)) return numbers;

    const lead = this.text.slice(Math.max(0, from - MAX_LABEL_LENGTH), from).replaceAll(MASK, '');
    const lineStart = lead.split(/[\r\n]/).at(-1) ?? '';
    const old = placesIn(lineStart + this.text.slice(from, to)).map((place, i) => ({
      ...place,
      number: numbers[i] ?? 0,
    }));
    const byLabel = Map.groupBy(old, ({ label }) => label);
    const agree = (places: typeof old) => new Set(places.map(({ number }) => this.#values[number]?.value)).size === 1;
    const taken = new Set<number>();

    return placesIn(lineStart + fresh).map(({ line, label, block }) => {
      const alike = byLabel.get(label) ?? [];
      const refusal = () => this.#refusal(fresh.split(/\r\n?|\n/)[line] ?? '');
      if (alike.length > MAX_CANDIDATES) throw refusal();
      // Items of a list have no key, so one is known only if all its fields are as they were.
      const known = agree(alike) ? alike : alike.filter((place) => place.block.body === block.body);
      const same = known.filter((place) => place.block.keys.join() === block.keys.join());
      const place = same.find(({ number }) => !taken.has(number)) ?? same[0];
      if (!place || !agree(same)) throw refusal();
      taken.add(place.number);
      return place.number;
    });
  }

  /** The real text of a new version of the file, given the number of the value for each of its masks. */
  restore(fresh: string, numbers: readonly number[]): { text: string; dropped?: string[] } {
    const [before, after] = [quotesIn(this.text), quotesIn(fresh)];
    let next = 0;
    const text = fresh.replaceAll(MASK, () => {
      const quote = after[next];
      const number = numbers[next++] ?? -1;
      const { value = '', isSecret } = this.#values[number] ?? {};
      if (!isSecret || quote === before[number] || QUOTE_SAFE.test(value)) return value;
      const problem = `Other quotes around the hidden value of ${this.#names([number]).join()} in ${this.#shown} could change its meaning`;
      throw new HeddleError('hidden_key', `${problem}, so nothing was written. Keep its quotes as they are.`);
    });
    const kept = new Set(numbers);
    const lost = this.valuesIn(0).filter((number) => !kept.has(number) && this.#values[number]?.isSecret);
    return { text, ...(lost.length > 0 && { dropped: this.#names(lost) }) };
  }

  /** What the file calls these values, in words that the model has been shown. */
  #names(numbers: readonly number[]): string[] {
    const places = placesIn(this.text);
    const names = numbers
      .flatMap((number) => places[number] ?? [])
      .map(({ block, before, line }) => {
        const keys = [...block.keys, before].map((key) =>
          key.replaceAll(MASK, '…').replace(/^[-{[]+|[:={[\]]{1,4}$/g, ''),
        );
        return oneLine(keys.filter(Boolean).join('.'), MAX_LABEL_LENGTH) || `line ${line + 1}`;
      });
    return [...new Set(names)];
  }

  #firstAt(position: number): number {
    let [low, high] = [0, this.#values.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#values[middle]?.at ?? 0) < position) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  #refusal(line: string): HeddleError {
    const problem = `The line "${oneLine(toMarkers(line), 200)}" has the marker of a hidden secret, and it is not clear that ${this.#shown} held one there, or which, so nothing was written.`;
    const advice = this.hasSecrets
      ? 'Use edit_file or apply_patch, with one marker in the old text and the same one in the new: its value is then kept. A value cannot be copied to a second place.'
      : 'Have the code read the secret from its file or the environment, copy the file with the shell, or write a placeholder for the user to fill in.';
    return new HeddleError('hidden_key', `${problem} ${advice}`);
  }
}
