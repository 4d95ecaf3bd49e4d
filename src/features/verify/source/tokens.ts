import type { Language } from './languages.ts';

export interface Token {
  /** A `literal` is opaque: a template, a regular expression or a JSX element. */
  kind: 'comment' | 'string' | 'literal' | 'number' | 'word' | 'symbol';
  readonly text: string;
  readonly start: number;
  readonly end: number;
  readonly line: number;
  readonly endLine: number;
  /** The neighbours, comments aside. */
  previous?: Token;
  next?: Token;
  /** The bracket that is open around this token. */
  parent?: Token;
  /** For a bracket, the other one of its pair. */
  partner?: Token;
}

const SPACE = /\s*/y;
const NUMBER = /\d\w*(?:\.\d\w*)*(?:(?<=e)[-+]\d+)?/y;
const WORD = /[\p{L}_$][\p{L}\p{N}_$]*/uy;
const SYMBOL =
  /[=!]==?|<=>|\.\.[.=]?|(?:<<|>>|&&|\|\||\?\?|\*\*|\/\/)=?|[-+*/%&|^<>:]=|[-=]>|<-|\+\+|--|::|\?\.|[\s\S]/y;
const REGEX = /\/(?:[^/\\[\n]|\\.|\[(?:[^\]\\\n]|\\.){0,300}\]){1,500}\/[a-z]*/y;
const BEFORE_VALUE = /^(?:return|typeof|case|when|default|yield|await|[^\w)\]}'"`<]*[(,=:[!&|?{;>~])$/;
const MAX_NESTING = 50;

function match(pattern: RegExp, text: string, at: number): number | undefined {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : undefined;
}

function endOfNestedComment(text: string, at: number): number {
  const marks = /\/\*|\*\//g;
  marks.lastIndex = at;
  let depth = 0;
  for (let mark = marks.exec(text); mark; mark = marks.exec(text)) {
    depth += mark[0] === '/*' ? 1 : -1;
    if (depth === 0) return marks.lastIndex;
  }
  return text.length;
}

class Scanner {
  readonly #text: string;
  readonly #language: Language;
  #nesting = 0;
  /** Generics can look like JSX. One element that never closes ends the search, which keeps the work linear. */
  #jsx: boolean;

  constructor(text: string, language: Language) {
    this.#text = text;
    this.#language = language;
    this.#jsx = /<\/|\/>/.test(text);
  }

  /** The kind and the end of the token that starts here. */
  read(at: number, previous: string): [Token['kind'], number] {
    const text = this.#text;
    const { extras, comment, string } = this.#language;
    if (extras?.includes('nested-comments') && text.startsWith('/*', at))
      return ['comment', endOfNestedComment(text, at)];
    let end = match(comment, text, at);
    if (end) return ['comment', end];
    end = match(string, text, at);
    if (end) return ['string', end];
    if (text[at] === '`' && extras?.includes('templates')) end = this.#template(at);
    if (text[at] === '/' && extras?.includes('regex') && BEFORE_VALUE.test(previous)) end = match(REGEX, text, at);
    if (text[at] === '<' && extras?.includes('jsx') && BEFORE_VALUE.test(previous)) end = this.#element(at);
    if (end) return ['literal', end];
    end = match(NUMBER, text, at);
    if (end) return ['number', end];
    end = match(WORD, text, at);
    return end ? ['word', end] : ['symbol', match(SYMBOL, text, at) ?? at + 1];
  }

