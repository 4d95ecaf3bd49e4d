import { type Language, languageOf } from './languages.ts';
import { type Edit, edited, lastOf, lineEndOf, skip, type Token, tokenize } from './tokens.ts';

interface Item {
  /** The names of the enclosing items and its own, which match it with its other version. */
  readonly key: string;
  readonly parent: string;
  readonly isTest: boolean;
  readonly start: number;
  readonly end: number;
  readonly docs: readonly Token[];
}

const NAME = /\b(?:fn|mod|struct|enum|trait|union|type|static|macro_rules !|const(?! (?:fn|unsafe|async))) \S+/;

function joined(first: Token, last: Token, separator: string): string {
  const texts: string[] = [];
  for (let token: Token | undefined = first; token && token.start <= last.start; token = token.next)
    texts.push(token.text);
  return texts.join(separator);
}

function itemsOf(text: string, language: Language, marker: RegExp): Item[] {
  const docsBefore = new Map<Token, Token[]>();
  const tokens = tokenize(text, language);
  let pending: Token[] = [];
  for (const token of tokens) {
    if (token.kind !== 'comment') {
      if (pending.length > 0) docsBefore.set(token, pending);
      pending = [];
    } else if (/^\/\/\/(?!\/)/.test(token.text)) pending.push(token);
  }
  const items: Item[] = [];
  const counts = new Map<string, number>();
  const bodies = [{ first: tokens.find(({ kind }) => kind !== 'comment'), parent: '' }];
  for (const { first, parent } of bodies) {
    for (let token = first; token && token.text !== '}'; ) {
      if (token.text === '#' && token.next?.text === '!' && token.next.next) {
        token = skip(token.next.next);
        continue;
      }
      const docs = docsBefore.get(token) ?? [];
      const start = (docs[0] ?? token).start;
      let isTest = false;
      while (token.text === '#' && token.next?.partner?.next) {
        isTest ||= marker.test(joined(token, token.next.partner, ''));
        token = token.next.partner.next;
      }
      let stop: Token = token;
      for (let next = skip(stop); next && next.text !== '}' && !/^[;{]$/.test(stop.text); next = skip(stop))
        stop = next;
      const closing = lastOf(stop);
      const last: Token = closing.next?.text === ';' ? closing.next : closing;
      const header = joined(token, stop, ' ');
      const isImpl = /^(?:unsafe )?impl /.test(header);
      const name = `${parent}/${isTest ? 'test ' : ''}${isImpl ? header : (NAME.exec(header)?.[0] ?? header)}`;
      counts.set(name, (counts.get(name) ?? 0) + 1);
      const key = `${name}#${counts.get(name)}`;
      items.push({ key, parent, isTest, start, end: last.end, docs });
      if (!isTest && stop.text === '{' && stop.partner && (isImpl || /\b(?:mod|trait) /.test(header))) {
        bodies.push({ first: stop.next, parent: key });
      }
      token = last.next;
    }
  }
  return items;
}

/** The text `source` with the inline tests of `tests`, which is another version of the same file. */
export function withTestsOf(path: string, source: string, tests: string): string {
  const language = languageOf(path, source, tests);
  const marker = language?.inlineTest;
  if (!language || !marker) return source;
  const byKey = (text: string) => new Map(itemsOf(text, language, marker).map((item) => [item.key, item]));
  const [ours, theirs] = [byKey(source), byKey(tests)];
  const eol = lineEndOf(source || tests);
  const edits: Edit[] = [];
  for (const item of ours.values()) {
    const other = theirs.get(item.key);
    if (item.isTest) edits.push({ ...item, text: other ? tests.slice(other.start, other.end) : '' });
    else if (other) edits.push(...docTestEdits(item, other, tests, eol));
  }
  for (const item of theirs.values()) {
    if (!item.isTest || ours.has(item.key)) continue;
    const parent = ours.get(item.parent);
    // Tests inside a module that `source` lacks have no place in it.
    if (item.parent && (!parent || source[parent.end - 1] !== '}')) continue;
    const at = parent ? parent.end - 1 : source.length;
    edits.push({ start: at, end: at, text: eol + tests.slice(item.start, item.end) + eol });
  }
  return edited(source, edits);
}

function docTestEdits(item: Item, other: Item, tests: string, eol: string): Edit[] {
  const [ours, theirs] = [item, other].map(({ docs }) => docs.map(({ text }) => text).join(eol));
  if (ours === theirs || !/```|~~~/.test(`${ours}${theirs}`)) return [];
  const text = tests.slice(other.start, other.docs.at(-1)?.end ?? other.start);
  const end = item.docs.at(-1)?.end;
  return [{ start: item.start, end: end ?? item.start, text: end ? text : text + eol }];
}

/** Blanks a file's inline tests. Every other character keeps its offset and its line. */
export function withoutTests(path: string, text: string): string {
  const language = languageOf(path, text);
  if (!language?.inlineTest) return text;
  const tests = itemsOf(text, language, language.inlineTest).filter(({ isTest }) => isTest);
  return edited(
    text,
    tests.map(({ start, end }) => ({ start, end, text: text.slice(start, end).replace(/[^\r\n]/g, ' ') })),
  );
}
