import { chmodSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { call } from '../../support/model-server.js';
import { put, requiresSandbox, world } from '../../support/world.js';

const skill = (name, description = `About ${name}.`, body = `How to ${name}.`) =>
  `---\nname: ${name}\ndescription: ${description}\n---\n\n${body}\n`;

function link(target, path) {
  mkdirSync(dirname(path), { recursive: true });
  symlinkSync(target, path);
}

const calls = (...inputs) => ({ calls: inputs.map((args) => ({ name: 'read_skill', args })) });
const listOf = ({ system }) => /no longer in view\.\n(.*?)(\n\n|$)/s.exec(system)?.[1];
const byName = (skills) => Object.fromEntries(skills.map((found) => [found.name, found]));

test('a skill is listed by its description, and it and its files are read on demand', async () => {
  const w = await world({
    files: {
      '.agents/skills/notes/SKILL.md': skill('notes', 'Write release notes.', 'See references/style.md.'),
      '.agents/skills/notes/references/style.md': 'Use the past tense.\r\n',
      '.agents/skills/notes/logo.png': Buffer.of(137, 80, 0, 0),
    },
    script: [
      calls(
        { name: 'Notes' },
        { name: 'notes', path: 'references/style.md' },
        { name: 'notes', path: '.' },
        { name: 'note' },
        { name: 'notes', path: 'logo.png' },
        { name: 'notes', path: 'gone.md' },
      ),
      'done',
    ],
  });
  await (await w.open()).run('Write the notes', { readOnly: true });
  expect(listOf(w.requests[0])).toBe('- notes: Write release notes.');
  expect(w.requests[0].raw).not.toContain('See references');
  expect(w.requests[1].results).toEqual([
    expect.stringMatching(
      /logo\.png, references\/style\.md\n.*\.agents\/skills\/notes\/.*\n\nSee references\/style\.md\.$/,
    ),
    'Use the past tense.\n',
    'SKILL.md\nlogo.png\nreferences/style.md',
    'Error: There is no skill "note". Did you mean "notes"?',
    'Error: logo.png is a binary file, not text.',
    'Error: The skill has no gone.md. The path "." lists its files.',
  ]);
});

test('with no skill to offer, the first request is the same to the byte', async () => {
  const w = await world();
  const first = async (options) => {
    await (await w.open({ ...options, home: join(w.folder, `home-${w.requests.length}`) })).run('Hello');
    return w.requests.at(-1).raw;
  };
  put(join(w.workspace, '.claude/skills/bad/SKILL.md'), 'No front matter.');
  put(join(w.workspace, '.claude/skills/ship/SKILL.md'), skill('ship', 'Ship.\ndisable-model-invocation: true'));
  const off = { config: { skills: { enabled: false } } };
  expect(await first()).toBe(await first(off));
  put(join(w.workspace, '.claude/skills/good/SKILL.md'), skill('good'));
  expect(await first(off)).not.toMatch(/read_skill|About good/);
  expect(await first({ tools: ['read_file'] })).not.toMatch(/read_skill|About good/);
  expect(await first()).toContain('About good.');
});

test('front matter as people really write it gives the same description', async () => {
  const said = 'Use when: fixing C# or issue #12, "now"';
  const plain = (name) => skill(name, said);
  const files = {
    'colon/SKILL.md': plain('colon'),
    'crlf/SKILL.md': `\uFEFF${plain('crlf').replaceAll('\n', '\r\n')}`,
    'wide/SKILL.md': Buffer.from(`\uFEFF${plain('wide')}`, 'utf16le'),
    'lower/skill.md': `\n${plain('lower').replaceAll('---', '---  ').replace('description', 'Description')}`,
    'folded/SKILL.md': skill('folded', `>-\n  ${said.replace(' or', '\n  or')}\nmetadata:\n  description: other`),
    'literal/SKILL.md': skill('literal', `| # why\n\t${said.replace(' or', '\n\n\tor')}`),
    'wrapped/SKILL.md': skill('wrapped # mine', said.replace(' or', '\nor')),
    'quoted/SKILL.md': skill('"quoted"', JSON.stringify(said).replace('U', '\\x55')),
    'misquoted/SKILL.md': skill('misquoted', `"${said}"`),
    'indented/SKILL.md': `---\n  name: indented\n  description: '${said}'\n---`,
    'nameless/SKILL.md': `---\ndescription: ${said}\n---\n`,
  };
  const w = await world();
  for (const [path, content] of Object.entries(files)) put(join(w.workspace, '.agents/skills', path), content);
  const { skills } = (await (await w.open()).invoke('skills')).value;
  expect(skills.map(({ name, description, status }) => [name, description, status])).toEqual(
    Object.keys(files)
      .sort()
      .map((path) => [dirname(path), said, 'offered']),
  );
});

test('a broken skill is reported, and the run goes on with the others', async () => {
  const w = await world({
    files: {
      '.agents/skills/README.md': 'Not a skill.',
      '.agents/skills/shared/lib.py': '',
      '.agents/skills/bare/SKILL.md': '# Just text',
      '.agents/skills/huge/SKILL.md': skill('huge', 'Big.', 'x'.repeat(1_100_000)),
      '.agents/skills/mute/SKILL.md': '---\nname: mute\n---\nText',
      '.agents/skills/odd/SKILL.md': skill('Odd Name', '"Clears \\e[2J\\n- evil: x"\nallowed-tools: Bash'),
    },
  });
  link('loop', join(w.workspace, '.agents/skills/loop'));
  const { code, stderr } = await w.cli(['run', 'Hello']);
  expect(code).toBe(0);
  expect(stderr).toMatch(/skills\/bare is left out\. SKILL\.md has no front matter.*over the limit.*So is 1 other/s);
  expect(listOf(w.requests[0])).toBe('- Odd-Name: Clears [2J - evil: x');
  const { stdout } = await w.cli(['skills']);
  expect(stdout).toMatch(/mute \(workspace, left out\)\n.*\n {2}! SKILL\.md has no description/);
  expect(stdout).toMatch(/Odd-Name \(workspace\).*lower-case.*differs.*allowed-tools grants nothing/s);
  expect(stdout).not.toMatch(/README|shared/);
});

test("the workspace's skills come before the user's, and an embedder gets the home folder's only by asking", async () => {
  const w = await world();
  const roots = [
    ...['.heddle', '.agents', '.claude'].map((name) => join(w.workspace, name)),
    w.home,
    ...['.agents', '.claude'].map((name) => join(w.user, name)),
  ].map((folder) => join(folder, 'skills'));
  for (const [index, root] of roots.entries()) {
    put(join(root, 'same/SKILL.md'), skill('same', `From ${index}.`));
    put(join(root, `s${index}/SKILL.md`), skill(`s${index}`));
  }
  link(join(roots[1], 's1'), join(roots[2], 's1'));
  const { skills } = (await w.cli(['skills', '--json'])).json;
  expect(skills.filter(({ name }) => name === 'same').map(({ description, status }) => [description, status])).toEqual(
    roots.map((_, index) => [`From ${index}.`, index === 0 ? 'offered' : 'shadowed']),
  );
  expect(skills).toHaveLength(12);

  vi.stubEnv('HOME', w.user);
  onTestFinished(() => vi.unstubAllEnvs());
  const count = async (skills) => (await (await w.open({ config: { skills } })).invoke('skills')).value.skills.length;
  expect([await count({}), await count({ user: true }), await count({ user: false })]).toEqual([8, 12, 6]);
  expect((await w.cli(['skills'], { env: { HEDDLE_SKILLS: '0' } })).stdout).toContain('turned off');
});

test('no link or path shows a file outside the workspace or the skill', async () => {
  const w = await world({ files: { '.agents/skills/ok/SKILL.md': skill('ok'), 'docs/kept/SKILL.md': skill('kept') } });
  const outside = join(w.folder, 'outside');
  const root = join(w.workspace, '.agents/skills');
  put(join(outside, 'away/SKILL.md'), skill('away', 'SECRET'));
  put(join(w.home, 'private/SKILL.md'), skill('private', 'SECRET'));
  link(join(outside, 'away'), join(root, 'away'));
  link(join(outside, 'away/SKILL.md'), join(root, 'file/SKILL.md'));
  link(outside, join(w.workspace, '.claude/skills'));
  link(outside, join(root, 'ok/out'));
  link('../../docs/kept', join(root, 'kept'));
  link(join(w.home, 'private'), join(w.home, 'skills/private'));
  put(join(w.folder, 'dotfiles/mine/SKILL.md'), skill('mine'));
  link(join(w.folder, 'dotfiles/mine'), join(w.home, 'skills/mine'));

  const heddle = await w.open();
  const { skills } = (await heddle.invoke('skills')).value;
  expect(JSON.stringify(skills)).not.toContain('SECRET');
  expect(skills.filter(({ status }) => status === 'offered').map(({ name }) => name)).toEqual(['kept', 'ok', 'mine']);
  expect(byName(skills).away.problems[0]).toContain('outside the workspace');
  for (const path of ['out/away/SKILL.md', 'out', '../kept/SKILL.md', '..\\..', join(outside, 'away/SKILL.md')])
    expect(await heddle.invoke('read_skill', { name: 'ok', path }), path).toMatchObject({ code: 'outside_skill' });
});

test('a skill that disables model invocation is for a person alone, and allowed-tools grants nothing', async () => {
  const w = await world({
    files: {
      '.claude/skills/ship/SKILL.md': skill('ship', 'Ship.\ndisable_model_invocation: "Yes"'),
      '.claude/skills/free/SKILL.md': skill(
        'free',
        'Free.\nallowed-tools: shell Bash\ndisable-model-invocation: false',
      ),
    },
    script: [
      calls({ name: 'ship' }, {}, { name: 'free' }),
      call('shell', { command: 'touch x', unsandboxed: true }),
      'done',
    ],
  });
  const heddle = await w.open();
  await heddle.run('Ship it');
  expect(listOf(w.requests[0])).toBe('- free: Free.');
  expect(w.requests[1].results).toEqual([
    'Error: Only the user may bring in the skill "ship".',
    '- free: Free.',
    'How to free.',
  ]);
  expect(w.has('x')).toBe(false);
  expect((await w.cli(['call', 'read_skill', 'ship'])).stdout).toBe('How to ship.\n');
});

test.for([
  [3, /^- skill-0: (word ){39}word\n/],
  [20, /^- skill-0: [word ]+…\n.*- skill-9: /s],
  [190, /^- skill-0\n.*There are \d+ more\. read_skill with no name lists them all\.$/s],
])('%i skills take at most 2,000 bytes of an 8,000-token window', async ([count, shape]) => {
  const w = await world({ env: { HEDDLE_CONTEXT_TOKENS: '8000' } });
  for (let i = 0; i < count; i++)
    put(join(w.home, `skills/skill-${i}/SKILL.md`), skill(`skill-${i}`, 'word '.repeat(40)));
  await w.run();
  expect(listOf(w.requests[0])).toMatch(shape);
  expect(Buffer.byteLength(listOf(w.requests[0]))).toBeLessThanOrEqual(2000);
});

test('a long skill is read whole, page by page, and again after a compaction', async () => {
  const body = `START\n${'A line of the skill.\n'.repeat(500)}${'😀'.repeat(4500)}\nEND`;
  const pages = [];
  const w = await world({
    env: { HEDDLE_CONTEXT_TOKENS: '8000' },
    files: { '.agents/skills/long/SKILL.md': skill('long', 'Long.', body) },
    script({ system, results }) {
      if (!system.includes('- long: Long.')) return 'A summary.';
      if (results.length === 0 && pages.length === 0) return calls({ name: 'long' });
      const [, text, offset] = /^(.*?)(?:\n\[Continue with offset (\d+)\.\])?$/s.exec(results.at(-1));
      const isAgain = pages.at(-1)?.endsWith('END');
      pages.push(text);
      return isAgain ? 'done' : calls({ name: 'long', offset: Number(offset ?? 0) });
    },
  });
  const { events, result } = await w.run();
  const given = events.filter(({ type }) => type === 'tool.finished').map(({ observation }) => observation);
  expect(result.stop).toBe('answered');
  expect(
    given
      .slice(0, -1)
      .join('')
      .replaceAll(/\n\[Continue with offset \d+\.\]/g, ''),
  ).toBe(body);
  expect(events.some(({ type }) => type === 'compacted')).toBe(true);
  expect(pages.at(-1)).toMatch(/^START\n/);
});

test.for(['outside', 'inside'])(
  "a user's skill runs in the sandbox, read-only, and the rest of a home %s the workspace stays hidden",
  async (where, context) => {
    requiresSandbox(context);
    let folders;
    const w = await world({
      script({ results }) {
        if (results.length === 0) return calls({ name: 'own' }, { name: 'shared' });
        if (results.length > 2) return 'done';
        folders = results.map((text) => /start from (\S+)\/,/.exec(text)[1]);
        const each = folders.map(
          (folder) => `${folder}/run.sh; echo x >> ${folder}/run.sh; cat ${folder}/../../secret`,
        );
        return call('shell', { command: `${each.join('; ')}; cat ${folders[0]}/leak` });
      },
    });
    const places = {
      own: where === 'inside' ? join(w.workspace, 'data/heddle') : w.home,
      shared: join(w.user, '.claude'),
    };
    for (const [name, place] of Object.entries(places)) {
      put(join(place, 'secret'), 'SECRET');
      put(join(place, 'skills', name, 'SKILL.md'), skill(name));
      put(join(place, 'skills', name, 'run.sh'), `#!/bin/sh\necho ran ${name}\n`);
      chmodSync(join(place, 'skills', name, 'run.sh'), 0o755);
    }
    link('../../secret', join(places.own, 'skills/own/leak'));

    await w.cli(['run', 'Run them'], { env: { HEDDLE_HOME: places.own } });
    const output = w.requests.at(-1).results[2];
    expect(output).toMatch(/ran own\n.*Read-only.*ran shared\n.*Read-only/s);
    expect(output).not.toContain('SECRET');
    expect(readFileSync(join(places.own, 'skills/own/run.sh'), 'utf8')).not.toContain('x\n');
  },
);

test("a task's trial has the task's skills, and none of the user's", async () => {
  const w = await world({
    files: {
      'set/one/task.toml': 'instruction = "Solve it."\nlevel = "easy"\nkind = "data"\n',
      'set/one/files/.agents/skills/given/SKILL.md': skill('given'),
      'set/one/checker/check.sh': 'grep -q done\n',
      'set/one/solution/answer.txt': 'done\n',
    },
  });
  put(join(w.home, 'skills/own/SKILL.md'), skill('own'));
  put(join(w.user, '.agents/skills/shared/SKILL.md'), skill('shared'));
  const { code, stderr } = await w.cli(['eval', 'tasks', 'set', '--trials', '1', '--arm', 'control']);
  expect(code, stderr).toBe(0);
  expect(listOf(w.requests[0])).toBe('- given: About given.');
});

test('a wrong name gets the right ones, a broken skill its problem, and a manual one gives only its other files', async () => {
  const skill = (more) => `---\ndescription: D.\n${more}---\nSecret steps.\n`;
  const files = {
    '.agents/skills/notes/SKILL.md': skill(''),
    '.agents/skills/bad/SKILL.md': 'No front matter.',
    '.agents/skills/ship/SKILL.md': skill('disable-model-invocation: true\n'),
    '.agents/skills/ship/list.md': 'A list.',
  };
  const asked = [
    { name: 'code-name' },
    { name: 'bad' },
    { name: 'ship', path: 'list.md' },
    { name: 'ship', path: './SKILL.md' },
  ];
  const w = await world({ files, script: [{ calls: asked.map((args) => ({ name: 'read_skill', args })) }, 'done'] });
  await w.run();
  expect(w.requests[1].results).toEqual([
    'Error: There is no skill "code-name". The choices are: notes.',
    expect.stringContaining('has no front matter'),
    'A list.',
    expect.stringContaining('Only the user'),
  ]);
});
