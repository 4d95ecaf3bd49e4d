import { describe, expect, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { CLAIMS } from '../../support/number-claims.js';
import { indexed, passageWith, shelf } from '../../support/shelf.js';

const textOf = ({ body }) => body.messages.map(({ content }) => content).join('\n');

test('a claim holds if its numbers are in its sentence or row, however they are written', async () => {
  const files = Object.fromEntries(CLAIMS.map(([text], at) => [`${String.fromCharCode(97 + at)}.md`, text]));
  const cases = CLAIMS.flatMap(([, quote, ...claims]) =>
    claims.flatMap((some, isWrong) => some.map((statement) => ({ statement, quote, holds: !isWrong }))),
  );
  const script = (request) =>
    JSON.stringify({
      statements: cases.map(({ statement, quote }) => ({
        passage: passageWith(textOf(request), quote),
        quote,
        statement,
      })),
    });
  const w = await indexed(files, { script: (request, index) => (index === 0 ? script(request) : { status: 400 }) });
  const lines = (await w.invoke('ask', { question: 'What are the figures?' })).answer.split('\n');
  expect(lines).toHaveLength(cases.length);
  expect(lines.filter((line, at) => cases[at].holds === line.includes('[unsupported]')).join('\n')).toBe('');
});

describe('in a run', () => {
  const FILES = {
    'sales.csv': 'Region,Units,Share\nNorth,120,0.871\nSouth,100,0.993\n',
    'lab.md': 'The flask held 10⁶ cells in all.\n\nThe fee is ~~forty euros a month~~ waived.\n',
  };
  const reads = { calls: Object.keys(FILES).map((path) => ({ name: 'read_file', args: { path } })) };
  const [NORTH, SOUTH] = ['[sales.csv: "North,120,0.871"]', '[sales.csv: "South,100,0.993"]'];

  test('a wrong figure goes back, and the corrected answer shows its rows and its arithmetic', async () => {
    const right = [
      `There are 3 points. North sold 120 ${NORTH} and South 100. ${SOUTH} That is 20% more [calc: (120 - 100) / 100 = 20%].`,
      `| Region | Units |\n|---|---|\n| North ${NORTH} | 120 |`,
      'The file does not mention 2025 [sales.csv: ""].',
    ];
    const w = await shelf(FILES, { script: [reads, `It is 0.993 ${NORTH}.`, right.join('\n\n')] });
    const { result } = await w.run();
    expect(textOf(w.requests[2])).toContain(
      '"It is 0.993" has 0.993, which the cited sentence or row (sales.csv, line 2) lacks',
    );
    expect(result.answer.split('\n\n')).toEqual([
      'There are 3 points. North sold 120 [1] and South 100. [2] That is 20% more (worked out: (120 - 100) / 100 = 20%).',
      '| Region | Units |\n|---|---|\n| North [1] | 120 |',
      'The file does not mention 2025.',
      '[1] sales.csv, line 2: Region: North | Units: 120 | Share: 0.871\n[2] sales.csv, line 3: Region: South | Units: 100 | Share: 0.993',
    ]);
  });

  test('a power, struck words, a later cell and a copied "worked out" do not slip through', async () => {
    const wrong = [
      'It held some [lab.md: "The flask held 106 cells"].',
      'There is a fee [lab.md: "forty euros a month"].',
      `| North ${NORTH} | 100 |`,
      `- North sold 125. It led ${NORTH}.`,
      'That is 30 more (worked out: 120 - 90 = 30).',
      `North did not report 90 units ${NORTH}.`,
      'See the chart [lab.md, page 1: figure].',
    ];
    const w = await shelf(FILES, { script: [reads, wrong.join('\n')] });
    const { result } = await w.run('--max-steps', '2');
    expect(result.citations.map(({ supported }) => supported)).toEqual(wrong.map(() => false));
  });

  test("a later turn may cite what an earlier turn's helper read, with the user's own numbers", async () => {
    const script = [
      call('delegate', { task: 'Read the sales.', mode: 'find' }),
      reads,
      'Read.',
      'Ready.',
      `North's 120 is short of 150 by 30 [calc: 150 - 120 = 30] ${NORTH}.`,
    ];
    const heddle = await (await shelf(FILES, { script })).openLibrary();
    const { sessionId } = await heddle.run('Have a helper read the sales.');
    expect(await heddle.run('Did North reach 150?', { session: sessionId })).toMatchObject({
      citations: [{ supported: true, columns: ['Region', 'Units', 'Share'] }],
    });
  });
});
