import type { Language } from './languages.ts';
import { marginOf, type Token } from './tokens.ts';

export interface Statement {
  readonly first: Token;
  /** Its own tokens, without those of the statements in its blocks. */
  readonly tokens: Token[];
  /** The statement whose block holds this one. */
  readonly outer?: Statement;
  /** What holds it: the file, a class or the like, or a block that runs. */
  readonly place: 'top' | 'members' | 'code';
  /** The start of the function that holds it. */
  readonly scope?: Token;
  /** An import, a type or a signature. */
  inert: boolean;
}

type Block = Pick<Statement, 'outer' | 'place' | 'scope'> & { current?: Statement };

const MAX_HEAD_TOKENS = 60;
const CONTROL =
  /^(?:(?:' )?\w+ : )?(?:if|else|for|foreach|while|do|loop|try|switch|select|case|default|unsafe|using|lock|synchronized|\{)(?: |$)/;
const CONTAINER =
  /^(?:@ \w+ (?:\( [^)]*\) )?|\[ [^\]]*\] |template < [^>]*> |pub \( \w+ \) |\w+ )*?(?:class|interface|enum|struct|record|trait|impl|mod|namespace|object|extern "C") (?![.(=,)])/;
const FUNCTION =
  /^(?:(?:export|default|async|pub|const|unsafe|private) )*(?:function|fn|fun) |^(?:export )?(?:const|let) \w+ = (?:async )?(?:\(.*=>|function .*) \{$/;
const BEFORE_DATA =
  /^(?:return|const|let|var|default|of|in|as|readonly|keyof|satisfies|extends|yield|await|typeof|throw|new)$/;

export const textOf = (tokens: readonly Token[]): string =>
  tokens
    .slice(0, MAX_HEAD_TOKENS)
    .map(({ text }) => text)
    .join(' ');

/** The statement of each token. This follows how code is usually laid out, and is no full parser. */
export function statementsOf(text: string, tokens: readonly Token[], language: Language): Map<Token, Statement> {
  const owners = language.blocks === 'braces' ? byBraces(tokens, language) : byIndentation(text, tokens, language);
  for (const statement of new Set(owners.values())) {
    const head = textOf(statement.tokens);
    statement.inert ||= language.declaration.test(head);
    // In a class, only a field's value or a body written as an expression runs.
    if (statement.place !== 'code' && !language.script && !CONTROL.test(head))
      statement.inert ||= statement.place === 'members' && !/ =>? /.test(head);
  }
  return owners;
}

const begin = (first: Token, { outer, place, scope }: Block): Statement => ({
  first,
  tokens: [],
  outer,
  place,
  scope,
  inert: false,
});

function byBraces(tokens: readonly Token[], language: Language): Map<Token, Statement> {
  const owners = new Map<Token, Statement>();
  const blocks = new Map<Token | undefined, Block>([[undefined, { place: 'top' }]]);
  for (const token of tokens) {
    const opener = /^[)\]}]$/.test(token.text) ? token.partner : undefined;
    const block = opener ? undefined : blocks.get(token.parent);
    if (block && (!block.current || startsStatement(token, block.current, language)))
      block.current = begin(token, block);
    const statement = block?.current ?? owners.get(opener ?? token.parent ?? token);
    if (!statement) continue;
    owners.set(token, statement);
    statement.tokens.push(token);
    if (token.text !== '{') continue;
    const head = textOf(statement.tokens);
    if (language.declaration.test(head)) continue;
    if (block && CONTAINER.test(head) && !head.includes(' = ') && !/^struct .*\) \{$|\bfn /.test(head)) {
      statement.inert = true;
      blocks.set(token, { outer: statement, place: 'members' });
    } else if (opensCode(token, language)) {
      const isControl = block !== undefined && (CONTROL.test(head) || / = (?:if|unsafe|\{)/.test(head));
      const isDefinition = FUNCTION.test(head) || (statement.place !== 'code' && !isControl && !head.includes(' = '));
      if (block && isDefinition) statement.inert = true;
      const isArm = token.previous?.text === '=>' && language.semicolons;
      blocks.set(token, { outer: statement, place: 'code', scope: isControl || isArm ? statement.scope : token });
    }
  }
  return owners;
}

