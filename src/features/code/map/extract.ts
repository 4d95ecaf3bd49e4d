import { oneLine } from '../../../lib/clip.ts';
import type { Language } from '../syntax/languages.ts';
import { matchesIn, type Node, withTree } from '../syntax/parser.ts';

// Reads a file's definitions, imports and uses of names from its syntax tree.

export interface Definition {
  readonly name: string;
  readonly kind: string;
  /** The line of the name, from 1. */
  readonly line: number;
  readonly endLine: number;
  readonly owner?: string;
  readonly depth: number;
}

/** All that one parse learns about a file. */
export interface FileMap {
  readonly definitions: readonly Definition[];
  readonly imports: readonly (readonly [module: string, line: number])[];
  readonly uses: readonly (readonly [name: string, ...lines: number[]])[];
}

interface Defined {
  readonly kind: string;
  readonly name: Node;
  readonly whole: Node;
  readonly owner: string | undefined;
  /** The place of its pattern in the query. */
  readonly rank: number;
}

const lineOf = (node: Node) => node.startPosition.row + 1;

function nest(defined: readonly Defined[]): Definition[] {
  const around: { name: string; start: number; end: number }[] = [];
  return defined.map(({ kind, name, whole, owner }) => {
    const { startIndex: start, endIndex: end } = whole;
    // Names that share one declaration, as in `a, b = 1, 2`, do not hold each other.
    for (let last = around.at(-1); last && (last.end < end || last.start >= start); last = around.at(-1)) around.pop();
    // A field that a constructor's parameter declares belongs to the class.
    const holder = owner ?? around.findLast((outer) => kind !== 'field' || outer.name !== 'constructor')?.name;
    const depth = around.length;
    around.push({ name: name.text, start, end });
    const endLine = whole.endPosition.row + 1;
    return { name: name.text, kind, line: lineOf(name), endLine, depth, ...(holder && { owner: holder }) };
  });
}

function usesIn(root: Node, { identifiers }: Language, defined: ReadonlyMap<number, Defined>): FileMap['uses'] {
  const uses = new Map<string, [string, ...number[]]>();
  for (const node of root.descendantsOfType([...identifiers])) {
    if (!node || (defined.get(node.startIndex)?.kind ?? 'impl') !== 'impl') continue;
    const { text } = node;
    const use = uses.get(text) ?? [text];
    if (use.at(-1) !== lineOf(node)) use.push(lineOf(node));
    uses.set(text, use);
  }
  return [...uses.values()];
}

function mapOf(root: Node, language: Language): FileMap {
  const defined = new Map<number, Defined>();
  const imports: [string, number][] = [];
  for (const { captures, patternIndex: rank } of matchesIn(language, root)) {
    const captured = (wanted: string) => captures.find(({ name }) => name === wanted)?.node;
    const module = captured('import');
    if (module) imports.push([oneLine(module.text.replace(/^["'`]|["'`]$/g, ''), 300), lineOf(module)]);

    const name = captured('name');
    const whole = captures.find((capture) => capture.name.startsWith('define.'));
    if (!name || !whole || (defined.get(name.startIndex)?.rank ?? rank) < rank) continue;
    const kind = whole.name.slice('define.'.length);
    const owner = captured('owner')?.descendantsOfType('type_identifier')[0]?.text;
    defined.set(name.startIndex, { kind, name, whole: whole.node, owner, rank });
  }
  return {
    definitions: nest([...defined.values()].sort((a, b) => a.name.startIndex - b.name.startIndex)),
    imports: imports.sort((a, b) => a[1] - b[1]),
    uses: usesIn(root, language, defined),
  };
}

/** Undefined if parsing takes too long. */
export const extract = (language: Language, text: string): Promise<FileMap | undefined> =>
  withTree(language, text, (root) => mapOf(root, language));
