import { createReadStream, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { HeddleError } from 'heddle/pack';
import * as z from 'zod';
import { checkFile } from '../../../lib/bounded-file.ts';
import { decodeText } from '../../../lib/decode.ts';
import { formatCount } from '../../../lib/format.ts';
import { parseJson } from '../../../lib/json.ts';

const MAX_MEGABYTES = { judgments: 200, records: 20_000 };
const MAX_LINE_LENGTH = 20_000_000;

const record = z.object({
  _id: z.union([z.string(), z.number()]).transform(String),
  title: z.string().nullish(),
  text: z.string(),
});

export interface JudgedQuery {
  readonly id: string;
  readonly text: string;
  /** The relevance of each relevant document, above 0. */
  readonly relevant: ReadonlyMap<string, number>;
}

const invalid = (problem: string) => new HeddleError('invalid_input', problem);

function fileIn(folder: string, name: string): string {
  const path = join(folder, name);
  if (existsSync(path)) {
    checkFile(path, name.startsWith('qrels') ? MAX_MEGABYTES.judgments : MAX_MEGABYTES.records);
    return path;
  }
  const splits =
    name.startsWith('qrels') && existsSync(join(folder, 'qrels')) && readdirSync(join(folder, 'qrels')).join(', ');
  const advice = splits
    ? `Name one of these with --split: ${splits.replaceAll('.tsv', '')}.`
    : 'A BEIR collection has corpus.jsonl, queries.jsonl and qrels/test.tsv.';
  throw invalid(`${path} does not exist. ${advice}`);
}

/** `readline` would hold a line of any length. */
async function* linesOf(path: string): AsyncGenerator<string> {
  let held = '';
  for await (const chunk of createReadStream(path, 'utf8') as AsyncIterable<string>) {
    const [first = '', ...rest] = chunk.split('\n');
    held += first;
    if (held.length > MAX_LINE_LENGTH)
      throw invalid(
        `${path} has a line of over ${formatCount(MAX_LINE_LENGTH)} characters. Put each record on its own.`,
      );
    for (const next of rest) {
      yield held;
      held = next;
    }
  }
  yield held;
}

export async function* recordsOf(folder: string, name: string): AsyncGenerator<z.output<typeof record>> {
  const path = fileIn(folder, name);
  let number = 0;
  for await (const line of linesOf(path)) {
    number++;
    if (!line.trim()) continue;
    const parsed = record.safeParse(parseJson(line.trim()));
    if (!parsed.success) throw invalid(`${path} line ${number}: expected a JSON object with "_id" and "text".`);
    yield parsed.data;
  }
}

/** The queries of a split that have a relevant document. */
export async function judgedQueries(folder: string, split: string): Promise<JudgedQuery[]> {
  const path = fileIn(folder, join('qrels', `${split}.tsv`));
  const judgments = new Map<string, Map<string, number>>();
  for (const [index, line] of ((await decodeText(readFileSync(path))) ?? '').split('\n').entries()) {
    const [query = '', document = '', grade = '', ...more] = line.trim().split('\t');
    const isJudgment = /^-?\d+(\.\d+)?$/.test(grade) && more.length === 0;
    if (!isJudgment && index > 0 && line.trim())
      throw invalid(`${path} line ${index + 1}: expected a query id, a document id and a score, with tabs between.`);
    if (isJudgment && Number(grade) > 0)
      judgments.set(query, (judgments.get(query) ?? new Map()).set(document, Number(grade)));
  }
  if (judgments.size === 0) throw invalid(`${path} names no relevant document, so there is nothing to score.`);

  const texts = new Map<string, string>();
  for await (const { _id, text } of recordsOf(folder, 'queries.jsonl')) if (judgments.has(_id)) texts.set(_id, text);
  return Array.from(judgments, ([id, relevant]) => {
    const text = texts.get(id);
    if (text === undefined) throw invalid(`${path} judges query "${id}", which is not in queries.jsonl.`);
    return { id, text, relevant };
  });
}
