import { lexer, type MarkedToken, type Token } from 'marked';

// One rules file can bring in another by naming it as `@path`.

const MENTION = /(?<![^\s([])@((?:\\ |[^\s\\])+)/g;
const PUNCTUATION = '.,;:!?)]';

/** The text that is neither code nor a comment. */
function proseOf(tokens: readonly Token[]): string {
  const pieces = (tokens as MarkedToken[]).map((token) => {
    if (token.type === 'code' || token.type === 'codespan') return ' ';
    if (token.type === 'html') return token.raw.replace(/<!--[\s\S]*?(-->|$)|<[^<>]*>/g, ' ');
    // What looks like emphasis may be part of a path, as in @pkg/__init__.py.
    if (!token.raw.includes('@')) return token.raw;
    if (token.type === 'list') return proseOf(token.items);
    return 'tokens' in token && token.tokens ? ` ${proseOf(token.tokens)} ` : token.raw;
  });
  return pieces.join('');
}

/** The paths that a Markdown text names as `@path`, in order. Some may be people or packages. */
export function importsIn(markdown: string): string[] {
  // GitHub's dialect would strike out what lies between two paths that start with a tilde.
  const prose = proseOf(lexer(markdown, { gfm: false }));
  const paths = Array.from(prose.matchAll(MENTION), ([, written = '']) => {
    const [path = ''] = written.replaceAll('\\ ', ' ').split('#');
    return path.slice(0, path.split('').findLastIndex((character) => !PUNCTUATION.includes(character)) + 1);
  });
  return [...new Set(paths)].filter(Boolean);
}
