import { oneLine } from '../../../lib/clip.ts';
import { decodeText } from '../../../lib/decode.ts';
import { type Language, MAX_SOURCE_BYTES } from './languages.ts';
import { type Node, withTree } from './parser.ts';

export interface SyntaxProblem {
  /** From 1. */
  readonly line: number;
  readonly message: string;
}

function problemAt(node: Node): SyntaxProblem {
  // An error can wrap whole statements that parsed well. The trouble starts at its first loose token.
  const spansLines = node.endPosition.row > node.startPosition.row;
  const start = (spansLines && node.children.find((child) => child && !child.isNamed)) || node;
  const line = start.startPosition.row + 1;
  if (node.isMissing) return { line, message: `missing ${node.isNamed ? node.type : `"${node.type}"`}` };
  if (!node.isError) return { line, message: `incomplete ${node.type.replaceAll('_', ' ')}` };
  const [text = ''] = node.text.slice(start.startIndex - node.startIndex).split('\n', 1);
  return { line, message: `cannot parse "${oneLine(text, 60)}"` };
}

/** The innermost errors, which are nearest to their cause. One for each line. */
function problemsIn(root: Node): SyntaxProblem[] {
  const problems = new Map<number, SyntaxProblem>();
  const pending = root.hasError ? [root] : [];
  for (let node = pending.pop(); node; node = pending.pop()) {
    const inner = node.children.filter((child): child is Node => child?.hasError === true);
    for (const child of inner.reverse()) pending.push(child);
    const problem = inner.length === 0 && problemAt(node);
    if (problem && !problems.has(problem.line)) problems.set(problem.line, problem);
  }
  return [...problems.values()].sort((a, b) => a.line - b.line);
}

const lineEndsOf = (text: string) => text.replace(/[^\n]/g, '');

const withoutGaps = (text: string, { gaps }: Language): string =>
  gaps.reduce((result, [gap, standIn]) => result.replace(gap, (found) => standIn + lineEndsOf(found)), text);

/** The syntax errors in a text, in order. Its line ends must be "\n". */
export async function syntaxErrorsIn(language: Language, text: string): Promise<SyntaxProblem[]> {
  if (Buffer.byteLength(text) > MAX_SOURCE_BYTES) return [];
  const problems = (await withTree(language, text, problemsIn)) ?? [];
  if (problems.length === 0) return problems;
  const plain = withoutGaps(text, language);
  return plain === text ? problems : ((await withTree(language, plain, problemsIn)) ?? []);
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

async function errorsIn(language: Language, bytes: Buffer, encoding: string): Promise<Located[]> {
  const text = (await decodeText(bytes, encoding)) ?? '';
  const problems = await syntaxErrorsIn(language, text);
  const lines = problems.length > 0 ? text.split('\n') : [];
  return problems.map((problem) => ({
    problem,
    source: lines[problem.line - 1]?.slice(0, 200).trim() ?? '',
    fromEnd: lines.length - problem.line,
  }));
}

/** The errors that a change has brought. Each old error accounts for one of the present ones at most. */
export async function newSyntaxErrors(
  language: Language,
  { before, after, encoding }: { before?: Buffer; after: Buffer; encoding: string },
): Promise<SyntaxProblem[]> {
  let left = await errorsIn(language, after, encoding);
  let spare = before && left.length > 0 ? await errorsIn(language, before, encoding) : [];
  for (const identity of IDENTITIES) {
    const key = (error: Located) => `${error.problem.message}\n${identity(error)}`;
    const groups = Map.groupBy(spare, key);
    left = left.filter((error) => !groups.get(key(error))?.pop());
    spare = [...groups.values()].flat();
  }
  return left.map(({ problem }) => problem);
}
