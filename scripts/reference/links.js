import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const filesIn = (root, folder, pattern) =>
  readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const name = join(folder, entry.name);
    if (entry.isDirectory()) return entry.name === 'node_modules' ? [] : filesIn(root, name, pattern);
    return pattern.test(entry.name) ? name : [];
  });

/** A page's lines, with those of its code blocks left empty. */
const proseOf = (file) =>
  readFileSync(file, 'utf8')
    .replace(/^```[\s\S]*?^```/gm, (block) => block.replace(/[^\n]/g, ''))
    .split(/\r?\n/);

/** As GitHub makes them: a heading that repeats gets a number. */
function anchorsOf(file) {
  const anchors = new Set();
  for (const line of proseOf(file).filter((text) => /^#+ /.test(text))) {
    const words = line.replace(/^#+ /, '').toLowerCase();
    const plain = words.replace(/[^\p{L}\p{N}_ -]/gu, '').replaceAll(' ', '-');
    let anchor = plain;
    for (let count = 1; anchors.has(anchor); count++) anchor = `${plain}-${count}`;
    anchors.add(anchor);
  }
  return anchors;
}

/** Each relative link in the manual that leads nowhere, each page that a comment names in vain, and each unresolved merge. */
export function brokenLinks(root) {
  const anchors = new Map();
  function flawOf(from, target) {
    const [path, anchor] = target.split('#');
    const file = path ? join(root, dirname(from), decodeURI(path)) : join(root, from);
    if (!existsSync(file)) return 'there is no such file';
    if (!anchor || !file.endsWith('.md')) return undefined;
    if (!anchors.has(file)) anchors.set(file, anchorsOf(file));
    return anchors.get(file).has(anchor) ? undefined : 'there is no such heading';
  }
  const flawsIn = (file, lines, pattern, from) =>
    lines.flatMap((line, index) =>
      [...line.matchAll(pattern)].flatMap(([, target]) => {
        const flaw = flawOf(from, target);
        return flaw ? `${file} line ${index + 1} links to ${target}, but ${flaw}.` : [];
      }),
    );

  const under = (folders, pattern) => folders.flatMap((folder) => filesIn(root, folder, pattern));
  const pages = ['README.md', 'CONTRIBUTING.md', ...under(['docs', 'examples'], /\.md$/)];
  const sources = ['Containerfile', ...under(['src', 'bench', 'examples', 'test'], /\.([jt]s|ya?ml)$/)];
  return [
    ...[...pages, 'CHANGELOG.md']
      .filter((page) => /^(<{7}|>{7}) /m.test(readFileSync(join(root, page), 'utf8')))
      .map((page) => `${page} has the markers of a merge conflict.`),
    ...pages.flatMap((page) => {
      const lines = proseOf(join(root, page)).map((line) => line.replace(/`[^`]*`/g, ''));
      return flawsIn(page, lines, /\]\((?![a-z]+:)([^)\s]+)\)/g, page);
    }),
    // These pages name files in code spans, from the top of the repository or from src/.
    ...['CONTRIBUTING.md', 'docs/architecture.md'].flatMap((page) =>
      Array.from(readFileSync(join(root, page), 'utf8').matchAll(/`([\w.-]+\/[\w./-]*\.[jt]s)`/g), ([, path]) => path)
        .filter((path) => !existsSync(join(root, path)) && !existsSync(join(root, 'src', path)))
        .map((path) => `${page} names ${path}, but there is no such file.`),
    ),
    ...sources.flatMap((file) => {
      const lines = readFileSync(join(root, file), 'utf8').split('\n');
      return flawsIn(file, lines, /\b[Ss]ee (docs\/[\w/-]+\.md(#[\w-]+)?)/g, '.');
    }),
  ];
}
