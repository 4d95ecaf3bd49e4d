import { oneLine } from '../../../lib/clip.ts';
import { toLineFeeds } from '../../../lib/line-ends.ts';
import { languageOf } from './languages/index.ts';
import type { Language } from './languages/language.ts';
import { type Node, withTree } from './parser.ts';
import { MAX_SOURCE_BYTES } from './source.ts';
import type { Syntax, SyntaxProblem } from './syntax-contract.ts';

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
  gaps.reduce((result, [gap, stand]) => result.replace(gap, (found) => stand + lineEndsOf(found)), text);

export const syntax: Syntax = {
  async check(path, content) {
    const language = languageOf(path);
    if (!language || Buffer.byteLength(content) > MAX_SOURCE_BYTES) return [];
    const text = toLineFeeds(content);
    const problems = (await withTree(language, text, problemsIn)) ?? [];
    if (problems.length === 0) return problems;
    const plain = withoutGaps(text, language);
    return plain === text ? problems : ((await withTree(language, plain, problemsIn)) ?? []);
  },
};
