import sharp from 'sharp';
import { describe, expect, test } from 'vitest';
import { call } from '../../support/model-server.js';
import { indexed, passageWith } from '../../support/shelf.js';

const partsOf = ({ body }) =>
  body.messages.flatMap(({ content }) => (Array.isArray(content) ? content : { text: content }));
const textOf = (request) =>
  partsOf(request)
    .map(({ text }) => text)
    .join('\n');
const picturesIn = (request) => partsOf(request).filter(({ image_url }) => image_url).length;
const citing = (request, statement, quote, beside = quote) => ({
  passage: passageWith(textOf(request), beside),
  quote,
  statement,
});

describe('documents too long to read whole', () => {
  const clauses = Array.from(
    { length: 60 },
    (_, i) => `# Clause ${i}\n\nThe notice period of the contracts differs, case ${i}.`,
  );
  const FILES = {
    'acme-msa.md': clauses.join('\n\n'),
    'b.md': '---\ntitle: Globex agreement\n---\n\nEither side may end it with a warning of ninety days.',
    'c.md': 'Zebras are insured abroad.',
  };
  const ask = (w, question) => w.cli(['ask', question], { env: { HEDDLE_CONTEXT_TOKENS: '4000' } });

  test('are searched again with the words that the model gives, and what they lack is said with no quote', async () => {
    const script = (request, index) =>
      JSON.stringify(
        index === 0
          ? { searches: ['zebras'], statements: [] }
          : {
              statements: [citing(request, 'Animals are covered.', 'Zebras are insured abroad')],
              lacking: 'the premium',
            },
      );
    const w = await indexed(FILES, { script });
    const { code, stdout } = await ask(w, 'What notice period do the contracts have in each case?');
    expect(textOf(w.requests[0])).not.toContain('Zebras');
    expect(w.requests[1].body.messages.slice(0, 2)).toEqual(w.requests[0].body.messages);
    expect([code, w.requests.length]).toEqual([0, 2]);
    expect(stdout).toMatch(
      /^Animals are covered\. \[1\]\nNot in the documents, as far as a search shows .*: the premium\n/,
    );
  });

  test('are searched only so often, and each that a comparison names has a share', async () => {
    const w = await indexed(FILES, { script: () => JSON.stringify({ searches: ['notice'], statements: [] }) });
    const { stdout } = await ask(w, 'How does the notice period of the contracts of Acme and Globex differ?');
    expect(textOf(w.requests[0])).toContain('ninety days');
    expect([w.requests.length, stdout]).toEqual([3, expect.stringContaining('do not answer')]);
  });
});

describe('a figure', async () => {
  const png = await sharp({ create: { width: 40, height: 40, channels: 3, background: 'red' } })
    .png()
    .toBuffer();
  const outputs = [{ output_type: 'display_data', data: { 'image/png': png.toString('base64') } }];
  const FILES = {
    'sales.ipynb': JSON.stringify({ nbformat: 4, cells: [{ cell_type: 'code', source: 'plot(sales)', outputs }] }),
  };
  const fromFigure = (request) =>
    JSON.stringify({ statements: [citing(request, 'Sales peak at 42.', 'figure', '[Picture 1')] });
  const LISTED = 'Sales peak at 42. [1]\n\n[1] sales.ipynb, picture 1: read from the figure, and not checked by code';

  test('goes with the question, and is cited as not checked', async () => {
    const w = await indexed(FILES, { script: fromFigure });
    expect(await w.cli(['ask', 'Where do sales peak?'])).toMatchObject({ code: 0, stdout: `${LISTED}\n` });
    expect(w.requests.map(picturesIn)).toEqual([1]);
  });

  test('goes to the vision role, if there is one', async () => {
    const w = await indexed(FILES, {
      script: (request) => (picturesIn(request) ? 'A peak of 42.' : fromFigure(request)),
    });
    const { stdout } = await w.cli(['ask', 'Where do sales peak?'], {
      env: { HEDDLE_MODEL_VISION: 'compatible/eyes' },
    });
    expect([stdout, textOf(w.requests.at(-1))]).toEqual([`${LISTED}\n`, expect.stringContaining('A peak of 42.')]);
  });

  test('that the model refuses cannot be cited, and the answer says where it is', async () => {
    const w = await indexed(FILES, {
      script: (request) => (picturesIn(request) ? { status: 400 } : fromFigure(request)),
    });
    expect((await w.cli(['ask', 'Where do sales peak?'])).stdout).toContain(
      'Sales peak at 42. [unsupported]\nThe answer may be in a figure that was not looked at: sales.ipynb, picture 1.',
    );
  });

  test('that was not looked at is named by --each too', async () => {
    const script = (request) => (picturesIn(request) ? { status: 400 } : JSON.stringify({ statements: [] }));
    const w = await indexed({ ...FILES, 'other.md': 'Nothing of use.' }, { script });
    const { stdout } = await w.cli(['ask', 'Where do sales peak?', '--each']);
    expect(stdout).toMatch(/^sales.ipynb\n.*do not answer.*\n +The answer may be in a figure .*picture 1\.\n\nOf 2/);
  });

  test('that is all that a report cites leaves the run unchecked, and the verdict says why', async () => {
    const content = 'Sales peak at 42. [sales.ipynb, picture 1: figure]';
    const script = [
      call('read_file', { path: 'sales.ipynb', look: 1 }),
      call('write_file', { path: 'report.md', content }),
      'Done.',
      'Done.',
    ];
    const { result } = await (await indexed(FILES, { script })).run();
    expect([result.verdict, result.receipt.reason]).toEqual([
      'unchecked',
      "Only figures or scripts' output are cited, which code cannot check.",
    ]);
  });

  test("in a run, holds once it is looked at, and its line's words never do", async () => {
    const script = [
      call('search', { query: 'sales' }),
      'It peaks [sales.ipynb: "[Picture 1]"]. At 42 [sales.ipynb, picture 1: figure].',
      call('read_file', { path: 'sales.ipynb', look: 1 }),
      'Sales peak at 42. [sales.ipynb, picture 1: figure]',
    ];
    const w = await indexed(FILES, { script });
    const { result } = await w.run();
    expect(textOf(w.requests[2])).toMatch(/is from a figure's line[\s\S]*was not looked at/);
    expect(result.answer).toBe(LISTED);
    expect(result.verdict).not.toBe('verified');
  });
});
