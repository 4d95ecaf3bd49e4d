import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { pdf } from '../../support/documents.js';
import { call, hang, sse } from '../../support/model-server.js';
import { indexed, passageWith, shelf } from '../../support/shelf.js';
import { put } from '../../support/world.js';

const FILES = {
  'leave.md': '# Leave\n\nStaff get 25 days of paid leave a year.\nIt is unsafe to carry more than 5.5 days over.\n',
  'travel.pdf': pdf(['Contents.', 'Trains are booked in second class.']),
};
const LEAVE = 'Staff get 25 days of paid leave';
const TRAINS = 'Trains are booked in second class';

const textOf = ({ body }) => body.messages.map(({ content }) => content).join('\n');

/** A reply to `ask`. Each statement is its text, its quote, and words of the passage to name if not the quote's own. */
const says = (request, ...statements) =>
  JSON.stringify({
    statements: statements.map(([statement, quote, beside = quote]) => ({
      passage: /^P\d+$/.test(beside) ? beside : passageWith(textOf(request), beside),
      quote,
      statement,
    })),
  });
const inTurn =
  (...replies) =>
  (request, index) =>
    says(request, ...(replies[index] ?? replies.at(-1)));

describe('ask', () => {
  test('answers with numbered citations, each with its own place', async () => {
    const w = await indexed(FILES, {
      script: inTurn([
        ['You get 25 days.', LEAVE],
        ['Go second class.', TRAINS],
      ]),
    });
    const { code, stdout, stderr } = await w.cli(['ask', 'What are the rules?']);
    expect([code, stdout]).toEqual([
      0,
      `You get 25 days. [1]\nGo second class. [2]\n\n[1] leave.md, line 3: "${LEAVE}"\n[2] travel.pdf, page 2: "${TRAINS}"\n`,
    ]);
    expect(stderr).toContain('1 model call');
  });

  test('an invented quote goes back once, and is then marked unsupported and never shown', async () => {
    const invented = ['You get 40 days.', 'Staff get 40 days of paid leave', LEAVE];
    const w = await indexed(FILES, { script: inTurn([['Go second class.', TRAINS], invented], [invented]) });
    const { code, stdout } = await w.cli(['ask', 'How much leave?']);
    expect(code).toBe(5);
    expect(stdout).toMatch(
      /^Go second class\. \[1\]\nYou get 40 days\. \[unsupported\]\n\n\[1\] travel\.pdf.*\n\[unsupported\] 1 citation failed/,
    );
    expect(stdout).not.toContain('Staff get 40');
    expect(w.requests).toHaveLength(2);
    expect(textOf(w.requests[1])).toMatch(/Statement 2: P\d+ does not contain the words "Staff get 40 days/);
  });

  test('a corrected citation stands, and what was wrong is never printed', async () => {
    const w = await indexed(FILES, {
      script: inTurn([['You get 40 days.', 'forty days of leave', LEAVE]], [['You get 25 days.', LEAVE]]),
    });
    expect(await w.cli(['ask', 'How much leave?'])).toMatchObject({
      code: 0,
      stdout: `You get 25 days. [1]\n\n[1] leave.md, line 3: "${LEAVE}"\n`,
    });
  });

  test('a quote may differ in typesetting, but not in what it says', async () => {
    let quote;
    const text =
      "The **ﬁnal** fee is “25 euros”,\nwhich isn’t refunded — ever. It is unsafe above 5.5 bar. 今天讨论了\n部署方案。 Non-refundable fares can't go under -500 euros for _all_ of\n> the year.";
    const w = await indexed({ 'a.md': text }, { script: (request) => says(request, ['So it is.', quote, 'fee is']) });
    const holds = async (words) => {
      quote = words;
      return (await w.invoke('ask', { question: 'Fee?' })).citations[0];
    };
    expect(await holds('the final fee is "25 euros", which isn\'t refunded - ever.')).toMatchObject({
      supported: true,
      lines: [1, 2],
      quote: text.slice(0, text.indexOf('. It')),
    });
    expect(await holds('-500 euros for all of the year')).toMatchObject({ supported: true, lines: [3, 4] });
    expect(await holds('…讨论了部署方案')).toMatchObject({ supported: true, lines: [2, 3] });
    for (const words of [
      'safe above 5.5 bar',
      '5 euros”, which',
      'It is unsafe above 5',
      'which is refunded',
      'The final fee … refunded',
      'refundable fares',
      'Non-refundable fares can',
      '500 euros for all',
      'fee is',
      'It is',
      '',
      '...',
    ])
      expect(await holds(words), words).toMatchObject({ supported: false });
  });

  test('a true quote fails if its passage was not retrieved, or is not the one named', async () => {
    const filler = Array.from(
      { length: 700 },
      (_, i) => `# Topic ${i}\n\nSome words about leave and topic ${i}, to fill the corpus up.`,
    );
    let cited;
    const w = await indexed(
      { ...FILES, 'filler.md': filler.join('\n\n') },
      { script: (request) => says(request, ['Second.', TRAINS, cited]) },
    );
    cited = `P${(await w.hits('trains'))[0].id}`;
    expect(await w.invoke('ask', { question: 'paid leave', limit: 2 })).toMatchObject({
      readWhole: false,
      answered: false,
      citations: [{ problem: `${cited} was not retrieved or read in this run` }],
    });
    cited = LEAVE;
    expect((await w.invoke('ask', { question: 'paid leave and trains' })).citations).toMatchObject([
      { supported: false },
    ]);
  });

  test('marks that the model writes itself are not shown', async () => {
    const w = await indexed(FILES, {
      script: inTurn([['You get 25 days[7] [P9: "made up"], in [25, 25], as `days[1]` says.', LEAVE]]),
    });
    expect((await w.invoke('ask', { question: 'Leave?' })).answer).toBe(
      'You get 25 days(7), in [25, 25], as `days[1]` says. [1]',
    );
  });

  test('each copy of a repeated paragraph is cited at its own place', async () => {
    const twice = 'Wear gloves when you handle the acid.';
    const script = (request) =>
      says(request, ...[...textOf(request).matchAll(/^\[(P\d+)\]/gm)].map(([, id]) => ['Wear gloves.', twice, id]));
    const w = await indexed({ 'lab.txt': `${twice}\n\nThen rinse.\n\n\n${twice}\n` }, { script });
    const { answer, citations } = await w.invoke('ask', { question: 'Gloves?' });
    expect([answer, citations.map(({ lines }) => lines)]).toEqual([
      'Wear gloves. [1][2]',
      [
        [1, 1],
        [6, 6],
      ],
    ]);
  });

  test('a statement is printed as soon as it is checked, while the model goes on', async () => {
    const go = Promise.withResolvers();
    const script = (request) => {
      const [first, second] = says(request, ['You get 25 days.', LEAVE], ['Go second class.', TRAINS]).split(
        /(?<=\},)/,
      );
      const delta = (content, finish_reason) => sse([{ choices: [{ index: 0, delta: { content }, finish_reason }] }]);
      return {
        async raw(response) {
          response.write(delta(first));
          await go.promise;
          response.end(delta(second, 'stop'));
        },
      };
    };
    const asking = (await indexed(FILES, { script })).spawn(['ask', 'Rules?']);
    await expect.poll(asking.output, { timeout: 20_000 }).toMatch(/^You get 25 days\. \[1\](?!\n)/);
    go.resolve();
    expect((await asking.done).stdout).toMatch(/^You get 25 days\. \[1\]\nGo second class\. \[2\]\n\n\[1\]/);
  });

  test('with no answer it says so, with the files that it could not take into account', async () => {
    const w = await indexed({ ...FILES, 'broken.pdf': 'nothing', 'broken.docx': 'nothing' }, { script: inTurn([]) });
    put(join(w.workspace, 'new.md'), 'The moon is far.');
    expect(await w.cli(['ask', 'How far is the moon?'])).toMatchObject({
      code: 0,
      stdout:
        'The documents do not answer this question.\n\n2 files could not be read. See "heddle sources list --problems".\n',
    });
    expect(textOf(w.requests[0])).toContain('The moon is far.');
  });

  test('a corpus that fits the budget is read whole, and one that does not is searched', async () => {
    const parts = Array.from({ length: 60 }, (_, i) => `# Part ${i}\n\nFact number ${i} is about nothing much at all.`);
    const w = await indexed({ 'a.md': parts.join('\n\n') }, { script: inTurn([]) });
    const passagesSent = async (env) => {
      const { readWhole } = (await w.cli(['ask', 'Fact?', '--json'], { env })).json;
      return [readWhole, textOf(w.requests.at(-1)).match(/^\[P\d+\]/gm).length];
    };
    expect(await passagesSent()).toEqual([true, 60]);
    expect(await passagesSent({ HEDDLE_CONTEXT_TOKENS: '4000' })).toEqual([false, 8]);
  });

  test('a source that changed since it was indexed is cited as it is now', async () => {
    const w = await indexed(FILES, { script: inTurn([['You get 30 days.', 'Staff get 30 days']]) });
    put(join(w.workspace, 'leave.md'), 'Staff get 30 days.');
    expect((await w.cli(['ask', 'Leave?'])).stdout).toMatch(/\[1\] leave\.md, line 1: "Staff get 30 days"\n$/);
  });

  const CONTRACTS = Object.fromEntries(
    ['a', 'b', 'c', 'd'].map((name) => [
      `${name}.md`,
      name === 'b' ? 'Nothing of note.' : `Contract ${name} ends in May.`,
    ]),
  );
  const aboutOne = (request) => {
    const [quote] = /Contract \w ends in May/.exec(textOf(request)) ?? [];
    return quote ? says(request, ['In May.', quote]) : says(request);
  };

  test('--each asks every document, and after a kill asks only the rest, and any that changed', async () => {
    const w = await indexed(CONTRACTS, { script: (request, index) => (index === 3 ? hang : aboutOne(request)) });
    const first = w.spawn(['ask', 'When does it end?', '--each']);
    await w.untilRequests(4);
    first.child.kill('SIGKILL');
    await first.done;
    put(join(w.workspace, 'c.md'), 'Contract z ends in May.');
    await w.index();

    const { code, stdout } = await w.cli(['ask', 'When does it end?', '--each']);
    expect(w.requests.slice(4).map((request) => /\] (\w\.md)/.exec(textOf(request))[1])).toEqual(['c.md', 'd.md']);
    expect(code).toBe(0);
    expect(stdout.match(/^\w\.md$/gm)).toEqual(['a.md', 'c.md', 'd.md']);
    expect(stdout).toContain('  In May. [1]\n  [1] c.md, line 1: "Contract z ends in May"');
    expect(stdout).toContain('Of 4 documents asked, 3 answered the question.');
  });

  test('--each goes past a document that fails, stops at a limit in dollars, and keeps its answers', async () => {
    let broken = true;
    const script = (request) => ({
      text: broken && textOf(request).includes('Nothing of note') ? 'no JSON' : aboutOne(request),
      usage: { input: 1_000_000 },
    });
    const w = await indexed(CONTRACTS, { script });
    put(join(w.home, 'config.toml'), '[models.catalog."compatible/scripted"]\ninput = 1\noutput = 0\n');
    const stopped = await w.cli(['ask', 'When?', '--each', '--max-cost', '4.5', '--json']);
    expect(stopped).toMatchObject({
      code: 1,
      json: {
        remaining: 2,
        stopped: 'The limit of $4.50 was reached.',
        documents: [{ answered: true }, { error: expect.any(String) }, { answered: true }],
      },
    });
    broken = false;
    expect(await w.cli(['ask', 'When?', '--each', '--json'])).toMatchObject({
      code: 0,
      json: { remaining: 0, usage: { modelCalls: 2 } },
    });
  });
});

