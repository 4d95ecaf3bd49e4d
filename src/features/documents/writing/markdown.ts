import { Lexer, type MarkedToken, type Token } from 'marked';

/** Without extensions, the lexer gives only its own kinds of token. */
export const known = (tokens: readonly Token[] = []) => tokens as readonly MarkedToken[];

export const parse = (markdown: string): readonly MarkedToken[] => known(Lexer.lex(markdown));

function shown(token: MarkedToken): string {
  if (token.type === 'list') return token.items.map(shown).join('\n');
  if (token.type === 'table')
    return [...token.header, ...token.rows.flat()].map(({ tokens }) => known(tokens).map(shown).join('')).join('\n');
  if ('tokens' in token && token.tokens) {
    const holdsBlocks = token.type === 'blockquote' || token.type === 'list_item';
    return known(token.tokens)
      .map(shown)
      .join(holdsBlocks ? '\n' : '');
  }
  if (token.type === 'html') return token.text.replace(/<[^<>]*>/g, ' ');
  return 'text' in token ? token.text : '\n';
}

/** What a reader sees: no list numbers, link addresses or other markup. */
export const plainText = (markdown: string): string => parse(markdown).map(shown).join('\n');

/** The same for two spellings of one heading, numbered or not. */
export const headingKey = (heading: string): string =>
  heading
    .toLowerCase()
    .replace(/^\W*\d{1,2}[.)]\s+/, '')
    .replace(/[\s*_`.:]/g, '');

/** Drops the headings at the start that only repeat one of these. */
export function withoutEcho(markdown: string, headings: readonly string[]): string {
  const keys = headings.map(headingKey);
  let rest = markdown.trim();
  for (const token of parse(rest)) {
    if (token.type !== 'space' && !(token.type === 'heading' && keys.includes(headingKey(token.text)))) break;
    rest = rest.slice(token.raw.trim().length).trimStart();
  }
  return rest;
}

/** The levels that belong to the title and the outline. */
export const topHeadings = (markdown: string) =>
  parse(markdown)
    .filter((token) => token.type === 'heading')
    .filter(({ depth }) => depth <= 2);

/** The code fence or HTML block that would swallow the next section's heading, if there is one. */
export function openBlock(markdown: string): MarkedToken | undefined {
  return parse(`${markdown}\n\n## next`).at(-1)?.type === 'heading' ? undefined : parse(markdown).at(-1);
}

/** A section that cannot disturb the outline: its top headings are lowered, and an open block is closed. */
export function contained(markdown: string): string {
  let done = '';
  let rest = markdown;
  for (const token of parse(markdown)) {
    const at = rest.indexOf(token.raw);
    if (at === -1) continue;
    const isTop = token.type === 'heading' && token.depth <= 2;
    done +=
      rest.slice(0, at) +
      (isTop ? token.raw.replace(/^.*\S/s, () => `### ${token.text.replaceAll('\n', ' ')}`) : token.raw);
    rest = rest.slice(at + token.raw.length);
  }
  const text = done + rest;
  const open = openBlock(text);
  if (!open) return text;
  if (open.type !== 'html') return `${text}\n${/`{3,}|~{3,}/.exec(open.raw)?.[0] ?? ''}`;
  const start = text.indexOf('<', text.lastIndexOf(open.raw));
  return contained(`${text.slice(0, start)}&lt;${text.slice(start + 1)}`);
}
