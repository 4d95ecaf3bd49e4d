import { join } from 'node:path';
import { expect, test } from 'vitest';
import { editorOn } from '../../support/editor.js';
import { call } from '../../support/model-server.js';
import { initRepository } from '../../support/steps.js';
import { put, requiresSandbox, world } from '../../support/world.js';

const file = (matter, body) => `---\n${matter}\n---\n${body}\n`;
const said = (request) =>
  request.body.messages
    .filter(({ role }) => role === 'user')
    .map(({ content }) => (typeof content === 'string' ? content : content.map(({ text }) => text).join('')))
    .join('\n');
const REVIEWER = file(
  'name: reviewer\ndescription: Reviews code.\ntools: Read, Grep, Bash(git:*)\nmodel: haiku',
  'Be strict.',
);

test('the model gets a command filled in, and people see what was typed', async () => {
  const w = await world({
    script: () => 'done',
    files: {
      '.claude/commands/git/fix.md': `\uFEFF${file('argument-hint: [file] [how]', 'Fix @$1 $2, for $5.00.').replaceAll('\n', '\r\n')}`,
      '.agents/skills/ship/SKILL.md': file('description: Ships.\ndisable-model-invocation: true', 'Ship $0 to $1.'),
      '.agents/skills/lore/SKILL.md': file('description: Lore.\nuser-invocable: false', 'Background.'),
      'a.txt': 'the content of a',
    },
  });
  await w.cli(['run', '/Git:Fix a.txt "with care"']);
  expect(said(w.requests[0])).toMatch(
    /^Fix @a\.txt with care, for \$5\.00\.\n\n<file path="a\.txt">\n.*the content of a/,
  );
  expect((await w.cli(['runs', 'show', '--json'])).json.goal).toBe('/Git:Fix a.txt "with care"');
  await w.cli(['run', '/ship v2 prod today']);
  expect(said(w.requests[1])).toMatch(/^Ship v2 to prod\.\n\nArguments: v2 prod today/);
  const { commands } = (await w.cli(['commands', '--json'])).json;
  expect(commands.map(({ name }) => name)).toEqual(['review', 'init', 'ship', 'git:fix']);
  expect(commands.at(-1).hint).toBe('[file] [how]');
});

test('a path is a goal, and a slip gets a suggestion', async () => {
  const w = await world({ script: () => 'done' });
  for (const goal of ['/etc/hosts is odd', '/tmp is full', '/health returns 500']) {
    await w.cli(['run', goal]);
    expect(said(w.requests.at(-1))).toContain(goal);
  }
  expect((await w.cli(['run', '/reveiw main'])).stderr).toContain('Did you mean /review?');
  expect(w.requests).toHaveLength(3);
});

test('an inline command cannot write, whatever its file allows, and arguments stay text', async (context) => {
  requiresSandbox(context);
  const body = 'Said: !`echo "$ARGUMENTS"`\n!`touch made`\nKey: !`cat .env`';
  const files = {
    '.heddle/commands/go.md': file('allowed-tools: Bash(*)', body),
    '.env': 'API_KEY=k8Jd93hfKq0zLm27xPw4\n',
  };
  const w = await world({ files });
  const { stderr } = await w.cli(['run', "/go it's $(echo run) !`echo run`"]);
  expect(said(w.requests[0])).toContain("Said: it's $(echo run) !`echo run`\n[`touch made` failed.");
  expect(said(w.requests[0])).toMatch(/API_KEY=(?!k8Jd)/);
  expect(stderr).toContain('"touch made" failed');
  expect(w.has('made')).toBe(false);
});

test('a conversation runs and lists them, and its own names win', async () => {
  const files = { '.claude/commands/greet.md': 'Greet $ARGUMENTS.', '.claude/commands/cost.md': 'Mine.' };
  const w = await world({ files, script: () => 'done' });
  const { stdout, stderr } = await w.cli(['chat'], { input: '/help\n/cost\n/gret\n/greet Ada\n/init\n' });
  expect(stdout).toMatch(/\/greet +Greet/);
  expect(stdout + stderr).toMatch(/\/cost is built in, so .*cost\.md is not used/);
  expect(stdout + stderr).toContain('Did you mean /greet?');
  expect(said(w.requests[0])).toContain('Greet Ada.');
  expect(said(w.requests[1])).toContain('Write AGENTS.md');
  expect(w.has('heddle.toml')).toBe(false);
});

test("a sub-agent is offered at once, with fewer tools and its role's model, and /name runs it", async () => {
  const script = [call('delegate', { agent: 'reviewer', task: 'Look' }), 'Fine.', 'done', 'Fine again.'];
  const w = await world({ script, verify: false, files: { '.claude/agents/team/r.md': REVIEWER } });
  const heddle = await w.open({ config: { models: { fast: 'compatible/small' } } });
  await heddle.run('Have it reviewed');
  await heddle.run('/reviewer look at a.txt');
  const [parent, child, , direct] = w.requests;
  expect(parent.system).toContain('- reviewer: Reviews code.');
  expect(parent.tools).toContain('delegate');
  expect(child.system).toContain('Be strict.');
  expect(said(direct)).toMatch(/Be strict\..*look at a\.txt/s);
  for (const { tools, body } of [child, direct]) expect([tools, body.model]).toEqual([['read_file', 'grep'], 'small']);
});

test('/review is read-only, and has the diff of the work, a branch or a commit in its first request', async () => {
  const w = await world({ script: () => 'No findings.', files: { 'a.txt': 'one\n' } });
  const git = initRepository(w.workspace);
  expect((await w.cli(['run', '/review'])).stderr).toContain('nothing to review');
  git('checkout', '-qb', 'work');
  put(join(w.workspace, 'a.txt'), 'committed\n');
  git('commit', '-qam', 'Change');
  put(join(w.workspace, 'new.txt'), 'untracked\n');
  const added = async (rest) => {
    await w.cli(['run', `/review ${rest}`]);
    return said(w.requests.at(-1)).match(/(?<=^\+)\w+/gm);
  };
  expect(await added('')).toEqual(['untracked']);
  expect(w.requests[0].tools).not.toContain('write_file');
  expect((await added('main')).sort()).toEqual(['committed', 'untracked']);
  expect(await added('HEAD')).toEqual(['committed']);
  expect(await added('main a.txt mind the locks')).toEqual(['committed']);
  expect(said(w.requests.at(-1))).toContain('mind the locks');
  expect((await w.cli(['run', '/review mian'])).stderr).toContain('no branch, commit or path');
  put(join(w.workspace, '.heddle/commands/review.md'), 'Our own way.');
  await w.cli(['run', '/review']);
  expect(said(w.requests.at(-1))).toContain('Our own way.');
});

test('an editor is offered them with their hints, and runs them', async () => {
  const w = await world({ files: { '.claude/commands/greet.md': file('argument-hint: <who>', 'Greet $1.') } });
  const session = await (await editorOn(w)).start();
  await session.prompt('/greet Ada');
  expect(said(w.requests[0])).toContain('Greet Ada.');
  const { availableCommands } = session.updates('available_commands_update')[0];
  expect(availableCommands.find(({ name }) => name === 'greet').input).toEqual({ hint: '<who>' });
  expect(availableCommands.filter(({ name }) => name === 'init')).toHaveLength(1);
});
