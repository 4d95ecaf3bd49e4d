import { formatCount } from '../../../lib/format.ts';

/** A name that could be taken for two, or for a line of the prompt, is quoted. */
const quoted = (name: string) => (/^[^\s"\p{C}]+$/u.test(name) ? name : JSON.stringify(name));

/** Source comes first, then its tests, and what a task seldom needs last. */
const RANKS = [
  /^(src|lib|app|packages|crates|cmd|pkg|internal)\//,
  /^(?!\.|(tests?|specs?|docs?|examples?|bench\w*|vendor|third_party)\/)/,
  /^(tests?|specs?)\//,
];
const rankOf = (path: string) => [...RANKS, /^/].findIndex((pattern) => pattern.test(path));

interface Folder {
  /** With its last slash, and empty for the top. */
  readonly path: string;
  /** All that are in it and below it, from there. */
  readonly files: readonly string[];
}

function entriesOf({ path, files }: Folder, hasCounts: boolean): { names: string[]; folders: Folder[] } {
  const groups = Map.groupBy(files, (file) => file.slice(0, file.indexOf('/') + 1));
  const folders = [...groups].flatMap(([name, inside]) =>
    name ? { name, path: path + name, files: inside.map((file) => file.slice(name.length)) } : [],
  );
  const counted = folders.map(({ name, files }) => quoted(name) + (hasCounts ? `(${formatCount(files.length)})` : ''));
  return { names: [...counted, ...(groups.get('') ?? []).map(quoted)], folders };
}

function cutTo(names: readonly string[], room: number): string {
  let used = 0;
  const kept = names.filter((name) => {
    used += Buffer.byteLength(name) + 1;
    return used <= room;
  });
  return [...kept, ...(kept.length < names.length ? [`and ${formatCount(names.length - kept.length)} more`] : [])].join(
    ' ',
  );
}

/** A line for the top folder, and for as many others as fit whole in about `room` bytes. A small project is thus listed in full. */
export function describeLayout(
  { paths, isWhole }: { paths: readonly string[]; isWhole: boolean },
  room: number,
): string {
  const top = entriesOf({ path: '', files: paths }, isWhole);
  const first = `./: ${cutTo(top.names, room)}`;
  const lines: string[] = [];
  let left = room - Buffer.byteLength(first);
  const costOf = ({ path }: Folder) => 2 * rankOf(path) + path.split('/').length;
  for (const waiting = isWhole ? top.folders : []; waiting.length > 0 && left > 0; ) {
    const folder = waiting.sort((a, b) => costOf(a) - costOf(b)).shift() as Folder;
    const { names, folders } = entriesOf(folder, true);
    const line = `${quoted(folder.path)}: ${names.join(' ')}`;
    if (Buffer.byteLength(line) > left) continue;
    left -= Buffer.byteLength(line) + 1;
    lines.push(line);
    waiting.push(...folders);
  }
  return [first, ...lines.sort()].join('\n');
}
