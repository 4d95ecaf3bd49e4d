import { changedLines } from './changed-lines.ts';
import { withoutTests } from './inline-tests.ts';
import { type Language, languageOf } from './languages.ts';
import { type Mutation, mutationAt, WORDING } from './mutations.ts';
import { type Statement, statementsOf, textOf } from './statements.ts';
import { codeOf, edited, lineEndOf, marginOf, type Token } from './tokens.ts';

/** A run of changed lines of executable code, from 1 and inclusive. */
export interface Piece {
  readonly from: number;
  readonly to: number;
  /** Whole texts of the file, each with one change of behaviour in these lines, the most telling first. */
  readonly mutants: readonly string[];
  /** The whole text, made to fail where these lines are reached. */
  readonly crash?: string;
}

export const MAX_PIECES = 200;
const MAX_MUTANTS = 2;
const MAX_LINES = 8;
const MAX_PIECE_TOKENS = 500;
const PUNCTUATION = /^(?:[()[\]{};,:]|else|try|finally|do|end|fi|done|esac|then|begin|ensure)$/;
/** Nothing may stand before these, or they only go on with an earlier statement. */
const CONTINUATION =
  /^(?:(?:else|elif|elsif|except|finally|case|default|when|in|rescue|ensure|then|end|fi|done|esac)\b|[;}]|(?:super|this) \()/;

/** Up to 200 pieces of a change, with ways to break each one and so learn whether a test notices. */
export function piecesOf(path: string, before: string, after: string): Piece[] {
  const language = languageOf(path, before, after);
  if (!language || /\.(?:d\.[cm]?ts|pyi)$/.test(path)) return [];
  const tokens = codeOf(withoutTests(path, after), language);
  const statements = statementsOf(after, tokens, language);
  const changed = changedLines(before, after, language);
  const pieces: Piece[] = [];
  for (const run of runsOf(tokens, statements, changed)) {
    const from = run.lines[0] ?? 0;
    const to = run.lines.at(-1) ?? 0;
    const sites = run.sites.slice(0, MAX_PIECE_TOKENS);
    const mutations = sites
      .flatMap(([token, statement]) => (changed.has(token.line) && mutationAt(token, statement, after, language)) || [])
      .filter(({ lastLine }) => lastLine <= to);
    const mutants = mostTelling(mutations).map((mutation) => edited(after, [mutation]));
    const target = sites.find(([, statement]) => canCrashBefore(statement, language))?.[1];
    const crash = target && withCrash(after, target.first, language);
    if (mutants.length > 0 || crash) pieces.push({ from, to, mutants, ...(crash && { crash }) });
    if (pieces.length === MAX_PIECES) break;
  }
  return pieces;
}

interface Run {
  readonly lines: number[];
  readonly sites: [Token, Statement][];
}

function runsOf(tokens: readonly Token[], statements: Map<Token, Statement>, changed: Set<number>): Run[] {
  const runs: Run[] = [];
  let run: Run | undefined;
  for (const token of tokens) {
    const statement = statements.get(token);
    const lines = Array.from({ length: token.endLine - token.line + 1 }, (_, index) => token.line + index).filter(
      (line) => changed.has(line),
    );
    const [line] = lines;
    if (!statement || statement.inert || line === undefined) {
      if (run?.lines.at(-1) !== token.line) run = undefined;
      continue;
    }
    if (PUNCTUATION.test(token.text)) continue;
    if (run && run.lines.at(-1) !== line) {
      const limit = token === statement.first ? MAX_LINES : 2 * MAX_LINES;
      if (line - (run.lines[0] ?? line) >= limit || run.sites[0]?.[1].scope !== statement.scope) run = undefined;
    }
    if (!run) {
      run = { lines: [], sites: [] };
      runs.push(run);
    }
    run.lines.push(line, lines.at(-1) ?? line);
    run.sites.push([token, statement]);
  }
  return runs;
}

function mostTelling(mutations: readonly Mutation[]): Mutation[] {
  const chosen: Mutation[] = [];
  for (const mutation of mutations.toSorted((a, b) => a.rank - b.rank)) {
    if (chosen.length === MAX_MUTANTS || (chosen.length > 0 && mutation.rank === WORDING)) break;
    // The opposite of a comparison inside a negated condition is often the same mutant again.
    if (!chosen.some(({ start, end }) => mutation.start < end && start < mutation.end)) chosen.push(mutation);
  }
  return chosen;
}

function canCrashBefore({ place, scope, outer, tokens }: Statement, language: Language): boolean {
  const head = textOf(tokens);
  if (place === 'members' || CONTINUATION.test(head)) return false;
  if (language.spacesMatter) return outer?.first.text !== 'case' && !/^\(|^[^(]*\)/.test(head);
  // Every test that loads a module runs its definitions, so a crash among them would show nothing.
  return scope !== undefined || (place === 'code' && !/^[\w. ,]+(?:: [^=]*)?= /.test(head));
}

function withCrash(text: string, token: Token, language: Language): string {
  const gap = language.blocks === 'indentation' ? lineEndOf(text) + marginOf(text, token) : ' ';
  return edited(text, [{ start: token.start, end: token.start, text: language.crash + gap }]);
}
