import { chmodSync, globSync, readdirSync, statSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from 'node:sqlite';
import { strFromU8, unzipSync } from 'fflate';
import { describe, expect, test } from 'vitest';
import { call, hang } from '../../support/model-server.js';
import { approve, isJudge, isPlanner, planned } from '../../support/proof.js';
import { world } from '../../support/world.js';

const HEADINGS = ['Origins', 'Trade', 'Outlook'];

/** Text of exactly `count` words, none of which another stem has. */
const prose = (stem, count) => `${Array.from({ length: count }, (_, i) => `${stem}${i}`).join(' ')}.`;
const sectionsOf = (headings, length = 100) =>
  headings.map((heading) => ({ heading, brief: `About ${heading}`, length }));
const json = (value) => (value.raw || value.status ? value : JSON.stringify(value));
const asks = (request, field) => request.schema?.properties?.[field] !== undefined;
const headingsIn = (text) => text.match(/^#+ .*/gm);

/**
 * A world whose agent makes `calls` of write_document, and answers with the last result. `outlines` are laid over a plain outline, one a request. `drafts` has,
 * by heading, the replies that come before a good one. `other` answers a researcher.
 */
async function writer({
  outlines = [{}],
  drafts = {},
  calls = [{ path: '.' }],
  other = () => 'done',
  first,
  ...options
} = {}) {
  const seen = { outlines: [], sections: [] };
  const script = (request) => {
    if (isPlanner(request)) return planned();
    if (isJudge(request)) return approve(request);
    if (asks(request, 'sections')) {
      const changes = outlines[seen.outlines.push(request) - 1] ?? outlines.at(-1);
      const plain = { length: 1200, unit: 'words', bound: 'about', path: '', format: 'markdown', questions: [] };
      return json({ title: 'The Harbour', ...plain, sections: sectionsOf(HEADINGS), ...changes });
    }
    const [, heading, length] = /Write section \d+, "(.*)", in about ([\d,]+)/.exec(request.said[0]) ?? [];
    if (!heading) {
      const { results, said } = request;
      if (said[0].includes('whose writer will see') || said.at(-1).includes('test -f')) return other(request);
      if (first && results.length === 0) return first;
      const input = calls[results.length - (first ? 1 : 0)];
      return input ? call('write_document', { brief: 'For pilots', ...input }) : results.at(-1);
    }
    seen.sections.push({ heading, said: request.said, raw: request.raw });
    const draft = drafts[heading]?.shift() ?? prose(heading.toLowerCase(), Number(length.replace(',', '')));
    return json(typeof draft === 'string' ? { text: draft, facts: [`${heading} is settled`] } : draft);
  };
  const w = await world({ roles: ['planner', 'judge'], ...options, script });
  const write = (goal = 'Write 1,200 words on the harbour', ...flags) =>
    w.cli(['run', goal, '--verify', '--json', ...flags]);
  return { ...w, seen, write, asked: () => seen.sections.map(({ heading }) => heading) };
}

describe('write_document', () => {
  test('writes each section from the ledger and the end of the one before, and saves a file that undo takes back', async () => {
    const sections = sectionsOf(HEADINGS).with(1, { heading: 'Trade', brief: 'Exports', length: 200 });
    const w = await writer({
      outlines: [{ sections }],
      drafts: { Origins: [`## 1. Origins\n\n${prose('origins', 290)}`] },
    });
    const { result, events } = await w.write();

    expect(result).toMatchObject({ stop: 'answered', files: ['the-harbour.md'] });
    expect(result.answer).toBe(`Saved "The Harbour" as the-harbour.md: 3 sections, 1,190 words (target 1,200).

- Origins: 290 words (target 300)
- Trade: 600 words (target 600)
- Outlook: 300 words (target 300)`);
    expect(headingsIn(w.read('the-harbour.md'))).toEqual(['# The Harbour', '## Origins', '## Trade', '## Outlook']);
    expect(events.map(({ message }) => message)).toContain('Writing section 2 of 3: Trade (600 words).');

    const [last] = w.seen.sections[2].said;
    for (const part of [
      'on the harbour',
      'For pilots',
      '2. Trade: Exports',
      '- Origins is settled\n- Trade is settled',
      'trade599.',
    ])
      expect(last).toContain(part);
    expect(last).not.toMatch(/origins\d|trade0 /);

    await w.cli(['runs', 'undo', 'last']);
    expect(w.has('the-harbour.md')).toBe(false);
  });

  test('a section goes back with the reason, and what still falls short is kept and said', async () => {
    const broken = `${prose('a', 200)}\n\nAside\n---\n\n\`\`\`sh\n# a comment\n${prose('b', 200)}`;
    const w = await writer({
      drafts: {
        Origins: [broken, broken, broken],
        Trade: [prose('a', 200).repeat(2), `${prose('c', 20)} `.repeat(20)],
        Outlook: [prose('d', 90), prose('e', 250), prose('f', 10)],
      },
    });
    const { answer } = (await w.write()).result;

    const reasons = w.seen.sections.map(({ said }) => said[1]);
    expect(reasons[1]).toMatch(/top-level heading, "Aside".*code fence open/s);
    expect(reasons[4]).toContain('It repeats much of the section "Origins".');
    expect(reasons[5]).toContain('It repeats itself.');
    expect(reasons).toHaveLength(9);
    expect(answer).toContain('- Outlook: 250 words (target 400)');
    expect(answer.split('Where it falls short:\n')[1]).toBe(
      '- "Outlook" was kept as it is. It is too short: 250 words, where 320 to 480 are wanted.',
    );
    expect(w.read('the-harbour.md')).toMatch(/\n### Aside\n\n```sh\n# a comment\n.*b199\.\n```\n\n## Trade\n/);
  });

  test('an outline with a heading twice or too long a section goes back, and "at least" raises the target', async () => {
    const bad = { length: 4000, sections: sectionsOf(['Trade', '2. trade']) };
    const w = await writer({ outlines: [bad, { bound: 'at least' }] });
    expect((await w.write()).result.answer).toContain('3 sections, 1,500 words (target 1,500)');
    expect(w.seen.outlines[1].said[1]).toMatch(/same heading.*over 1,500 words.*3 or more sections/s);
  });

  test('requests stay inside a small window however much was settled, and the limit on sections is said', async () => {
    const headings = Array.from({ length: 42 }, (_, i) => `Part${i}x`);
    const facts = (heading) => Array.from({ length: 20 }, (_, i) => `${heading} fact ${i} ${i ? 'y'.repeat(300) : ''}`);
    const drafts = Object.fromEntries(headings.map((h) => [h, [{ text: prose(h, 100), facts: facts(h) }]]));
    const env = { HEDDLE_CONTEXT_TOKENS: '4096' };
    const w = await writer({ env, drafts, outlines: [{ length: 4000, sections: sectionsOf(headings) }] });

    expect((await w.write()).result.answer).toContain('Only the first 40 of 42 sections were written');
    expect(Math.max(...w.seen.sections.map(({ raw }) => raw.length))).toBeLessThan(2 * 4096);
    expect(w.seen.sections.at(-1).said[0]).toMatch(/Part0x fact 0.*Part38x fact 0/s);
  });

  test.each([
    ['words', 9],
    ['characters', 16],
  ])('Chinese is counted in %s', async (unit, length) => {
    const w = await writer({
      outlines: [{ title: '港口报告', unit, length, sections: sectionsOf(['历史']) }],
      drafts: { 历史: ['我们今天在**北京**学习中国的历史文化'] },
    });
    expect((await w.write()).result.answer).toMatch(`港口报告.md: 1 section, ${length} ${unit} (target ${length})`);
    expect(w.asked()).toEqual(['历史']);
  });

  test('research comes before the sections are planned, and cannot move the file', async () => {
    const w = await writer({
      files: { 'notes.md': 'The quay is 412 metres long.' },
      outlines: [{ questions: ['How long is the quay?'] }, { path: 'notes.md', sections: sectionsOf(['Quay']) }],
      other: ({ results }) => (results.length > 0 ? `Found: ${results[0]}` : call('read_file', { path: 'notes.md' })),
    });
    expect((await w.write('Write 1,200 words from notes.md')).result.files).toEqual(['the-harbour.md']);
    expect(w.asked()).toEqual(['Quay']);
    for (const { said } of [w.seen.outlines[1], w.seen.sections[0]]) expect(said[0]).toContain('412 metres');
  });

  test('what the agent has read and what a researcher cites reach the saved file as footnotes', async () => {
    const cited = 'The quay is 412 metres long [notes.md: "quay is 412 metres long"].';
    const w = await writer({
      files: { 'notes.md': 'The quay is 412 metres long.', 'tides.md': 'Tides are slight.' },
      first: call('read_file', { path: 'tides.md' }),
      outlines: [{ questions: ['How long is the quay?'] }, { length: 30, sections: sectionsOf(['Quay']) }],
      other: ({ results }) => (results.length > 0 ? cited : call('read_file', { path: 'notes.md' })),
      drafts: { Quay: [`${cited} ${prose('quay', 24)}`] },
    });
    const { result } = await w.write();
    expect(w.seen.sections[0].said[0]).toContain('Tides are slight.');
    expect(w.seen.sections[0].said[0]).toContain(cited);
    expect(w.read('the-harbour.md')).toMatch(/metres long\.\[\^1\].*\[\^1\]: notes\.md, line 1: “quay is 412/s);
    expect(result.citations).toMatchObject([{ supported: true, source: 'notes.md' }]);
  });

  test('research that is refused is said, and the document is still written', async () => {
    const w = await writer({ outlines: [{ questions: ['How long is the quay?'] }] });
    const result = await (await w.open({ tools: ['write_document', 'write_file'] })).run('Write it');
    expect(result.answer).toContain('no answer to "How long is the quay?"');
    expect(result.files).toEqual(['the-harbour.md']);
  });

  test('a document that fails its check goes to the agent, and is not written again', async () => {
    const replies = [call('write_file', { path: 'sources.md', content: 'None.' }), 'The sources are listed.'];
    const w = await writer({ other: () => replies.shift() });
    const { result } = await w.write(undefined, '--check', 'test -f sources.md');
    expect(result).toMatchObject({ stop: 'answered', answer: 'The sources are listed.' });
    expect(result.files.toSorted()).toEqual(['sources.md', 'the-harbour.md']);
    expect([w.seen.outlines.length, w.asked()]).toEqual([1, HEADINGS]);
  });

  test('a resume after a kill, an outage and a budget stop asks for no finished section again', async () => {
    const w = await writer({ drafts: { Trade: [hang, { status: 401 }] } });
    const { child, done } = w.spawn(['run', 'Write 1,200 words', '--verify']);
    await expect.poll(w.asked, { timeout: 20_000, interval: 10 }).toContain('Trade');
    child.kill('SIGKILL');
    await done;

    const { stop, usage } = (await w.resume()).result;
    expect(stop).toBe('failed');
    expect((await w.resume('--max-calls', String(usage.modelCalls + 1))).result.stop).toBe('budget_exhausted');
    expect((await w.resume('--max-calls', '50')).result).toMatchObject({ stop: 'answered', files: ['the-harbour.md'] });
    expect(w.asked()).toEqual(['Origins', 'Trade', 'Trade', 'Trade', 'Outlook']);
    expect(w.seen.outlines).toHaveLength(1);
    expect(w.seen.sections.at(-1).said[0]).toContain('Origins is settled');
  });

  test('each brief is a document of its own, and the same brief is not paid for twice', async () => {
    const [a, b] = [{ path: 'a.md' }, { brief: 'For divers', path: 'b.md' }];
    const w = await writer({ calls: [a, b, a] });
    expect((await w.write()).result.files).toEqual(['a.md', 'b.md']);
    expect(w.asked()).toEqual([...HEADINGS, ...HEADINGS]);
  });

  test('a stored run whose planner chose the document goes on from its drafts', async () => {
    const w = await writer({ drafts: { Trade: [{ status: 401 }] } });
    await w.write();
    {
      // Such a run has its drafts, and no call that they belong to.
      using store = new DatabaseSync(globSync(join(w.home, '*.db'))[0]);
      const events = store.prepare('SELECT run, at, clock, event FROM events ORDER BY seq').all();
      store.exec('DELETE FROM events');
      const old = events.filter(({ event }) => !/^\{"type":"(decided|tool\.started|kept","key":"request)"/.test(event));
      for (const [i, { run, at, clock, event }] of old.entries()) {
        const text = event.replace('"type":"planned"', '$&,"workflow":"document"');
        store.prepare('INSERT INTO events VALUES (?, ?, ?, ?, ?)').run(run, i + 1, at, clock, text);
      }
    }
    expect((await w.cli(['runs', 'show'])).stdout).not.toContain('write_document');
    expect((await w.resume()).result).toMatchObject({ stop: 'answered', files: ['the-harbour.md'] });
    expect(w.asked()).toEqual(['Origins', 'Trade', 'Trade', 'Outlook']);
  });

  test.each([
    ['Write a 4,000-word guide', true],
    ['Draft a report from notes.md, in five sections', true],
    ['Write a short report on the tender', true],
    ['Change the date in offer.docx', true],
    ['Fix the bug in this report', false],
    ['Sum it up in 50 words', false],
    ['Fix the sections of the parser', false],
  ])('for "%s", it is loaded from the start: %s', async (goal, isLoaded) => {
    const w = await world({ script: ['done'] });
    await w.cli(['run', goal]);
    expect(w.requests[0].tools.includes('write_document')).toBe(isLoaded);
  });
});

describe('saving', () => {
  const files = { 'the-harbour.md': 'mine', 'docs/old-plan.md': 'mine', 'plan.md': 'mine' };

  test.each([
    ['Write it', { path: '.' }, 'the-harbour-2.md:'],
    ['Write it', { path: 'plan.md' }, 'plan-2.md:'],
    ['Write it from docs/old-plan.md', { path: 'plan.md' }, 'plan-2.md:'],
    ['Write it for Word', { format: 'docx' }, 'the-harbour.docx:'],
    ['Write it as plan.md.', { path: 'plan.md' }, 'plan.md, in place of'],
    ['Write it as docs/plan.md', { path: 'plan.md' }, 'docs/plan.md:'],
    ['Write it in docs', { path: 'docs/', format: 'docx' }, 'docs/the-harbour.docx:'],
    ['Write it as plan.pdf', { path: 'plan.pdf' }, 'plan-2.md:'],
  ])('"%s", read as %o, is saved as %s', async (goal, outline, said) => {
    const w = await writer({ files, outlines: [outline], calls: [{ path: outline.path }] });
    const { result } = await w.write(goal);
    expect(result.answer).toContain(`" as ${said}`);
    expect(result.files).toEqual([said.split(/[,:]/)[0]]);
    const [path] = result.files;
    const text = path.endsWith('.docx') ? (await w.cli(['call', 'read_file', path])).stdout : w.read(path);
    expect(text).toContain('## Outlook\n\noutlook0 ');
  });

  test('a file that the user named is written though the call leaves it out', async () => {
    const w = await writer({ outlines: [{ path: 'plan.md' }], calls: [{}] });
    expect((await w.write('Write it as plan.md')).result.files).toEqual(['plan.md']);
  });

  test.each([
    ['--no-network', '', /outlook399\.$/],
    ['--read-only', 'a.md', /outlook399\.$/],
    ['--no-workspace', 'a.md', /outlook399\.$/],
    ['--no-network', '../out.md', /outlook399\.\n\n---\n.*could not be saved.*outside the workspace/s],
  ])('with %s and the path "%s", the answer is the document', async (flag, path, ending) => {
    const w = await writer({ calls: [{ path }] });
    const { result } = await w.write(`Write it ${path}`, flag);
    expect(result.answer).toMatch(/^# The Harbour\n\n## Origins\n/);
    expect(result.answer).toMatch(ending);
    expect([readdirSync(w.workspace), w.has('../out.md')]).toEqual([[], false]);
  });
});

describe('write_docx', () => {
  const guide = `# Guide

R&amp;D is **bold**, *slanted* and \`a<b\`.\x0c See [the web](https://example.com/) or [this](file:///bin/sh).

3. three
   - inner

\`\`\`
if (a < b) {
}
\`\`\`

| Port | Tonnes |
|---|--:|
| Oslo | 51 |
`;

  test('the agent converts a file, with real styles, and undo brings the old one back', async () => {
    const w = await world({
      files: { 'guide.md': guide, 'guide.docx': 'old' },
      script: [
        call('load_tools', { group: 'writing' }),
        call('write_docx', { path: 'guide.docx', from: 'guide.md' }),
        call('read_file', { path: 'guide.docx' }),
        'done',
      ],
    });
    chmodSync(join(w.workspace, 'guide.docx'), 0o640);
    await w.run();
    expect(w.requests.at(-1).results[2]).toContain(
      '# Guide\n\nR&D is bold, slanted and a<b. See the web or this.\n\n3. three\n\n- inner\n\nif (a < b) {\n}\n\nPort | Tonnes\nOslo | 51',
    );
    const parts = unzipSync(w.read('guide.docx', null));
    const xml = (name) => strFromU8(parts[`word/${name}`]);
    for (const mark of [
      '"Title"',
      '<w:b/>',
      '<w:i/>',
      '"InlineCode"',
      '"Code"',
      '<w:ilvl w:val="1"/>',
      '<w:tblHeader/>',
    ])
      expect(xml('document.xml')).toContain(mark);
    expect(xml('document.xml')).not.toContain('\x0c');
    expect(xml('numbering.xml')).toContain('<w:start w:val="3"/>');
    expect(xml('_rels/document.xml.rels').match(/Target="\w+:[^"]*"/g)).toEqual(['Target="https://example.com/"']);
    expect(statSync(join(w.workspace, 'guide.docx')).mode & 0o777).toBe(0o640);

    await w.cli(['runs', 'undo', 'last']);
    expect(w.read('guide.docx')).toBe('old');
  });

  test('bad input and paths outside the workspace are refused, and leave nothing behind', async () => {
    const refusals = [
      [{ path: '../a.docx', content: 'x' }, 'outside the workspace'],
      [{ path: 'a.docx', from: 'out/a.md' }, 'through a link'],
      [{ path: 'a.md', content: 'x' }, 'does not end in .docx'],
      [{ path: 'a.docx' }, 'Give either'],
      [{ path: 'a.docx', from: 'none.md' }, 'There is no file none.md'],
      [{ path: 'a.docx', from: 'big.md' }, 'over the limit of 2 MB'],
      [{ path: 'big.md/a.docx', content: 'x' }, 'Could not write'],
    ];
    const calls = refusals.map(([args]) => ({ name: 'write_docx', args }));
    const w = await world({ files: { 'big.md': 'x'.repeat(2_000_001) }, script: [{ calls }, 'done'] });
    symlinkSync(w.user, join(w.workspace, 'out'));
    await w.run();
    expect(w.requests[1].results).toEqual(refusals.map(([, reason]) => expect.stringContaining(reason)));
    expect(readdirSync(w.workspace)).toEqual(['big.md', 'out']);
  });
});
