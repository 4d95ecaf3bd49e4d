import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import type * as TreeSitter from '@vscode/tree-sitter-wasm';
import type { Language } from './languages.ts';

export type Node = TreeSitter.Node;

const MAX_PARSE_MS = 10_000;

const load = createRequire(import.meta.url);
const runtime: typeof TreeSitter = load('@vscode/tree-sitter-wasm');

// The runtime is one WebAssembly instance for the process, and cannot unload a grammar. So every host shares these.
const ready = runtime.Parser.init();
const grammars = new Map<Language, Promise<TreeSitter.Language>>();
const queries = new Map<Language, TreeSitter.Query>();

async function loadGrammar({ grammar }: Language): Promise<TreeSitter.Language> {
  await ready;
  const file = load.resolve(`@vscode/tree-sitter-wasm/wasm/tree-sitter-${grammar}.wasm`);
  return runtime.Language.load(await readFile(file));
}

export function matchesIn(language: Language, root: Node): TreeSitter.QueryMatch[] {
  const query = queries.get(language) ?? new runtime.Query(root.tree.language, language.query);
  queries.set(language, query);
  return query.matches(root);
}

/** What `read` makes of a text's tree, which is freed when it returns. Undefined if parsing takes too long. */
export async function withTree<T>(language: Language, text: string, read: (root: Node) => T): Promise<T | undefined> {
  const loading = grammars.get(language) ?? loadGrammar(language);
  grammars.set(language, loading);
  const grammar = await loading;
  const parser = new runtime.Parser();
  let tree: TreeSitter.Tree | null = null;
  try {
    const deadline = performance.now() + MAX_PARSE_MS;
    parser.setLanguage(grammar);
    // Go's grammar needs the last line to end.
    tree = parser.parse(`${text}\n`, null, { progressCallback: () => performance.now() > deadline });
    return tree ? read(tree.rootNode) : undefined;
  } finally {
    tree?.delete();
    parser.delete();
  }
}
