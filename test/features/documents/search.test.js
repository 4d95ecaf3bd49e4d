import { rmSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { definePack } from 'heddle';
import { provide, SearchStage } from 'heddle/pack';
import { expect, test } from 'vitest';
import * as z from 'zod';
import { pdf } from '../../support/documents.js';
import { indexed, shelf } from '../../support/shelf.js';
import { put } from '../../support/world.js';

const sourcesOf = (hits) => hits.map(({ source }) => source);
const numbered = (count, name, text) => Object.fromEntries(Array.from({ length: count }, (_, i) => [name(i), text(i)]));

test('words are found however they are written, and ahead of their near misses', async () => {
  const cases = [
    ['部署', '今天讨论了部署方案', '这个部门的署名'],
    ['猫', '我的猫很可爱', '我的狗很可爱'],
    ['서울', '나는 서울에서 산다', '나는 부산에서 산다'],
    [
      'atomic_write_json',
      'It calls files.atomic_write_json(path).',
      'An atomic write of JSON, then write atomic JSON.',
    ],
    ['parseConfigFile', 'export function parseConfigFile() {}', 'Parse the file, then the config file.'],
    ['DEC-0054', 'Superseded by dec-0054.', 'DEC-0055 cost 0054 euros in Dec.'],
    ['1.0.21', 'Fixed in v1.0.21.', 'See 1.0.2, 21.0.1 and 1.0.210.'],
    ['verification', 'The veriﬁcation step.', 'The version step.'],
    ['cafe strasse', 'Das CAFÉ an der Straße.', 'Das Haus am Weg.'],
    ['ＡＢＣ１２３', 'Part abc123.', 'Part abd124.'],
    ['hyphenation', 'Soft hy\u00ADphen\u00ADation.', 'Soft cheese.'],
    ['running costs', 'What a run cost.', 'What a ruin it is.'],
    ['zebra', 'A \x1b[31mzebra\x1b[0m and a stray\0.', 'A zebu.'],
    ['WHO', 'The WHO advises it.', 'Those who advise it.'],
    ['javascript', 'Written in JavaScript.', 'A script in Java.'],
  ];
  const w = await indexed(
    Object.fromEntries(
      cases.flatMap(([, right, near], i) => [
        [`${i}/a.md`, near],
        [`${i}/b.md`, right],
      ]),
    ),
  );
  for (const [i, [query]] of cases.entries()) {
    expect((await w.hits(query, { pipeline: 'keyword' }))[0]?.source, query).toBe(`${i}/b.md`);
  }
  for (const i of [0, 3, 5, 6]) expect((await w.hits(cases[i][0]))[0].source).toBe(`${i}/b.md`);
});

test('a query is never read as syntax', async () => {
  const w = await indexed({ 'a.md': 'Cats AND dogs, NOT birds.' });
  for (const query of [
    'cats AND',
    'NOT birds',
    '"cats',
    'cats*',
    'text:cats',
    "cats'); DROP TABLE chunks;--",
    '(cats',
    '-cats',
    'cats\0',
  ])
    expect(sourcesOf(await w.hits(query, { pipeline: 'keyword' })), query).toEqual(['a.md']);
  const odd = fc.string({
    unit: fc.oneof(fc.string({ unit: 'binary', maxLength: 1 }), fc.constantFrom(...'"*^():-%_\\ \uD800')),
  });
  for (const query of await fc.sample(odd, { seed: 3, numRuns: 100 }))
    expect(sourcesOf(await w.hits(`${query} cats`))).toEqual(['a.md']);
});

test('a PDF with a ligature and two columns is read column by column', async () => {
  const left = [
    'The veriﬁcation of a claim',
    'begins with the evidence',
    'that the journal holds and',
    'ends with a verdict.',
  ];
  const right = [
    'Bananas ripen faster when',
    'they are kept beside apples',
    'in a closed paper bag for',
    'a day or two.',
  ];
  // Drawn row by row, as some programs do.
  const rows = left.flatMap((text, i) => [
    { text, x: 72, y: 700 - 13 * i, size: 11 },
    { text: right[i], x: 320, y: 700 - 13 * i, size: 11 },
  ]);
  const w = await indexed({ 'paper.pdf': pdf([rows]) });
  const [{ text, page }] = await w.hits('verification', { pipeline: 'keyword' });
  expect(text.replace(/\s+/g, ' ')).toContain('verification of a claim begins with the evidence');
  expect(page).toBe(1);
});

test('the filter comes before the ranking', async () => {
  const w = await indexed({
    ...numbered(
      500,
      (i) => `busy/${i}.md`,
      (i) => `Invoice payment terms, invoice ${i}.`,
    ),
    'quiet/one.md': 'A long note on many things, among which there is an invoice somewhere near the end.',
    'quiet-too/two.md': 'Invoice payment terms.',
  });
  for (const pipeline of ['keyword', 'vector', 'hybrid'])
    expect(sourcesOf(await w.hits('invoice payment terms', { path: 'quiet', pipeline }))).toEqual(['quiet/one.md']);
  const fromInside = await w.cli(['search', 'invoice', '--path', '.', '--json', '--workspace', w.workspace], {
    cwd: join(w.workspace, 'quiet'),
  });
  expect(sourcesOf(fromInside.json.hits)).toEqual(['quiet/one.md']);
  expect(await w.cli(['search', 'invoice', '--path', 'quite'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Nothing is indexed at quite'),
  });
});

test('hybrid search finds what only keywords find, and what only vectors find', async () => {
  const w = await indexed({
    ...numbered(
      150,
      (i) => `${i}.md`,
      (i) => `Ticket ZX-${i}.`,
    ),
    'car.md': 'The car.',
    'long.md': 'Many other words surround this one, QQ-7781, in a long sentence.',
  });
  expect(await w.hits('automobile', { pipeline: 'keyword' })).toEqual([]);
  expect((await w.hits('automobile'))[0].source).toBe('car.md');
  expect(sourcesOf(await w.hits('QQ-7781', { pipeline: 'vector' }))).not.toContain('long.md');
  expect((await w.hits('QQ-7781'))[0].source).toBe('long.md');
  expect((await w.hits('Is there a ticket for qq_7781?'))[0].source).toBe('long.md');
});

test("--explain shows each stage's scores and time", async () => {
  const w = await indexed({ 'a.md': 'The car is red.', 'b.md': 'A red automobile.' });
  const { hits, stages } = await w.invoke('search', { query: 'automobile', explain: true });
  expect(stages).toEqual(
    [
      ['keyword', 1],
      ['vector', 2],
      ['fuse', 2],
      ['phrase', 2],
    ].map(([name, ranked]) => ({ name, ranked, ms: expect.any(Number) })),
  );
  expect(Object.keys(hits[1].stages)).toEqual(['vector', 'fuse', 'phrase']);
  expect((await w.cli(['search', 'automobile', '--explain'])).stdout).toMatch(
    /1\. b\.md, line 1\n {3}A red automobile\.\n {3}keyword #1 [\d.]+ · vector #1.*Pipeline hybrid\n {2}keyword +[\d.]+ ms/s,
  );
});

test('configuration derives a pipeline, and a pack adds a stage to it', async () => {
  const w = await indexed({
    'old/a.md': 'The car, the car.',
    'new/b.md': 'A note with a car in it, among more words.',
  });
  const prefer = {
    options: z.strictObject({ folder: z.string() }),
    async run(search, { folder }) {
      const passages = await search.passages(search.latest);
      return passages
        .map(({ id, source }) => ({ id, score: Number(source.includes(folder)) }))
        .sort((a, b) => b.score - a.score);
    },
  };
  const pipelines = {
    deep: { from: 'hybrid', fuse: { by: 'rank' } },
    fresh: { from: 'deep', stages: ['keyword', 'vector', 'fuse', 'prefer'], prefer: { folder: '/new/' } },
  };
  const packs = [definePack({ name: 'p', provides: [provide(SearchStage, () => prefer, { name: 'prefer' })] })];
  const heddle = await w.openLibrary({ packs, config: { search: { pipeline: 'fresh', pipelines } } });
  const { value } = await heddle.invoke('search', { query: 'car', explain: true });
  expect(sourcesOf(value.hits)).toEqual(['new/b.md', 'old/a.md']);
  expect(value.hits[0].stages.fuse).toEqual({ rank: 2, score: expect.closeTo(61 / 62, 4) });
});

test.for([
  ['from = "hybird"', 'There is no pipeline "hybird". Did you mean "hybrid"?'],
  ['from = "mine"', 'it derives from itself'],
  ['stages = ["keyword", "fuze"]', 'there is no stage "fuze". Did you mean "fuse"?'],
  ['from = "hybrid"\nvector.depth = 0', 'bad value for vector.depth'],
  ['keyword.depth = 5', 'give it "stages"'],
])('a pipeline with %j is refused', async ([body, message]) => {
  const w = await indexed({ 'a.md': 'car', 'heddle.toml': `[search.pipelines.mine]\n${body}\n` });
  const { code, stderr } = await w.cli(['search', 'car', '--pipeline', 'mine']);
  expect([code, stderr]).toEqual([2, expect.stringContaining(`[search.pipelines.mine]: ${message}`)]);
});

test('a hit is of its file as it is now, whether that was changed, deleted or only touched', async () => {
  const w = await indexed({ 'a.md': 'plum one', 'b.md': 'plum two', 'c.md': 'plum six' });
  put(join(w.workspace, 'a.md'), 'plum ten');
  rmSync(join(w.workspace, 'b.md'));
  put(join(w.workspace, 'c.md'), 'plum six');
  const hits = Object.fromEntries((await w.hits('plum')).map(({ source, text, stale }) => [source, [text, stale]]));
  expect(hits).toEqual({ 'a.md': ['plum ten', undefined], 'c.md': ['plum six', undefined] });
});

test('an embedder that fails leaves a keyword search, and a document cannot drive the terminal', async () => {
  const w = await indexed({
    'a.md': 'The car \x1b[2J is red, and there is a good deal more to say about it than that.',
  });
  w.embedder.before = () => 401;
  const { code, stdout, stderr } = await w.cli(['search', 'car']);
  expect([code, stderr]).toEqual([0, expect.stringContaining('by keyword only')]);
  expect(stdout).toContain('The car \\u001b[2J is red');
});

const jsonLines = (records) => records.map((record) => JSON.stringify(record)).join('\r\n');
const COLLECTION = {
  'set/corpus.jsonl': jsonLines([
    { _id: 'd1', title: 'Cars', text: 'The car is red.' },
    { _id: 'd2', title: '', text: 'The doctor is in.' },
    { _id: 'd3', title: '', text: 'The doctor, the doctor and the doctor.' },
  ]),
  'set/queries.jsonl': jsonLines([
    { _id: 'q1', text: 'automobile' },
    { _id: 'q2', text: 'doctor' },
    { _id: 'q3', text: 'unjudged' },
  ]),
  'set/qrels/test.tsv': 'query-id\tcorpus-id\tscore\r\nq1\td1\t1\r\nq2\td2\t2\r\nq2\td3\t1\r\nq2\td1\t0\r\n',
};

test('eval retrieval gives the scores worked out by hand, and a paired interval', async () => {
  const w = await shelf(COLLECTION);
  const { json } = await w.cli(['eval', 'retrieval', 'set', '--pipeline', 'keyword', '--json']);
  const secondQuery = (1 + 2 / Math.log2(3)) / (2 + 1 / Math.log2(3));
  expect(json).toMatchObject({ documents: 3, queries: 2, embedder: 'openai/meaning' });
  expect(json.results).toMatchObject([
    { pipeline: 'hybrid', ndcg10: expect.closeTo((1 + secondQuery) / 2), recall10: 1, againstDefault: null },
    {
      pipeline: 'keyword',
      ndcg10: expect.closeTo(secondQuery / 2),
      recall10: 0.5,
      againstDefault: { difference: -0.5, interval: [-1, 0] },
    },
  ]);
  expect((await w.cli(['search', 'car'])).stderr).toContain('No readable document is indexed');
});

test('eval retrieval gives no score for a pipeline that could not run, or for a broken collection', async () => {
  const w = await shelf(COLLECTION);
  const complaint = async (...flags) => {
    const { code, stdout, stderr } = await w.cli(['eval', 'retrieval', 'set', ...flags]);
    expect([code, stdout]).toEqual([2, '']);
    return stderr;
  };
  w.embedder.before = (input) => (input.length === 1 ? 401 : undefined);
  expect(await complaint()).toContain('hybrid cannot be scored');
  expect(await complaint('--split', 'dev')).toContain('--split: test');
  put(join(w.workspace, 'set/corpus.jsonl'), '{"_id":"d1","text":"a"}\n{"id":"d2"}');
  expect(await complaint()).toContain('corpus.jsonl line 2');
});
