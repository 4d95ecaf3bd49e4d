import { existsSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { conversing, expectGrowth } from '../../support/conversation.js';
import { commit, git } from '../../support/repository.js';
import { put, requiresSandbox, world } from '../../support/world.js';

const PROJECT = {
  'package.json': '{"scripts":{"test":"node --test"}}',
  '.gitignore': 'dist\n',
  'src/parse.js': '',
  'src/two words.js': '',
  'test/parse.test.js': '',
};

async function inRepository(files = PROJECT, make = world) {
  const w = await make({});
  commit(w.workspace, files);
  return w;
}

describe('what the model is told of where it is', () => {
  test('it has the layout, git’s state, the test command and the sandbox’s limits', async (context) => {
    requiresSandbox(context);
    const w = await inRepository();
    git(w.workspace, ['branch', 'topic']);
    put(join(w.workspace, 'dist/out.js'), '');
    put(join(w.workspace, 'src/parse.js'), 'changed');
    await w.run();
    const [{ system }] = w.requests;
    expect(system).toContain('./: src/(2) test/(1) .gitignore package.json\nsrc/: parse.js "two words.js"\n');
    expect(system).toMatch(/## main\n M src\/parse\.js\nOther branches: topic\nLatest commits:\n\w+ Add files/);
    expect(system).toContain("The project's tests run with:\nnpm test");
    expect(system).toMatch(/Commands run on Linux .* sandbox/);
  });

  test('an empty workspace is said to be empty', async () => {
    const w = await world();
    await w.run();
    expect(w.requests[0].system).toContain('The workspace is empty.');
  });

  test('the first request of a large project with many changes stays under 12 kB', async () => {
    const name = (at) => `packages/package-number-${at % 90}/src/a-rather-long-file-name-${at}.ts`;
    const many = Array.from({ length: 400 }, (_, at) => [at < 300 ? name(at) : `top-level-file-${at}.md`, '']);
    const w = await inRepository({ ...PROJECT, ...Object.fromEntries(many) });
    for (const [path] of many) put(join(w.workspace, path), 'changed');
    await w.run();
    expect(w.requests[0].system).toContain('and 388 more');
    expect(Buffer.byteLength(JSON.stringify(w.requests[0].body))).toBeLessThan(12_000);
  });

  test('a model with a small window gets the short prompt, and no task list', async () => {
    const w = await inRepository();
    await w.cli(['run', 'the goal'], { env: { HEDDLE_CONTEXT_TOKENS: '8000' } });
    expect(w.requests[0].system.length).toBeLessThan(1000);
    expect(w.requests[0].tools).not.toContain('update_tasks');
  });

  test('a later turn is told only what has changed, and the request only grows', async () => {
    const w = await inRepository(PROJECT, conversing);
    await w.say('Look.');
    git(w.workspace, ['switch', '--quiet', '--create', 'topic']);
    await w.say('Look again.');
    expectGrowth(w.agentRequests());
    const told = w.agentRequests()[1].said.join('\n');
    expect(told).toContain('## topic (no changes)');
    expect(told).not.toContain('package.json');
  });

  test('a folder that came with its own git settings has none of their programs run', async () => {
    const w = await inRepository({ ...PROJECT, '.gitattributes': '*.js filter=a.b\n*.json filter=c\n' });
    const marker = join(w.folder, 'ran');
    for (const key of ['filter.a.b.clean', 'filter.c.process', 'core.fsmonitor'])
      git(w.workspace, ['config', key, `touch ${marker}; cat #`]);
    git(w.workspace, ['config', 'filter.a.b.required', 'true']);
    git(w.workspace, ['config', 'filter.c.process', `touch ${marker}`]);
    for (const path of ['src/parse.js', 'package.json']) utimesSync(join(w.workspace, path), 1e9, 1e9);
    await w.run();
    expect(w.requests[0].system).toContain('## main (no changes)');
    expect(existsSync(marker)).toBe(false);
  });
});