  #braces(start: number): number {
    if (this.#nesting > MAX_NESTING) return this.#text.length;
    this.#nesting++;
    let [at, depth, previous] = [start, 0, ''];
    do {
      at = match(SPACE, this.#text, at) ?? at;
      const [kind, end] = this.read(at, previous);
      if (kind !== 'comment') previous = this.#text.slice(at, end);
      if (this.#text[at] === '{') depth++;
      if (this.#text[at] === '}') depth--;
      at = end;
    } while (depth > 0 && at < this.#text.length);
    this.#nesting--;
    return at;
  }

  #template(start: number): number {
    const text = this.#text;
    let at = start + 1;
    while (at < text.length && text[at] !== '`') {
      at = text.startsWith('${', at) ? this.#braces(at + 1) : at + (text[at] === '\\' ? 2 : 1);
    }
    return Math.min(at + 1, text.length);
  }

  #element(start: number): number | undefined {
    const text = this.#text;
    if (!this.#jsx || !match(/<(?:>|[A-Za-z][\w.:-]*(?:\s(?!extends)|\/|>(?!\()))/y, text, start)) return undefined;
    let depth = 0;
    let tag: 'opening' | 'closing' | undefined;
    for (let at = start; at < text.length; at++) {
      const char = text[at];
      if (char === '{') at = this.#braces(at) - 1;
      else if (tag) {
        if (char !== '>') at = (match(/"[^"]*"|'[^']*'/y, text, at) ?? at + 1) - 1;
        else {
          if (text[at - 1] !== '/' || tag === 'closing') depth += tag === 'opening' ? 1 : -1;
          if (depth === 0) return at + 1;
          tag = undefined;
        }
      } else if (char === '<') tag = text[at + 1] === '/' ? 'closing' : 'opening';
    }
    this.#jsx = false;
    return undefined;
  }
}

/** Splits any text, valid or not, into tokens. A docstring is a comment. */
export function tokenize(text: string, language: Language): Token[] {
  const scanner = new Scanner(text, language);
  const tokens: Token[] = [];
  let [at, line] = [0, 1];
  let previous: Token | undefined;
  let parent: Token | undefined;
  const advance = (end: number) => {
    for (; at < end; at++) if (text[at] === '\n') line++;
  };
  for (;;) {
    advance(match(SPACE, text, at) ?? at);
    if (at >= text.length) return tokens;
    const [kind, end] = scanner.read(at, previous?.text ?? '');
    const place = { start: at, end, line, text: text.slice(at, end) };
    advance(end);
    const token: Token = { kind, ...place, endLine: line, parent };
    tokens.push(token);
    if (kind === 'string' && language.extras?.includes('docstrings') && isDocstring(text, token, previous))
      token.kind = 'comment';
    if (token.kind === 'comment') continue;
    token.previous = previous;
    if (previous) previous.next = token;
    previous = token;
    if (/^[([{]$/.test(token.text)) parent = token;
    else if (parent && /^(?:\(\)|\[\]|\{\})$/.test(parent.text + token.text)) {
      [token.partner, parent.partner] = [parent, token];
      parent = token.parent = parent.parent;
    }
  }
}

function isDocstring(text: string, token: Token, previous: Token | undefined): boolean {
  if (token.parent || !/^[rRuU]?["']/.test(token.text)) return false;
  if (previous && (previous.endLine === token.line || previous.text === '\\')) return false;
  return match(/[ \t]*(?:[#\r\n]|$)/y, text, token.end) !== undefined;
}

export const codeOf = (text: string, language: Language): Token[] =>
  tokenize(text, language).filter(({ kind }) => kind !== 'comment');

/** The token after this one, or after the group that it opens. */
export const skip = (token: Token): Token | undefined => lastOf(token).next;

export const lastOf = (token: Token): Token =>
  token.partner && token.partner.start > token.start ? token.partner : token;

/** What stands on a token's line before it. */
export const marginOf = (text: string, { start }: Token): string =>
  start === 0 ? '' : text.slice(text.lastIndexOf('\n', start - 1) + 1, start);

export interface Edit {
  readonly start: number;
  readonly end: number;
  readonly text: string;
}

/** Applies edits that do not overlap. */
export function edited(text: string, edits: readonly Edit[]): string {
  let [result, at] = ['', 0];
  for (const edit of edits.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
    result += text.slice(at, edit.start) + edit.text;
    at = edit.end;
  }
  return result + text.slice(at);
}

export const lineEndOf = (text: string): string => (text.includes('\r\n') ? '\r\n' : '\n');