describe('the agent', () => {
  /** Searches, then gives these answers in turn, with the number of the passage on leave for "@". */
  const searchThen =
    (...answers) =>
    (request, index) =>
      index === 0
        ? call('search', { query: 'leave' })
        : (answers[index - 1] ?? answers.at(-1)).replaceAll('@', passageWith(request.results[0], LEAVE));

  test('is offered search once documents are indexed, without the inputs that are for people', async () => {
    const w = await shelf(FILES);
    const offered = async () => {
      await w.run();
      return w.requests.at(-1).body.tools.find((tool) => tool.function.name === 'search')?.function.parameters
        .properties;
    };
    expect(await offered()).toBeUndefined();
    await w.index();
    expect(Object.keys(await offered())).toEqual(['query', 'limit', 'path']);
    expect(w.embedder.texts).toHaveLength(3);
  });

  test('has its citations checked, numbered and listed', async () => {
    const w = await indexed(FILES, {
      script: searchThen(
        `It is 25 days [@: "${LEAVE}"], in [1, 25].\n\n- So:\n    \`\`\`\n    say("a", [2])\n    \`\`\``,
      ),
    });
    const { result } = await w.run();
    expect(result.answer).toBe(
      `It is 25 days [1], in [1, 25].\n\n- So:\n    \`\`\`\n    say("a", [2])\n    \`\`\`\n\n[1] leave.md, line 3: "${LEAVE}"`,
    );
    expect(result.citations).toEqual([
      {
        supported: true,
        number: 1,
        source: 'leave.md',
        title: 'Leave',
        section: 'Leave',
        lines: [3, 3],
        quote: LEAVE,
        excerpt: `${LEAVE} a year.`,
      },
    ]);
    expect((await w.cli(['runs', 'show', 'last', '--json'])).json).toMatchObject({
      answer: result.answer,
      citations: result.citations,
    });
  });

  test.for([
    '[@: "Staff get 40 days of paid leave"]',
    `[P999: "${LEAVE}"]`,
    `[unread.md: "${LEAVE}"]`,
    '[leave.md:3: "Staff get 40 days"]',
    '[@]',
    '[1]',
  ])('is sent back once for %s, which is then marked unsupported', async (marker) => {
    const w = await indexed(FILES, { script: searchThen(`It is 40 days ${marker}.`) });
    const { result, events } = await w.run();
    expect(result).toMatchObject({
      stop: 'answered',
      citations: [{ supported: false }],
      answer: expect.stringMatching(/^It is 40 days \[unsupported\]\./),
    });
    expect(events.filter(({ type }) => type === 'objected')).toHaveLength(1);
    expect(w.requests).toHaveLength(3);
  });

  test.for([
    [`A [@: "${LEAVE}" (line 3)]\nB.\nC [@: 「${LEAVE}」] D.`, 'A [1]\nB.\nC [1] D.'],
    [`A [@: "${LEAVE}"; @: "It is unsafe to carry"].`, 'A [1][2].'],
    [`A [@: "${LEAVE}"] and a car[1].`, 'A [1] and a car[unsupported].'],
    [`A [P7: "never closed. B [@: "${LEAVE}"].`, 'A [P7: "never closed. B [1].'],
  ])('writes %j, and people see %j', async ([written, seen]) => {
    const w = await indexed(FILES, { script: searchThen(written) });
    expect((await (await w.openLibrary()).run('Leave?')).answer.split('\n\n')[0]).toBe(seen);
  });

  test('never gets a mark that its answer uses for something else', async () => {
    const script = [
      call('read_file', { path: 'my [v2] notes.md' }),
      `Step [1] is leave [my [v2] notes.md: "${LEAVE}"].`,
    ];
    const w = await shelf({ 'my [v2] notes.md': LEAVE }, { script });
    expect((await w.run()).result.answer).toMatch(/^Step \[1\] is leave \[2\]\.\n\n\[2\] my \[v2\] notes/);
  });

  test('may correct a citation, after a kill too', async () => {
    const answers = searchThen('Forty [@: "Staff get 40 days of paid leave"].', '', `It is 25 [@: "${LEAVE}"].`);
    const w = await indexed(FILES, { script: (request, index) => (index === 2 ? hang : answers(request, index)) });
    const first = w.spawn(['run', 'How much leave?']);
    await w.untilRequests(3);
    first.child.kill('SIGKILL');
    await first.done;
    expect((await w.cli(['runs', 'show', 'last', '--json'])).json.answer).toMatch(/^Forty \[unsupported\]/);
    expect((await w.resume()).result).toMatchObject({
      answer: expect.stringMatching(/^It is 25 \[1\]/),
      citations: [{ supported: true }],
    });
  });

  test('with no budget for another try, has a failed citation marked at once', async () => {
    const w = await indexed(FILES, { script: searchThen('Forty [@: "Staff get 40 days of paid leave"].') });
    expect((await w.run('--max-steps', '2')).result.answer).toMatch(/^Forty \[unsupported\]/);
    expect(w.requests).toHaveLength(2);
  });

  test('may cite a file that it read, as far as it read it', async () => {
    const reads = {
      calls: [
        { name: 'read_file', args: { path: 'travel.pdf', offset: 5 } },
        { name: 'read_file', args: { path: './leave.md', offset: 3, limit: 1 } },
      ],
    };
    const answer = `A [travel.pdf, page 9: “${TRAINS}”]. B [leave.md: "${LEAVE}"]. C [leave.md: "It is unsafe to carry more"].`;
    const w = await shelf(FILES, { script: [reads, answer] });
    expect((await w.run()).result.citations).toMatchObject([
      { supported: true, source: 'travel.pdf', page: 2 },
      { supported: true, source: 'leave.md', lines: [3, 3] },
      { supported: false },
    ]);
  });

  test('keeps its brackets when it has used no document', async () => {
    const answer =
      'Steps [1] and [2] fix [P1: login] in [Node.js "22"]. Try [key: "value"] or [f.name for f in "abc"].';
    const w = await shelf(FILES, { script: [answer] });
    expect((await w.run()).result).toMatchObject({ answer, usage: { modelCalls: 1 } });
  });
});
