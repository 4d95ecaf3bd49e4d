import type { Language } from './languages.ts';
import { type Statement, textOf } from './statements.ts';
import { type Edit, lastOf, skip, type Token } from './tokens.ts';

/** A small change of behaviour. One with a lower rank tells more about the tests. */
export interface Mutation extends Edit {
  readonly rank: number;
  readonly lastLine: number;
}

const RANK = { condition: 0, comparison: 1, operator: 2, boolean: 3, number: 4, call: 5, string: 6, wording: 7 };
export const WORDING = RANK.wording;

const pairs = (text: string) => new Map(text.split(', ').map((pair) => pair.split(' ') as [string, string]));
// Each comparison becomes its opposite, since a moved boundary often means the same.
const COMPARISONS = pairs(
  '== !=, != ==, === !==, !== ===, < >=, > <=, <= >, >= <, -eq -ne, -ne -eq, -lt -ge, -gt -le, -le -gt, -ge -lt, -z -n',
);
const OPERATORS = pairs('&& ||, || &&, and or, or and, + -, - +, * /, / *, % *, // *, += -=, -= +=, *= /=');
const BOOLEANS = pairs('true false, false true, True False, False True');
const MESSAGE =
  /\b(?:console|log|logger|logging|warnings|raise|throw|panic|expect|assert|debug_assert|debug|warn|trace|bail|anyhow|eprintln|errors|\w*Errorf?|\w*Exception)\b/;
const SIZE_HINT = /^(?:make|with_capacity|reserve|Grow|sleep|Sleep|setTimeout)$/;
const TYPE_OR_IMPORT = /^(?:import|require|cfg|Literal|cast|include_str|include_bytes|env)$/;

const isValue = (token?: Token) =>
  token !== undefined &&
  (token.kind === 'symbol'
    ? /^[)\]?]$/.test(token.text)
    : !/^(?:return|move|in|yield|case|else|and|or|not|if|mut|const|range)$/.test(token.text));
const isSpaced = ({ previous, next, start, end }: Token) => previous?.end !== start && next?.start !== end;
const isText = (token?: Token) => token?.kind === 'string' || token?.kind === 'literal';

