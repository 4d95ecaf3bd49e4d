import type { Context } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { decodeText } from '../../../lib/decode.ts';
import { plural } from '../../../lib/format.ts';
import { Syntax, type SyntaxProblem } from '../map/syntax-contract.ts';

const MAX_SHOWN = 5;

export interface Checked {
  /** The errors that the change brought. Absent if there are none. */
  readonly syntaxErrors?: readonly SyntaxProblem[];
}

interface Located {
  readonly problem: SyntaxProblem;
  readonly source: string;
  readonly fromEnd: number;
}

/** Ways to know an old error again, the surest first. A change may move its line, or alter it. */
const IDENTITIES: readonly ((error: Located) => string)[] = [
  ({ source, problem }) => `${problem.line} ${source}`,
  ({ source, fromEnd }) => `${fromEnd} ${source}`,
  ({ source }) => source,
  ({ problem }) => `${problem.line}`,
  ({ fromEnd }) => `${fromEnd}`,
];

async function errorsIn(syntax: Syntax, path: string, bytes: Buffer, encoding: string): Promise<Located[]> {
  const text = (await decodeText(bytes, encoding)) ?? '';
  const problems = await syntax.check(path, text);
  const lines = problems.length > 0 ? text.split('\n') : [];
  return problems.map((problem) => ({
    problem,
    source: lines[problem.line - 1]?.slice(0, 200).trim() ?? '',
    fromEnd: lines.length - problem.line,
  }));
}

/** Each old error accounts for one of the present ones at most. */
function unaccounted(present: Located[], old: Located[]): Located[] {
  let [left, spare] = [present, old];
  for (const identity of IDENTITIES) {
    const key = (error: Located) => `${error.problem.message}\n${identity(error)}`;
    const groups = Map.groupBy(spare, key);
    left = left.filter((error) => !groups.get(key(error))?.pop());
    spare = [...groups.values()].flat();
  }
  return left;
}

export async function checkSyntax(
  ctx: Context,
  path: string,
  before: Buffer | undefined,
  after: Buffer,
  encoding: string,
): Promise<Checked> {
  const [name] = ctx.names(Syntax);
  if (!name) return {};
  try {
    const syntax = await ctx.require(Syntax, name);
    const present = await errorsIn(syntax, path, after, encoding);
    const added =
      before && present.length > 0 ? unaccounted(present, await errorsIn(syntax, path, before, encoding)) : present;
    return added.length > 0 ? { syntaxErrors: added.map(({ problem }) => problem) } : {};
  } catch {
    return {}; // The file has been changed, so the call must not read as a failure.
  }
}

export function showSyntax({ syntaxErrors: errors }: Checked): string {
  if (!errors) return '';
  const lines = errors.slice(0, MAX_SHOWN).map(({ line, message }) => `\nline ${line}: ${oneLine(message, 200)}`);
  const more = errors.length > MAX_SHOWN ? '\n…' : '';
  return `\nThe change was made, but it brings ${plural(errors.length, 'new syntax error')} to fix:${lines.join('')}${more}`;
}
