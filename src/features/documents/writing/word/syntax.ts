// Markdown with what reports add to it: footnotes, raised and lowered text, and maths.
import { Marked, type MarkedToken, type Token, type TokenizerExtension } from 'marked';

interface Extra<Type> {
  readonly type: Type;
  readonly raw: string;
  /** A footnote's label, or what is between the marks. */
  readonly text: string;
  readonly tokens?: Token[];
}

export type ReportToken = MarkedToken | Extra<'note'> | Extra<'noteMark'> | Extra<'sup'> | Extra<'sub'> | Extra<'math'>;

export const tokensOf = (tokens: readonly Token[] = []) => tokens as readonly ReportToken[];

/** The first group of `pattern` that takes part is the token's text. */
function inline(name: string, pattern: RegExp, { nests = false } = {}): TokenizerExtension {
  const atStart = new RegExp(`^(?:${pattern.source})`);
  return {
    name,
    level: 'inline',
    start: (source) => pattern.exec(source)?.index,
    tokenizer(source) {
      const [raw, ...groups] = atStart.exec(source) ?? [];
      const text = groups.find(Boolean) ?? '';
      return raw ? { type: name, raw, text, ...(nests && { tokens: this.lexer.inlineTokens(text) }) } : undefined;
    },
  };
}

const note: TokenizerExtension = {
  name: 'note',
  level: 'block',
  start: (source) => /\n\[\^[^\]\s]+\]:/.exec(source)?.index,
  tokenizer(source) {
    const [raw, text, body = ''] = /^\[\^([^\]\s]+)\]:(.*(?:\n+(?: {2}|\t).*)*)\n?/.exec(source) ?? [];
    return raw
      ? { type: 'note', raw, text, tokens: this.lexer.inline(body.trim().replace(/\s*\n\s*/g, ' ')) }
      : undefined;
  },
};

const marked = new Marked({
  extensions: [
    note,
    inline('noteMark', /\[\^([^\]\s]+)\]/),
    inline('sup', /<sup>(.{1,200}?)<\/sup>|\^\(([^()\n]{1,40})\)|(?<!\[)\^([-−+\w.]{1,12})\^/, { nests: true }),
    inline('sub', /<sub>(.{1,200}?)<\/sub>|_\(([^()\s]{1,40})\)(?!_)/, { nests: true }),
    // Two prices in one sentence are no formula, so one between single dollars must have a sign of TeX in it.
    inline('math', /\$\$[^$]{1,2000}\$\$|\\\(.{1,500}?\\\)|\$(?![\s\d])(?=[^$\n]*[\\^_=])[^$\n]{0,200}[^$\s]\$(?!\d)/),
  ],
});

export const parseReport = (markdown: string): readonly ReportToken[] => tokensOf(marked.lexer(markdown));

/** Every token, at any depth. */
export const allTokens = (tokens: readonly ReportToken[]): ReportToken[] =>
  tokens.flatMap((token) => {
    if (token.type === 'list') return [token, ...allTokens(token.items)];
    const parents = token.type === 'table' ? [...token.header, ...token.rows.flat()] : [token];
    return [token, ...parents.flatMap((parent) => ('tokens' in parent ? allTokens(tokensOf(parent.tokens)) : []))];
  });