/** The changes that can be made at one token of a statement. */
export function mutationAt(token: Token, statement: Statement, text: string, language: Language): Mutation | undefined {
  const { previous, next, parent } = token;
  const replace = (rank: number, replacement: string, first = token, last = first): Mutation => ({
    rank,
    text: replacement,
    start: first.start,
    end: last.end,
    lastLine: last.endLine,
  });
  const head = textOf(statement.tokens);
  const condition = conditionAfter(token, statement, language);
  if (condition && language.not) {
    const [first, last] = condition;
    return replace(RANK.condition, language.not.join(text.slice(first.start, last.end)), first, last);
  }
  if (language.spacesMatter) {
    const flag = previous?.text === '-' && parent?.text === '[' ? COMPARISONS.get(`-${token.text}`) : undefined;
    if (flag) return replace(RANK.comparison, flag, previous, token);
    if (parent?.text === '[' && /^!?=$/.test(token.text))
      return replace(RANK.comparison, token.text === '=' ? '!=' : '=');
    if (token.kind === 'symbol' && !/^(?:&&|\|\||==)$/.test(token.text)) return undefined;
    if (/^[<>&]/.test(next?.text ?? '') || previous?.text === '&') return undefined;
  }
  if (isInType(token, language) || isInPattern(token, language) || drivesLoop(token, statement)) return undefined;
  const comparison = COMPARISONS.get(token.text);
  if (comparison && isValue(previous) && (token.text.length > 1 || isSpaced(token)))
    return replace(RANK.comparison, comparison);
  const operator = OPERATORS.get(token.text);
  if (operator && isValue(previous) && isSpaced(token)) {
    const joinsText =
      /^[+%*]/.test(token.text) &&
      (isText(previous) || isText(next) || (token.text !== '*' && statement.tokens.slice(0, 60).some(isText)));
    return joinsText ? undefined : replace(RANK.operator, operator);
  }
  const boolean = BOOLEANS.get(token.text);
  if (boolean && previous?.text !== '.') return replace(RANK.boolean, boolean);
  if (token.kind === 'number' && /^\d{1,9}(?:\.\d+)?$/.test(token.text) && !/^0\d/.test(token.text)) {
    const isSize =
      previous?.text === ';' ||
      (parent?.text === '[' &&
        parent.partner?.next?.start === parent.partner?.end &&
        parent.partner?.next?.kind === 'word');
    if (previous?.text === '.' || isSize || SIZE_HINT.test(parent?.previous?.text ?? '')) return undefined;
    return replace(
      RANK.number,
      token.text.replace(/^\d+/, (digits) => String(Number(digits) + (/^(?:127|255|65535)$/.test(digits) ? -1 : 1))),
    );
  }
  if (isText(token) && /^[fr]?(?:"|`|'(?!\\?.'$))/.test(token.text) && !token.text.startsWith("'\\")) {
    if (next?.text === ':' && /^[{,]$/.test(previous?.text ?? '')) return undefined;
    // A compiler that knows the allowed values of a string refuses any other.
    if (previous?.text === 'case' || /^[!=]==$/.test(previous?.text ?? '')) return undefined;
    const changed = token.text.replace(/^[fr]?(?:"""\r?\n?|'''|.)/, '$&XX');
    return replace(MESSAGE.test(head) ? RANK.wording : RANK.string, changed);
  }
  const last = statement.tokens.at(-1);
  if (token === statement.first && last && statement.place === 'code' && isCall(statement, language)) {
    const nothing = language.blocks === 'indentation' ? 'pass' : '';
    return replace(MESSAGE.test(head) ? RANK.wording : RANK.call, nothing, token, last);
  }
  return undefined;
}

/** A changed pattern leaves a case of its match uncovered. */
function isInPattern(token: Token, language: Language): boolean {
  if (!language.semicolons || token.kind === 'symbol' || token.kind === 'string') return false;
  const pattern = token.parent?.text === '(' ? token.parent : token;
  return /^(?:=>|\||\.\.=)$/.test(skip(pattern)?.text ?? '') || /^(?:case|\.\.=)$/.test(token.previous?.text ?? '');
}

/** A loop that never ends costs a whole timeout. */
function drivesLoop(token: Token, statement: Statement): boolean {
  if (token.text === '&&' || token.text === 'and') return /^(?:while|for)$/.test(statement.first.text);
  if (!/^[-+]=$/.test(token.text) || token.next?.kind !== 'number') return false;
  for (let each: Statement | undefined = statement; each; each = each.outer) {
    if (/^(?:while|loop|do|for(?!.* (?:in|of|range) ))\b/.test(textOf(each.tokens))) return true;
  }
  return false;
}

function isCall({ tokens }: Statement, language: Language): boolean {
  const outline = textOf(tokens.filter(({ parent }) => parent === tokens[0]?.parent));
  if (language.semicolons && !outline.endsWith(';')) return false;
  return /^(?:await )?(?!(?:return|if|while|for|assert|raise|throw|yield|del) |(?:super|this) \()[\w$]+(?: (?:\.|\?\.|->|::) \w+| \( \))* \( \)(?: \?)?(?: ;)?$/.test(
    outline,
  );
}

function isInType({ previous, next, parent, kind }: Token, language: Language): boolean {
  const callee = parent?.previous?.text === '!' ? parent.previous.previous : parent?.previous;
  if (TYPE_OR_IMPORT.test(callee?.text ?? '') || /^[#@]$/.test(callee?.previous?.text ?? '') || callee?.text === '#')
    return true;
  if (kind === 'symbol') return false;
  if (
    previous?.text === 'as' ||
    (previous?.text === '<' && !isSpaced(previous)) ||
    (next?.text === '>' && !isSpaced(next))
  )
    return true;
  if (!language.semicolons && (previous?.text === '|' || next?.text === '|')) return true;
  return (
    previous?.text === ':' &&
    (next?.text === '=' || (parent?.text === '(' && /^(?:=>|:|\{)$/.test(parent.partner?.next?.text ?? '')))
  );
}

/** The first and the last token of the condition that follows an `if`. Loops are left alone: they might never end. */
function conditionAfter(token: Token, statement: Statement, language: Language): [Token, Token] | undefined {
  if (!/^(?:if|elif|elsif|elseif|unless)$/.test(token.text) || token.previous?.text === '.') return undefined;
  let first = token.next;
  if (!first) return undefined;
  const { partner } = first;
  if (
    language.blocks === 'braces' &&
    first.text === '(' &&
    partner?.previous &&
    first.next &&
    (partner.next?.kind !== 'symbol' || partner.next.text === '{')
  ) {
    return [first.next, partner.previous];
  }
  if (language.blocks === 'indentation' && token !== statement.first) return undefined;
  const stop = { braces: '{', indentation: ':', keywords: 'then' }[language.blocks];
  let last = lastOf(first);
  for (let each: Token | undefined = first; each; each = skip(each)) {
    const atLineEnd = language.blocks === 'keywords' && each.line > last.endLine;
    if (atLineEnd && last.kind === 'symbol' && !last.partner && last.text !== '?') return undefined;
    if (atLineEnd || (each.text === stop && (stop !== '{' || each.previous?.end !== each.start))) return [first, last];
    if (/^(?:let|=>|\})$/.test(each.text) || each.parent !== token.parent || each.line > token.line + 8)
      return undefined;
    if (each.text === ';' && each.next) first = each.next;
    last = lastOf(each);
  }
  return undefined;
}
