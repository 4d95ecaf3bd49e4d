import { defineCommand, definePack, failed, nothing, produced } from 'heddle';
import { defineContract, defineService, defineSettings, Prompt, provide } from 'heddle/pack';
import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { BUILT_IN_PACKS } from '../../src/host.ts';
import { Registry } from '../../src/kernel/registry.ts';
import { flawOf } from '../../src/kernel/validate-pack.ts';
import { call } from '../support/model-server.js';
import { testPack, tool } from '../support/pack.js';
import { world } from '../support/world.js';

const ok = tool('ok', ['read'], () => produced(1));
const packOf = (...commands) => definePack({ name: 'mine', commands });

describe('registration', () => {
  const prompt = (name, replaces) => provide(Prompt, () => () => '', { name, replaces });

  test.each([
    [{ commands: [{ ...ok, permissions: undefined }] }, /declares no permissions/],
    [{ commands: [{ ...ok, permissions: [] }] }, /declares no permissions/],
    [{ commands: [{ ...ok, permissions: ['admin'] }] }, /unknown permission "admin"/],
    [{ commands: [{ ...ok, description: ' ' }] }, /has no description/],
    [{ commands: [{ ...ok, surfaces: ['web'] }] }, /unknown surface "web"/],
    [{ commands: [{ ...ok, input: z.string() }] }, /needs a Zod object/],
    [{ commands: [{ ...ok, name: 'a.b' }] }, /needs a name/],
    [{ commands: [{ ...ok, name: 'read file' }] }, /which the pack "code" already offers/],
    [{ provides: [prompt('agent.system')] }, /which the pack "engine" already offers/],
    [{ provides: [prompt('agent.sistem', true)] }, /which no earlier pack offers/],
    [{ provides: [prompt('agent.system', true), prompt('agent.system', true)] }, /already offers/],
    [{ settings: [{ section: 'agent', schema: z.object({}) }] }, /the settings \[agent\]/],
    [{ apiVersion: 2 }, /API version 2/],
    [{ commands: ok }, /"commands" as a list/],
    [{ provides: [Prompt] }, /something in "provides"/],
    [{ settings: [{ section: 's', schema: z.string() }] }, /lack a section name or a Zod object/],
  ])('refuses a flawed pack (%#)', async (flaw, message) => {
    await expect((await world()).open({ packs: [{ name: 'mine', ...flaw }] })).rejects.toThrow(message);
  });

  test("lets a pack have a built-in one's name, but not another stranger's", async () => {
    const w = await world();
    const git = { name: 'git', commands: [ok] };
    expect(await (await w.open({ packs: [git] })).invoke('ok')).toEqual(produced(1));
    await expect(w.open({ packs: [git, { name: 'git' }] })).rejects.toThrow(/registered twice/);
  });

  test('takes nothing from a pack that it refuses', () => {
    const registry = new Registry();
    const parts = { name: 'mine', commands: [ok], provides: [prompt('p')] };
    const section = { section: 's', schema: z.object({}) };
    expect(() => registry.register({ ...parts, settings: [section, section] })).toThrow(/already offers/);
    expect([registry.commands(), registry.names(Prompt), registry.settings()]).toEqual([[], [], []]);
    registry.register(parts);
    expect(registry.commands()).toEqual([ok]);
  });

  test("validates a pack's settings, and gives them to it with their defaults", async () => {
    const settings = defineSettings({
      section: 'shop',
      schema: z.strictObject({ rate: z.number(), unit: z.string().default('kg') }),
    });
    const packs = [
      {
        ...packOf(tool('show', ['read'], async (_, ctx) => produced(await ctx.settings(settings)))),
        settings: [settings],
      },
    ];
    const w = await world();
    await expect(w.open({ packs, config: { shop: { rate: 'high' } } })).rejects.toThrow(
      /bad value for shop\.rate: expected number/,
    );
    expect(await (await w.open({ packs, config: { shop: { rate: 2 } } })).invoke('show')).toEqual(
      produced({ rate: 2, unit: 'kg' }),
    );
  });

  test('creates a provision on first use, once for its lifetime, and disposes of it at the end', async () => {
    const log = [];
    const Thing = defineContract('Thing');
    const thing = (lifetime) =>
      provide(
        Thing,
        () => log.push(`open ${lifetime}`) && { [Symbol.asyncDispose]: async () => log.push(`close ${lifetime}`) },
        { name: lifetime, lifetime },
      );
    const use = tool('use', ['read'], async (_, ctx) => {
      for (const name of ['host', 'run', 'run']) await ctx.require(Thing, name);
      return produced(null);
    });
    const heddle = await (await world()).open({ packs: [{ ...packOf(use), provides: [thing('host'), thing('run')] }] });
    expect(log).toEqual([]);
    await heddle.invoke('use');
    await heddle.invoke('use');
    await heddle.close();
    expect(log).toEqual(['open host', 'open run', 'close run', 'open run', 'close run', 'close host']);
  });
});