function startsStatement(token: Token, current: Statement, language: Language): boolean {
  const { previous } = token;
  if (!previous || /^(?:else|catch|finally)$/.test(token.text)) return false;
  const keyword = current.first.text;
  if (keyword === 'do' && token.text === 'while') return false;
  const onNewLine = previous.endLine < token.line;
  // Go's `if` and `for` have semicolons outside any brackets.
  if (previous.text === ';') return onNewLine || !/^(?:if|for|switch)$/.test(keyword);
  if (previous.text === ':') return /^(?:case|default|public|private|protected)$/.test(keyword);
  if (!onNewLine || (token.kind === 'symbol' && !/^[*#@([]$/.test(token.text))) return false;
  if (language.semicolons)
    return previous.text === '}' || (keyword === '#' && previous.text === ']' && current.place !== 'code');
  if (previous.text === ')' && /^(?:if|for|while)$/.test(previous.partner?.previous?.text ?? '')) return false;
  if (/^(?:else|extends|implements|as)$/.test(previous.text) || /^(?:extends|implements|as)$/.test(token.text))
    return false;
  return previous.kind !== 'symbol' || /^(?:[)\]}]|\+\+|--)$/.test(previous.text);
}

/** Whether a brace opens statements, as opposed to data, a pattern or the arms of a match. */
function opensCode(brace: Token, language: Language): boolean {
  const { previous, partner } = brace;
  if (!previous) return true;
  if (/^(?:=>?|\||in)$/.test(partner?.next?.text ?? '')) return false;
  const header: string[] = [];
  for (let token: Token | undefined = previous; token && token !== brace.parent && header.length < MAX_HEAD_TOKENS; ) {
    if (/^[;}]$/.test(token.text) || (token.text === '=>' && token !== previous)) break;
    header.push(token.text);
    token = (token.partner ?? token).previous;
  }
  const keyword = header.find((text) => /^(?:match|when|if|else|while|for|fn|new)$/.test(text));
  if (keyword === 'new' && language.semicolons) return false;
  if (
    keyword === 'when' ||
    (keyword === 'match' && language.semicolons) ||
    (previous.text === 'switch' && language.semicolons)
  )
    return false;
  // A lambda's parameters may stand inside its braces, and a property's accessors are no statements.
  for (let token = brace.next; token?.line === brace.line && token.start - brace.start < 80; token = token.next) {
    if (token.text === '->' && !language.semicolons) return false;
  }
  if (/^[gs]et [;{=]/.test(`${brace.next?.text} ${brace.next?.next?.text}`) && language.semicolons) return false;
  if (previous.text === ')' || previous.text === '=>') return true;
  // Go writes a composite literal with no space before its brace.
  if (previous.end === brace.start) return /^(?:else|try|do|finally)$/.test(previous.text);
  if (language.inlineTest) return previous.text !== '!' && (keyword !== undefined || !/^[A-Z>]/.test(previous.text));
  if (previous.kind === 'symbol') return /^(?:>+|[\]};]|->|\+\+|--)$/.test(previous.text) || header.includes('case');
  return !BEFORE_DATA.test(previous.text);
}

function byIndentation(text: string, tokens: readonly Token[], language: Language): Map<Token, Statement> {
  const owners = new Map<Token, Statement>();
  const open: { width: number; statement: Statement }[] = [];
  let current: Statement | undefined;
  for (const token of tokens) {
    const { previous, parent } = token;
    const byKeywords = language.blocks === 'keywords';
    const inGroup =
      (parent && !(language.spacesMatter && parent.text === '{')) ||
      /^[)\]]$/.test(token.text) ||
      (token.text === '}' && !language.spacesMatter);
    const continues =
      previous?.text === '\\' ||
      (byKeywords &&
        (/^(?:[,.+=]|&&|\|\|)$/.test(previous?.text ?? '') ||
          token.text === '.' ||
          (language.spacesMatter && previous?.text === '|')));
    if (!current || (previous && previous.endLine < token.line && !inGroup && !continues)) {
      const width = marginOf(text, token).length;
      while (width <= (open.at(-1)?.width ?? -1)) open.pop();
      const outer = open.at(-1)?.statement;
      const head = textOf(outer?.tokens ?? []);
      if (!outer) current = begin(token, { place: 'top' });
      else if (/^(?:class|module) /.test(head)) current = begin(token, { outer, place: 'members' });
      else current = begin(token, { outer, place: 'code', scope: outer.inert ? outer.first : outer.scope });
      const start = [token, token.next, token.next?.next, token.next?.next?.next].map((each) => each?.text).join(' ');
      current.inert =
        /^(?:async def|def|class|module|function) \w/.test(start) ||
        (language.spacesMatter === true && /^\w+ \( \)/.test(start));
      open.push({ width, statement: current });
    }
    owners.set(token, current);
    current.tokens.push(token);
  }
  return owners;
}
