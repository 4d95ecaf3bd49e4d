import { unescape as decodeAddress } from 'node:querystring';
import { assignedSecrets, secretsInOutput, unfinishedAssignment } from './command-output.ts';
import { type Found, isSecretFile, secretsInFile } from './files.ts';
import { findKnownFormats, MAX_CONTEXT, unfinishedKnownFormat } from './known-formats.ts';
import { merged, type Span, withMarkers } from './marker.ts';
import { isDistinctive, isLongEnough, looksRandom, looksWritten } from './values.ts';

/** Less of a secret's start than this gives nothing away, and is as likely the start of a word. */
const MIN_REVEALING_LENGTH = 6;

/** A value as programs print it: as it is, in JSON, and in an address. */
const formsOf = (value: string) => [
  value,
  JSON.stringify(value).slice(1, -1),
  encodeURIComponent(value.toWellFormed()),
];

/** What a program may make of a value: it reads its escapes, decodes it, or takes it apart. */
const variantsOf = (value: string) => [
  ...[value.replace(/\\(.)/g, '$1'), value.replaceAll('$$', '$'), decodeAddress(value)].filter(isDistinctive),
  ...value
    .split(/[\s,;:|"'{}]+|^-|=(?=[^=])/)
    .flatMap((part) => [part, part.replace(/==?$/, '')])
    .filter((part) => looksRandom(part, 12) && /[^_./-]{10}/.test(part)),
];

/** What programs put between a name and its value. */
const SEPARATOR = /\\?["']?\]?[ \t]{0,40}(?:=>|[:=])[ \t]{0,40}(?:\\?["'`])?/y;
/** An escape, a colour or mysql's -p ends in a letter or digit, and is no part of the word after it. */
const WORD_BEFORE = /(?<!\\|%[\dA-F]|\d(?=m)|\s-(?=p))\w$/;

const startsInWord = (text: string, at: number) =>
  /\w/.test(text[at] ?? '') && WORD_BEFORE.test(text.slice(Math.max(0, at - 3), at));

function* occurrences(text: string, part: string): Generator<number> {
  for (let at = text.indexOf(part); at !== -1; at = text.indexOf(part, at + part.length)) yield at;
}

/** A value with `change` made to every string in it. What has no string to change is not copied. */
function mapStrings<T>(value: T, change: (text: string) => string): T {
  if (typeof value === 'string') return change(value) as T;
  if (typeof value !== 'object' || value === null || ArrayBuffer.isView(value)) return value;
  const entries = Object.entries(value);
  const changed = entries.map(([key, part]) => [key, mapStrings(part, change)] as const);
  if (changed.every(([, part], i) => Object.is(part, entries[i]?.[1]))) return value;
  return (Array.isArray(value) ? changed.map(([, part]) => part) : Object.fromEntries(changed)) as T;
}

/** Puts a marker in place of the secrets that it has been told of, and of those that are known by their form. */
export class Redactor {
  /** Heddle's own, which nobody can allow. */
  readonly #keys = new Set<string>();
  /** Each text to look for, with the length of its start that is only the secret's context. */
  readonly #known = new Map<string, number>();
  /** Those of them that count only as whole words. */
  readonly #words = new Set<string>();
  /** The values that are hidden only after a name, by that name. */
  readonly #named = new Map<string, Set<string>>();
  readonly #allowed = new Set<string>();
  readonly #defaults = new Set<string>();

  constructor(keys: Iterable<string> = []) {
    for (const key of keys) this.addKey(key);
  }

  /** For one of Heddle's own credentials. */
  addKey(key: string): void {
    if (!isLongEnough(key)) return;
    this.#keys.add(key);
    for (const form of formsOf(key)) this.#known.set(form, 0);
  }

  learn({ value, after, name }: Omit<Found, keyof Span>): void {
    if (this.#defaults.has(value)) return;
    for (const reading of after ? [] : new Set([value, ...variantsOf(value)]))
      for (const form of formsOf(reading)) {
        this.#known.set(form, 0);
        if (looksWritten(reading)) this.#words.add(form);
      }
    if (name) this.#named.set(name, (this.#named.get(name) ?? new Set<string>()).add(value));
    for (const lead of after ?? []) if (lead.trim()) this.#known.set(lead + value, lead.length);
  }

  /** Leaves a value readable, whatever its form, unless it is also learnt as a secret. */
  allow(value: string): void {
    this.#allowed.add(value);
  }

  /** Notes a value that an example file holds. Unless it has been learnt already, it is hidden only in secret files. */
  addDefault(value: string): void {
    this.#defaults.add(value);
    this.allow(value);
  }

  /** Whether a person has let the model see this file's secrets. */
  protected isAllowed(_path: string): boolean {
    return false;
  }

  /** Where the secrets are, in order. `path` is that of the file whose whole text this is. */
  find(text: string, path?: string): Span[] {
    const isOwn = path !== undefined && isSecretFile(path) && !this.isAllowed(path);
    const inFiles = [
      ...(isOwn ? secretsInFile(path, text) : []),
      ...secretsInOutput(text).filter((found) => !this.isAllowed(found.path)),
    ];
    for (const found of inFiles) this.learn(found);
    const shaped =
      path !== undefined && this.isAllowed(path) ? [] : [...findKnownFormats(text), ...assignedSecrets(text)];
    const spans = shaped.filter(({ start, end }) => !this.#allowed.has(text.slice(start, end)));
    for (const [part, lead] of this.#known) {
      if (part.length > text.length) continue;
      const isWord = lead > 0 || (this.#words.has(part) && !this.#keys.has(part));
      for (const at of occurrences(text, part)) {
        const end = at + part.length;
        const goesOn = lead > 0 ? /[\w-]/.test(text[end] ?? '') : /^\w\w/.test(text.slice(end - 1, end + 1));
        if (!isWord || !(goesOn || startsInWord(text, at))) spans.push({ start: at + lead, end });
      }
    }
    for (const [start, value] of this.#afterNames(text)) {
      const end = start + value.length;
      if (text.startsWith(value, start) && !/[\w(-]/.test(text[end] ?? '')) spans.push({ start, end });
    }
    return merged([...spans, ...inFiles]);
  }

  /** Each place where a name's value would start, with that value. */
  *#afterNames(text: string): Generator<readonly [number, string]> {
    for (const [name, values] of this.#named)
      for (const at of occurrences(text, name)) {
        SEPARATOR.lastIndex = at + name.length;
        if (startsInWord(text, at) || !SEPARATOR.test(text)) continue;
        const start = SEPARATOR.lastIndex;
        for (const value of values) yield [start, value];
      }
  }

  /** The text with a marker for each secret. Its lines keep their numbers. */
  hide(text: string, path?: string): string {
    const spans = this.find(text, path);
    return spans.length > 0 ? withMarkers(text, spans) : text;
  }

  hideAll<T>(value: T): T {
    return mapStrings(value, (text) => this.hide(text));
  }

  /** Hides Heddle's own keys alone, in what must otherwise stay exact. */
  hideKeys<T>(value: T): T {
    return mapStrings(value, (text) => {
      const spans = [...this.#keys].flatMap((key) =>
        Array.from(occurrences(text, key), (start) => ({ start, end: start + key.length })),
      );
      return spans.length > 0 ? withMarkers(text, merged(spans)) : text;
    });
  }

  /** A slice of a text, in which a secret is hidden even if the slice cuts it. `isOpen` says that the text may go on. */
  slice(text: string, from: number, to: number, isOpen = false): string {
    const offset = Math.max(0, from - MAX_CONTEXT);
    const near = text.slice(offset, to + MAX_CONTEXT);
    const length = isOpen ? this.unfinished(near) : 0;
    const open = length >= MIN_REVEALING_LENGTH ? [{ start: near.length - length, end: near.length }] : [];
    return withMarkers(near, merged([...this.find(near), ...open]), from - offset, Math.min(to - offset, near.length));
  }

  /** How many characters at the end of a text may be the start of a secret. */
  unfinished(text: string): number {
    let longest = Math.max(unfinishedKnownFormat(text), unfinishedAssignment(text));
    for (const [start, value] of this.#afterNames(text))
      if (text.length - start < value.length && value.startsWith(text.slice(start)))
        longest = Math.max(longest, text.length - start);
    for (const [part, lead] of this.#known) {
      const first = part[0] ?? '';
      let at = text.indexOf(first, Math.max(0, text.length - part.length + 1));
      while (at !== -1 && !part.startsWith(text.slice(at))) at = text.indexOf(first, at + 1);
      if (at !== -1) longest = Math.max(longest, text.length - at - lead);
    }
    return longest;
  }
}

/** Hides the secrets in a text that comes in pieces. It holds back only what may be the start of one. */
export class RedactedStream {
  readonly #redactor: Redactor;
  #text = '';
  /** How much of the text has been given out, and is kept as context. */
  #given = 0;

  constructor(redactor: Redactor) {
    this.#redactor = redactor;
  }

  push(piece: string): string {
    this.#text += piece;
    return this.#give(this.#text.length - this.#redactor.unfinished(this.#text), false);
  }

  flush(): string {
    return this.#give(this.#text.length, true);
  }

  #give(to: number, isOpen: boolean): string {
    if (to <= this.#given) return '';
    const shown = this.#redactor.slice(this.#text, this.#given, to, isOpen);
    const dropped = Math.max(0, to - MAX_CONTEXT);
    this.#text = this.#text.slice(dropped);
    this.#given = to - dropped;
    return shown;
  }
}