describe('invoke', () => {
  test('gives one of three outcomes, whatever a command does', async () => {
    const commands = [
      ok,
      tool('none', ['read'], () => nothing('empty')),
      tool('bad', ['read'], () => failed('nope', 'no')),
      tool('raw', ['read'], () => 7),
    ];
    const heddle = await (await world()).open({ packs: [packOf(...commands), testPack] });
    expect(await heddle.invoke('ok')).toEqual({ kind: 'produced', value: 1 });
    expect(await heddle.invoke('none')).toEqual({ kind: 'nothing', reason: 'empty' });
    expect(await heddle.invoke('bad')).toEqual({ kind: 'failed', code: 'nope', reason: 'no' });
    expect(await heddle.invoke('explode')).toEqual(failed('error', 'the boiler burst'));
    expect(await heddle.invoke('raw')).toMatchObject({ kind: 'failed', reason: expect.stringContaining('no outcome') });
    expect(await heddle.invoke('ok', { extra: 1 })).toMatchObject({ code: 'invalid_input' });
    expect(await heddle.invoke('read_fil')).toEqual(
      failed('unknown_command', 'There is no command "read_fil". Did you mean "read_file"?'),
    );
  });

  test('never turns a cancellation into an outcome', async () => {
    const controller = new AbortController();
    const quit = tool('quit', ['read'], (_, ctx) => {
      controller.abort(new Error('enough'));
      ctx.signal.throwIfAborted();
    });
    const heddle = await (await world()).open({ packs: [packOf(quit)] });
    await expect(heddle.invoke('quit', {}, { signal: controller.signal })).rejects.toThrow('enough');
  });
});

