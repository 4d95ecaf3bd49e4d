// Sets Heddle's text and MarkItDown's beside numbers that were read from the rendered pages of public test files.
//   node bench/readers.js DIR... [--markitdown PROGRAM] [--half tuning|aside] [--misses] [--hits] [--texts OUT]
// readers/labels.json names the files. A DIR holds clones, each in a folder with its repository's name, or the files
// themselves, as REPOSITORY-FILE. --texts writes each reader's text of each file. It fails if Heddle changes a value or a column.
import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, extname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { defineCommand, definePack, open, produced } from 'heddle';
import { Readers } from 'heddle/pack';
import * as z from 'zod';
import { linesOf, RESULTS, score } from './readers/score.js';

const [string, boolean] = [{ type: 'string' }, { type: 'boolean' }];
const { values: flags, positionals: folders } = parseArgs({
  allowPositionals: true,
  options: { markitdown: string, half: string, texts: string, misses: boolean, hits: boolean },
});
const { commits, files } = JSON.parse(readFileSync(new URL('readers/labels.json', import.meta.url), 'utf8'));
const chosen = files.filter(({ half }) => half === (flags.half ?? half));

function stop(problem) {
  console.error(problem);
  process.exit(2);
}
if (folders.length === 0) stop('Name a folder of the files or of their clones: node bench/readers.js DIR');
if (chosen.length === 0) stop('--half is tuning or aside.');
if (flags.markitdown && spawnSync(flags.markitdown, ['--version']).status !== 0)
  stop(`${flags.markitdown} does not run. Give the path of MarkItDown's program.`);

const nameOf = ({ repository, path }) => `${basename(repository)}-${basename(path)}`;

function bytesOf(file) {
  const { repository, path } = file;
  const within = (name) => folders.map((folder) => join(folder, name)).find(existsSync);
  const [copy, clone] = [within(nameOf(file)), within(basename(repository))];
  if (copy) return readFileSync(copy);
  if (!clone) stop(`Found neither ${nameOf(file)} nor a clone of github.com/${repository} in ${folders.join(', ')}.`);
  return execFileSync('git', ['show', `${commits[repository]}:${path}`], { cwd: clone, maxBuffer: 1e8 });
}

/** A table's column names stand above its rows, as they do in a passage. */
function textOf({ blocks }) {
  const lines = blocks.map(({ text, header }, index) => {
    const above = blocks[index - 1];
    const isNew = header && header !== above?.header && header !== above?.text;
    // A cell may have several lines, which Markdown would join.
    const row = header || (text.includes(' | ') && !/\|.*\n.*\|/.test(text)) ? text.replaceAll('\n', ' ') : text;
    return isNew ? `${header}\n${row}` : row;
  });
  return lines.join('\n');
}

const read = defineCommand({
  name: 'bench-readers read',
  description: 'Give the text of a document.',
  permissions: ['read'],
  input: z.strictObject({ path: z.string() }),
  async run({ path }, ctx) {
    const readers = await ctx.require(Readers);
    return produced(textOf(await readers.read({ name: basename(path), bytes: readFileSync(path) }, ctx.signal)));
  },
});

const contents = chosen.map(bytesOf);
const home = mkdtempSync(join(tmpdir(), 'heddle-readers-'));
const packs = [definePack({ name: 'bench-readers', apiVersion: 1, commands: [read] })];
const heddle = await open({ home, workspace: false, config: {}, packs });

/** Each gives the text, or why there is none. */
const readers = {
  async Heddle(path) {
    const outcome = await heddle.invoke('bench-readers read', { path });
    return outcome.value === undefined ? { problem: JSON.stringify(outcome) } : { text: outcome.value };
  },
  ...(flags.markitdown && {
    MarkItDown(path) {
      const env = { PATH: process.env.PATH, HOME: home, PYTHONUTF8: '1' };
      const { status, stdout, stderr } = spawnSync(flags.markitdown, [path], { env, encoding: 'utf8', maxBuffer: 1e8 });
      return status === 0 ? { text: stdout, markdown: true } : { problem: stderr.trim().split('\n').at(-1) };
    },
  }),
};

const scores = [];
if (flags.texts) mkdirSync(flags.texts, { recursive: true });
try {
  for (const [index, file] of chosen.entries()) {
    const [name, kind] = [nameOf(file), extname(file.path).slice(1)];
    writeFileSync(join(home, name), contents[index]);
    for (const [reader, convert] of Object.entries(readers)) {
      const { text = '', markdown, problem } = await convert(join(home, name));
      if (problem) console.error(`${reader} could not read ${name}: ${problem}`);
      if (flags.texts) writeFileSync(join(flags.texts, `${name}.${reader}.txt`), text);
      const lines = linesOf(text, { markdown });
      for (const label of file.labels) {
        const { result, line = '' } = score(lines, label);
        scores.push({ reader, half: file.half, kind, name, result });
        if (result === 'right' ? flags.hits : flags.misses)
          console.log(
            `${reader}, ${name}, ${result}: ${JSON.stringify(label)} in ${JSON.stringify(line.slice(0, 160))}`,
          );
      }
    }
  }
} finally {
  await heddle.close();
  rmSync(home, { recursive: true, force: true });
}

const printRow = (cells) => console.log(`| ${cells.join(' | ')} |`);
const columns = ['Half', 'Kind', 'Reader', 'Files', 'Numbers', ...RESULTS];
printRow(columns);
printRow(columns.map(() => '---'));
for (const [half, ofHalf] of Map.groupBy(scores, (one) => one.half)) {
  for (const [kind, ofKind] of [...Map.groupBy(ofHalf, (one) => one.kind), ['all', ofHalf]]) {
    for (const [reader, own] of Map.groupBy(ofKind, (one) => one.reader)) {
      const counts = RESULTS.map((wanted) => own.filter(({ result }) => result === wanted).length);
      printRow([half, kind, reader, new Set(own.map(({ name }) => name)).size, own.length, ...counts]);
    }
  }
}

const isWrong = ({ reader, result }) => reader === 'Heddle' && ['value changed', 'another column'].includes(result);
if (scores.some(isWrong)) process.exitCode = 1;
