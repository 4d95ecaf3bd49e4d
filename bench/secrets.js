// Lists what Heddle would hide in a folder of git clones, and what hiding costs.
//   node bench/secrets.js DIR [--list]
// Every tracked text file of up to 1 MB is filtered as read_file would filter it, after the clone's secret files have
// been learnt. With --list, each hidden text is printed with its place, so give it no clone that has real secrets.
import { execFileSync } from 'node:child_process';
import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { defaultsInFile, isExampleFile, isSecretFile, secretsInFile } from '../src/lib/secrets/files.ts';
import { Redactor } from '../src/lib/secrets/redactor.ts';

const [folder, flag] = process.argv.slice(2);
if (!folder) {
  console.error('Name a folder of git clones: node bench/secrets.js DIR [--list]');
  process.exit(2);
}

function textsIn(clone) {
  const paths = execFileSync('git', ['ls-files', '-z'], { cwd: clone, encoding: 'utf8', maxBuffer: 1e9 }).split('\0');
  return paths.flatMap((path) => {
    const stats = lstatSync(join(clone, path), { throwIfNoEntry: false });
    const bytes = stats?.isFile() && stats.size <= 1e6 && readFileSync(join(clone, path));
    return bytes && !bytes.includes(0) ? { path, text: bytes.toString() } : [];
  });
}

const rows = readdirSync(folder).map((name) => {
  const files = textsIn(join(folder, name));
  const redactor = new Redactor();
  for (const { path, text } of files.filter(({ path }) => isExampleFile(path)))
    for (const value of defaultsInFile(path, text)) redactor.addDefault(value);
  for (const { path, text } of files.filter(({ path }) => isSecretFile(path)))
    for (const found of secretsInFile(path, text)) redactor.learn(found);

  const row = { name, files: files.length, lines: 0, inSecretFiles: 0, elsewhere: 0, otherFiles: 0 };
  let [ms, bytes] = [0, 0];
  for (const { path, text } of files) {
    const started = performance.now();
    const spans = redactor.find(text, path);
    ms += performance.now() - started;
    bytes += text.length;
    const byLine = Map.groupBy(spans, ({ start }) => text.slice(0, start).split('\n').length);
    row.lines += text.split('\n').length;
    row[isSecretFile(path) ? 'inSecretFiles' : 'elsewhere'] += byLine.size;
    if (byLine.size > 0 && !isSecretFile(path)) row.otherFiles++;
    for (const [line, [{ start, end }]] of flag === '--list' ? byLine : []) {
      const before = text.slice(Math.max(text.lastIndexOf('\n', start) + 1, start - 50), start).trimStart();
      console.log(`${name}/${path}:${line}: ${before}«${text.slice(start, Math.min(end, start + 40))}»`);
    }
  }
  return { ...row, msPer30kB: Number(((ms / bytes) * 30_000).toFixed(2)) };
});
console.table(rows);