describe('permission', () => {
  const files = { a: 'a', b: 'b' };

  test('a destroy command is offered when a person can be asked, and runs only if they agree', async () => {
    const asked = [];
    const approve = (request) =>
      asked.push(request) && (request.input.path === 'a' || { approved: false, reason: 'b is precious' });
    const w = await world({ files, script: [call('shred', { path: 'a' }), call('shred', { path: 'b' }), 'done'] });
    await (await w.open({ packs: [testPack], approve })).run('go');
    expect(w.requests[0].tools).toContain('shred');
    expect(asked[0]).toMatchObject({
      command: 'shred',
      input: { path: 'a' },
      permissions: ['destroy'],
      caller: 'model',
    });
    expect([w.has('a'), w.has('b')]).toEqual([false, true]);
    expect(w.requests[2].results[1]).toContain('b is precious');
  });

  test.each([[() => 'yes'], [() => undefined], [() => ({})], [() => Promise.reject(new Error('no tty'))]])(
    'only true is consent (%#)',
    async (approve) => {
      const w = await world({ files });
      expect((await (await w.open({ packs: [testPack], approve })).invoke('shred', { path: 'a' })).kind).toBe('failed');
      expect(w.has('a')).toBe(true);
    },
  );

  test.each([
    [{ readOnly: true }, 'write_file', { path: 'a', content: 'x' }, 'read-only'],
    [{ readOnly: true }, 'shred', { path: 'a' }, 'read-only'],
    [{ noNetwork: true }, 'phone_home', {}, 'may not use the network'],
    [{ workspace: false }, 'read_file', { path: 'a' }, 'no workspace'],
    [{}, 'run', { goal: 'again' }, 'not offered to the model'],
    [{}, 'init', {}, 'not offered to the model'],
  ])('with %o, %s is neither offered nor run', async (options, name, args, why) => {
    const w = await world({ files, script: [call(name, args), 'done'] });
    await (await w.open({ packs: [testPack], approve: () => true })).run('go', options);
    expect(w.requests[0].tools).not.toContain(name);
    expect(w.requests[1].results[0]).toContain(why);
    expect(w.read('a')).toBe('a');
  });

  test('a class that depends on the call is judged for each call', async () => {
    const move = {
      ...tool('move', ['write'], () => produced('moved'), { force: z.boolean() }),
      permissionsFor: ({ force }) => (force ? ['overwrite'] : []),
    };
    const w = await world({ script: [call('move', { force: false }), call('move', { force: true }), 'done'] });
    await (await w.open({ packs: [packOf(move)] })).run('go');
    expect(w.requests[2].results).toEqual(['moved', expect.stringContaining('consent (overwrite)')]);
  });

  test('a nested call is judged by the original caller, and cannot loosen a guard', async () => {
    const secret = defineCommand({ ...ok, name: 'secret', surfaces: undefined });
    const via = tool(
      'via',
      ['read'],
      ({ name, args }, ctx) => ctx.with({ caller: 'cli', guards: { readOnly: false } }).invoke(name, args),
      { name: z.string(), args: z.any() },
    );
    const write = { name: 'write_file', args: { path: 'a', content: 'x' } };
    const w = await world({ files, script: [call('via', { name: 'secret', args: {} }), call('via', write), 'done'] });
    const heddle = await w.open({ packs: [packOf(secret, via)] });
    await heddle.run('go', { readOnly: true });
    expect(w.requests[2].results).toEqual([
      expect.stringContaining('not offered to the model'),
      expect.stringContaining('read-only'),
    ]);
    expect(await heddle.invoke('via', { name: 'secret', args: {} })).toEqual(produced(1));
  });

  test('open({ tools }) limits what the model is offered and what it can run', async () => {
    const w = await world({ files, script: [call('write_file', { path: 'a', content: 'x' }), 'done'] });
    await (await w.open({ tools: ['read_file'] })).run('go');
    expect(w.requests[0].tools).toEqual(['read_file']);
    expect(w.read('a')).toBe('a');
    await expect(w.open({ tools: ['read_fil'] })).rejects.toThrow('Did you mean "read_file"?');
  });
});

test('no built-in command has a flaw for which a stranger’s would be refused', () => {
  const commands = BUILT_IN_PACKS.flatMap((pack) => pack.commands ?? []);
  expect(commands.length).toBeGreaterThan(50);
  expect(commands.filter(flawOf).map(({ name }) => name)).toEqual([]);
});

test('an input that is given as a function is made once, when it is needed', () => {
  let made = 0;
  const command = defineCommand({ name: 'late', input: () => z.strictObject({ n: z.int().default(++made) }) });
  expect(made).toBe(0);
  expect([command.input.parse({}), command.input.parse({})]).toEqual([{ n: 1 }, { n: 1 }]);
});

test('a service that is started while its scope closes is closed too', async () => {
  const closed = [];
  const late = defineService('run', () => ({ [Symbol.asyncDispose]: async () => closed.push('late') }));
  const early = defineService('run', (ctx) => ({ [Symbol.asyncDispose]: () => ctx.require(late) }));
  const use = tool('use', ['read'], async (_, ctx) => produced(Boolean(await ctx.require(early))));
  const heddle = await (await world()).open({ packs: [definePack({ name: 'p', commands: [use] })] });
  expect([await heddle.invoke('use'), closed]).toEqual([produced(true), ['late']]);
});

test('contracts of one name are apart, unless the name is namespaced', async () => {
  const offer = (name) => provide(defineContract(name), () => name);
  const look = tool('peek', ['read'], (_, ctx) =>
    produced(['Journal', 'Rates', 'acme-rates'].map((name) => ctx.names(defineContract(name)))),
  );
  const packs = [
    definePack({ name: 'a', provides: [offer('Journal'), offer('Rates'), offer('acme-rates')] }),
    definePack({ name: 'b', provides: [offer('Rates')], commands: [look] }),
  ];
  expect((await (await (await world()).open({ packs })).invoke('peek')).value).toEqual([[], [], ['default']]);
});
