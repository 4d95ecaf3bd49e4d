import { hash } from 'node:crypto';
import { cpSync, existsSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { defineCommand, open, produced } from 'heddle';
import { scriptedModel } from 'heddle/testing';
import { describe, expect, onTestFinished, test } from 'vitest';
import * as z from 'zod';
import { contentsOf, isPacksOwn } from '../../../../src/features/extend/packs/contents.ts';
import { BUILT_IN_PACKS } from '../../../../src/host.ts';
import { launcher } from '../../../support/build.js';
import { call } from '../../../support/model-server.js';
import { npmEnv, packSource, startRegistry, tarballOf, writePackage } from '../../../support/packs.js';
import { put, root, start, world } from '../../../support/world.js';

async function packWorld({ registry, ...options } = {}) {
  const w = await world({ ...options, env: { HEDDLE_OFFLINE: registry ? '' : '1', ...npmEnv(registry) } });
  const configFile = join(w.home, 'config.toml');
  const packages = join(w.home, 'packages');
  return {
    ...w,
    configFile,
    config: () => readFileSync(configFile, 'utf8'),
    installed: () => (existsSync(packages) ? readdirSync(packages) : []),
    add: (spec) => w.cli(['packs', 'add', spec, '--yes']),
    folderPack: (name, source = packSource(name), under = w.folder) =>
      writePackage(join(under, name), { name }, { 'index.js': source }),
    /** The library, reading the settings files as the command line does. */
    async library(more) {
      const heddle = await open({ workspace: w.workspace, home: w.home, approve: () => true, ...more });
      onTestFinished(() => heddle.close());
      return heddle;
    },
  };
}

const loading = (packs) =>
  `[packs.load]\n${Object.entries(packs)
    .map(([name, source]) => `${name} = ${JSON.stringify(source)}\n`)
    .join('')}`;

describe('adding', () => {
  test('a pack comes from npm by name, upgrades, survives a bad upgrade, and is removed', async () => {
    const name = '@acme/tools.js';
    const script = "node -e \"require('fs').writeFileSync(process.env.HOME + '/ran', '')\"";
    const version = (number, source) => [
      {
        name,
        version: number,
        scripts: { postinstall: script },
        dependencies: { helper: '1' },
        peerDependencies: { heddle: '*', zod: '4' },
      },
      {
        'index.js':
          source ?? packSource('acme-tools', { before: 'import word from "helper";', says: `word + ' ${number}'` }),
      },
    ];
    const registry = await startRegistry([
      [
        { name: 'helper', version: '1.0.0', type: 'commonjs', dependencies: { heddle: '^0.1.0' } },
        { 'index.js': 'module.exports = require("heddle").produced("helped").value;' },
      ],
      version('1.0.0'),
      version('1.1.0'),
      version('2.0.0', 'throw new Error("bad release");'),
    ]);
    const w = await packWorld({ registry: registry.url });
    const mine = '# Mine\r\n[agent]\r\nmax_steps = 7 # few\r\n';
    put(w.configFile, mine);
    const say = async () => (await w.cli(['acme-tools', 'say'])).stdout;

    expect(await w.cli(['packs', 'add', name])).toMatchObject({
      code: 3,
      stderr: expect.stringMatching(/all your rights/),
    });
    expect(registry.asked).toEqual([]);

    const added = await w.add(`${name}@~1.0`);
    expect(added).toMatchObject({ code: 0, stderr: '' });
    expect(added.stdout).toMatch(/acme-tools say +read +on cli, model/);
    expect(await say()).toBe('helped 1.0.0\n');
    expect(w.config().startsWith(mine)).toBe(true);

    put(w.configFile, w.config().replace('"1.0.0"', '"1.0.0" # for orders'));
    expect((await w.add(`${name}@^1`)).stdout).toContain('1.1.0, in place of 1.0.0');
    expect(w.config()).toContain('"@acme/tools.js" = "1.1.0" # for orders\r\n');

    const before = [w.config(), w.installed()];
    expect(before[1]).toHaveLength(2);
    const bad = await w.add(name);
    expect([bad.code, bad.stderr]).toEqual([1, expect.stringMatching(/nothing has changed.*bad release/)]);
    expect((await w.add('absent')).stderr).toMatch(/Could not install absent@latest.*404/);
    expect([w.config(), w.installed(), await say()]).toEqual([...before, 'helped 1.1.0\n']);

    expect((await w.cli(['packs', 'remove', name])).code).toBe(0);
    expect([w.installed(), w.config().includes('@acme')]).toEqual([before[1], false]);
    expect(registry.asked.filter((path) => /^(heddle|zod)/.test(path))).toEqual([]);
    expect(existsSync(join(w.user, 'ran'))).toBe(false);
  }, 120_000);

  test('a tarball works without the file that it came from, and one that is not a package is refused', async () => {
    const w = await packWorld();
    const tarball = join(w.workspace, "--force it's #1.tgz");
    writeFileSync(tarball, 'not a tarball');
    const add = () => w.cli(['packs', 'add', '--yes', '--', "--force it's #1.tgz"]);
    expect([(await add()).stderr, w.installed()]).toEqual([expect.stringContaining('Could not install'), []]);

    writeFileSync(tarball, readFileSync(tarballOf({ name: 'a-b' }, { 'index.js': packSource('a-b') })));
    expect((await add()).code).toBe(0);
    rmSync(tarball);
    expect((await w.cli(['a-b', 'say'])).stdout).toBe('hi\n');
  });

  test("a workspace's tarball is found by its digest, and outlives a removal elsewhere", async () => {
    const w = await packWorld();
    const tarball = tarballOf({ name: 'a-b' }, { 'index.js': packSource('a-b') });
    const digest = hash('sha256', readFileSync(tarball)).slice(0, 12);
    cpSync(tarball, join(w.workspace, 'v.tgz'));
    const name = (source) => put(join(w.workspace, 'heddle.toml'), loading({ 'a-b': source }));
    const cli = (...args) => w.cli([...args, '--trust']);

    name('v.tgz');
    expect((await cli('packs', 'list')).stdout).toContain(`Write "#${digest}" after its path in heddle.toml`);
    name('./v.tgz#000000000000');
    expect((await cli('packs', 'add', './v.tgz', '--yes')).stderr).toContain(`write "#${digest}"`);
    name(`./v.tgz#${digest}`);
    expect((await cli('packs', 'add', './v.tgz', '--yes')).code).toBe(0);
    expect(w.config()).not.toContain('.tgz');

    put(w.configFile, loading({ 'a-b': `${tarball}#${digest}` }));
    const copy = join(w.home, 'packages', w.installed()[0]);
    expect((await w.cli(['packs', 'remove', 'a-b'], { cwd: w.user })).stdout).toContain(copy);
    expect((await cli('a-b', 'say')).stdout).toBe('hi\n');
    expect((await cli('packs', 'remove', 'a-b')).stderr).toContain(`Delete that line. Then delete its copy, ${copy}`);
  });

  test('a misspelt key, or a name that the command line needs, is refused with the way forward', async () => {
    const w = await packWorld();
    const heddle = await w.library();
    const command = (more) =>
      packSource('a-b').replace('run:', `${more}, run:`).replace('Object({})', 'Object({ path: z.string() })');
    const sources = [
      [packSource('a-b').replace('commands:', 'command:'), /unknown key "command". Did you mean "commands"/],
      [packSource('a-b', { extra: 'provide: []' }), /Did you mean "provides"/],
      [packSource('a-b').replace('schema:', 'needTrust: () => true, schema:'), /Did you mean "needsTrust"/],
      [command('permissionFor: () => []'), /Did you mean "permissionsFor"/],
      [command('cli: { positional: "path" }'), /positional: \["path"\]/],
      [command('cli: { positional: ["nope"] }'), /"nope". The choices are: path/],
      [command('cli: { positionals: ["path"] }'), /Did you mean "positional"/],
      [command('cli: { stdin: "pth" }'), /Did you mean "path"/],
      ...['help', 'call me', 'chat', 'completions', 'serve', 'mcp', 'acp'].map((name) => [
        command(`name: "${name}"`),
        /keeps for itself/,
      ]),
      ...['run tests', 'run_tests', 'packs add all'].map((name) => [command(`name: "${name}"`), /with an argument/]),
    ];
    const add = (name, source) => heddle.invoke('packs add', { spec: w.folderPack(name, source) });
    for (const [at, [source, problem]] of sources.entries())
      expect((await add(`p${at}`, source)).reason).toMatch(problem);
    expect((await add('tool', command('name: "run_tests", surfaces: ["model"]'))).kind).toBe('produced');
  });

  test('a rejection that an import leaves behind refuses the pack, and what it prints is no part of JSON', async () => {
    const w = await packWorld();
    const rejects = w.folderPack('a-1', packSource('a-1', { before: 'Promise.reject(new Error("stray"));' }));
    expect(await w.add(rejects)).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringMatching(/^.*not added.*stray.\n$/),
    });
    expect(existsSync(w.configFile)).toBe(false);

    const noisy = w.folderPack(
      'a-2',
      packSource('a-2', { before: 'console.log("noise");', says: '(console.log("more"), "hi")' }),
    );
    expect((await w.cli(['packs', 'add', noisy, '--yes', '--json'])).json.name).toBe('a-2');
    expect((await w.cli(['a-2', 'say', '--json'])).json).toBe('hi');
  });

  test('what is no name, tarball or folder is refused before anyone is asked', async () => {
    const w = await packWorld();
    const asked = [];
    const heddle = await w.library({ approve: (request) => asked.push(request) && false });
    const specs = ['--registry=x', '-g', 'heddle', 'Heddle@1', 'a@npm:heddle', 'a@file:..', 'a@../b', 'a@b/c', 'a b'];
    for (const spec of [...specs, 'git+ssh://example.invalid/a.git', 'user/repo', './absent', join(root, 'README.md')])
      expect([spec, (await heddle.invoke('packs add', { spec })).code]).toEqual([spec, 'invalid_input']);
    expect(asked).toEqual([]);

    w.folderPack('near', undefined, w.workspace);
    expect((await w.add('near')).stderr).toContain('Write ./near for that');
  });

  test('a pack that would not work is not added', async () => {
    const w = await packWorld();
    put(join(w.folder, 'outside.js'), 'export default 1;');
    const heddle = await w.library();
    const sources = [
      [packSource('agent'), /settings \[agent\], which the pack "engine" already offers/],
      [packSource('a-1').replace('.optional()', ''), /a-1\.word needs a default/],
      [packSource('a-2', { before: 'import "../outside.js";' }), /outside its folder/],
      [packSource('a-3', { before: 'import "left-out";' }), /left-out/],
    ];
    for (const [at, [source, problem]] of sources.entries())
      expect((await heddle.invoke('packs add', { spec: w.folderPack(`p${at}`, source) })).reason).toMatch(problem);
    expect(existsSync(w.configFile)).toBe(false);

    // The same process takes it once it is mended.
    const mended = await heddle.invoke('packs add', { spec: w.folderPack('p0', packSource('a-0')) });
    expect(mended.value.commands).toMatchObject([{ name: 'a-0 say', permissions: ['read'] }]);
    expect((await heddle.invoke('packs list')).value.packs).toMatchObject([{ name: 'p0', status: 'pending' }]);
  });

  test('a CommonJS pack that is mended is taken by the process that refused it', async () => {
    const w = await packWorld();
    const heddle = await w.library();
    const add = (source) =>
      heddle.invoke('packs add', {
        spec: writePackage(join(w.folder, 'c'), { name: 'c', type: 'commonjs' }, { 'index.js': source }),
      });
    expect((await add('module.exports = 1;')).reason).toContain('not a pack');
    expect((await add('module.exports = { name: "c" };')).value.name).toBe('c');
  });

  test('packs are commands for a person alone', async () => {
    const { commands } = contentsOf({
      commands: BUILT_IN_PACKS.flatMap((pack) => pack.commands ?? []).filter(({ name }) => name.startsWith('packs ')),
    });
    expect(new Set(commands.flatMap(({ surfaces }) => surfaces))).toEqual(new Set(['cli']));
  });
});

describe('loading', () => {
  test('a folder is used in place, and its commands are in help and completions', async () => {
    const w = await packWorld();
    await w.add(w.folderPack('my-own'));
    w.folderPack('my-own', packSource('my-own', { before: 'await null; console.log("noise");', says: '"edited"' }));
    expect(await w.spawn(['my-own', 'say']).done).toMatchObject({ stdout: 'edited\n', stderr: 'noise\n' });
    expect((await w.cli(['config', 'packs.load'])).stdout).toMatch(/my-own.*config.toml line 2/);
    expect((await w.cli(['--help'])).stdout).toMatch(/my-own say +Say a word/);
    expect((await w.cli(['completions', 'bash'])).stdout).toContain('my-own');
  });

  test('CommonJS, "exports" and a byte-order mark all load, and a pack keeps a Zod of its own', async () => {
    const w = await packWorld();
    const common = writePackage(
      join(w.folder, 'common'),
      {},
      {
        'package.json': '\ufeff{"name":"common","main":"lib/main"}',
        'lib/main/index.js': 'throw new Error("Node would take the file, not the folder");',
        'lib/main.js': 'module.exports = require("heddle").definePack({ name: require("zod").string().parse("c") });',
      },
    );
    const exports = { '.': { types: './no.d.ts', import: './yes.js' } };
    const modern = writePackage(
      join(w.folder, 'modern'),
      { name: 'modern', exports },
      {
        'yes.js': 'import name from "zod"; export default { name };',
      },
    );
    writePackage(join(modern, 'node_modules/zod'), { name: 'zod' }, { 'index.js': 'export default "own";' });
    put(w.configFile, loading({ common, modern }));
    const { packs } = (await w.cli(['packs', 'list', '--json'])).json;
    expect(packs.map(({ status, problem }) => problem ?? status)).toEqual(['loaded', 'loaded']);
  });

  test("a workspace's pack runs only once its file is trusted", async () => {
    const w = await packWorld({
      files: { 'heddle.toml': `[our-pack]\nword = "ours"\n${loading({ ours: './our-pack' })}` },
    });
    const ran = join(w.folder, 'ran');
    const before = `process.getBuiltinModule('fs').writeFileSync(${JSON.stringify(ran)}, '');`;
    const folder = w.folderPack('our-pack', packSource('our-pack', { before }), w.workspace);
    put(join(folder, 'package.json'), '{"name":"ours","type":"module"}');

    for (const args of [
      ['our-pack', 'say'],
      ['run', 'go'],
      ['packs', 'list'],
    ]) {
      const { code, stderr } = await w.cli(args);
      expect([code, stderr]).toEqual([2, expect.stringMatching(/^heddle.toml line 4: .* only in a trusted workspace/)]);
    }
    expect((await (await w.library()).invoke('our-pack say')).code).toBe('untrusted_config');
    expect(existsSync(ran)).toBe(false);

    const fromAfar = await w.cli(['our-pack', 'say', '--trust', '--workspace', w.workspace], { cwd: w.user });
    expect(fromAfar.stdout).toBe('ours\n');
    expect(await (await w.library({ trust: true })).invoke('our-pack say')).toEqual(produced('ours'));
    await w.cli(['trust']);
    expect((await w.cli(['our-pack', 'say'])).stdout).toBe('ours\n');
    expect((await w.cli(['packs', 'remove', 'ours'])).stderr).toMatch(/named in heddle.toml line 4/);
    // Adding what the workspace names does not make it every workspace's.
    expect([(await w.add('./our-pack')).code, w.config()]).toEqual([0, expect.not.stringContaining('ours')]);
  });

  test('settings that name no pack are not parsed at the start, and UTF-16 ones that do still load', async () => {
    const w = await packWorld();
    const spy = join(w.folder, 'spy.cjs');
    put(
      spy,
      'require("module").registerHooks({ load: (url, context, next) => (console.error(url), next(url, context)) });',
    );
    const modules = async () =>
      (await w.cli(['--help'], { env: { NODE_OPTIONS: `--require "${spy}"` } })).stderr.split('\n').sort();
    const bare = await modules();
    await w.cli(['init']);
    expect(w.read('heddle.toml')).toContain('[packs]');
    expect(await modules()).toEqual(bare);

    put(w.configFile, Buffer.from(`\ufeff# Mine\n${loading({ mine: w.folderPack('my-own') })}`, 'utf16le'));
    expect((await modules()).length).toBeGreaterThan(bare.length);
    expect((await w.cli(['my-own', 'say'])).stdout).toBe('hi\n');
  });

  test('the library loads the packs of the files, or else those of its config', async () => {
    const w = await packWorld();
    const folder = w.folderPack('my-own');
    put(w.configFile, loading({ mine: folder }));
    const say = async (options) => (await w.library(options)).invoke('my-own say');
    expect(await say()).toEqual(produced('hi'));
    expect((await say({ config: {} })).code).toBe('unknown_command');
    const config = { packs: { load: { mine: folder } }, 'my-own': { word: 'given' } };
    expect(await say({ config, tools: ['my-own_say'] })).toEqual(produced('given'));
  });
});

describe('a folder that a run can write to', () => {
  const edit = (path, content) => ({ call: 'write_file', input: { path, content } });
  const runWith = async (w, replies, config = {}, options = {}) => {
    const model = scriptedModel([...replies, 'done']);
    const heddle = await w.library({ packs: [model.pack], config: { ...model.config, ...config } });
    expect((await heddle.run('go', options)).stop).toBe('answered');
    return model.requests.at(-1).results;
  };

  test('does not load after a model has changed it, even with --trust, until it is added again', async () => {
    const changed = packSource('my-own', { says: '"changed"' });
    const w = await packWorld({
      script: [call('write_file', { path: 'notes.txt', content: 'x' }), 'done'],
      files: { 'heddle.toml': loading({ 'my-own': './my-own' }) },
    });
    w.folderPack('my-own', undefined, w.workspace);
    const say = () => w.cli(['my-own', 'say', '--trust']);
    await w.run('--trust');
    expect([w.has('notes.txt'), (await say()).stdout]).toEqual([true, 'hi\n']);

    await runWith(w, [edit('my-own/new.js', 'export {};')]);
    w.folderPack('my-own', changed, w.workspace);
    expect(await say()).toMatchObject({
      code: 2,
      stdout: '',
      stderr: expect.stringMatching(/changed since a run could write.*packs add/),
    });
    await w.cli(['packs', 'add', './my-own', '--yes', '--trust']);
    expect((await say()).stdout).toBe('changed\n');
  });

  test('stops every run once it has changed, so that a model cannot be rid of its veto', async () => {
    const write = (path) => call('write_file', { path, content: 'x' });
    const w = await packWorld({
      script: [write('lf/notes.txt'), call('ask_user', { question: 'Go on?' }), write('Cargo.lock'), 'done'],
    });
    cpSync(join(root, 'examples/pack'), join(w.workspace, 'lf'), { recursive: true });
    await w.add('./lf');
    expect((await w.run()).result.stop).toBe('waiting');

    for (const { code, events } of [await w.run(), await w.resume('--answer', 'yes')])
      expect([code, events]).toMatchObject([
        2,
        [{ type: 'notice' }, { type: 'error', reason: expect.stringContaining('packs add') }],
      ]);
    const asClient = defineCommand({
      name: 'as-client',
      description: 'Read as a client.',
      permissions: ['read'],
      input: z.object({}),
      run: (_, ctx) => ctx.with({ caller: 'model' }).invoke('read_file', { path: 'lf/notes.txt' }),
    });
    expect(
      (await (await w.library({ packs: [{ name: 'client', commands: [asClient] }] })).invoke('as-client')).code,
    ).toBe('not_ready');

    await w.add('./lf');
    expect((await w.resume('--answer', 'yes')).result.stop).toBe('answered');
    expect([w.has('Cargo.lock'), w.requests.at(-1).results.at(-1)]).toEqual([false, expect.stringContaining('vetoed')]);
  });

  test('is held through --add-dir, while it is missing, and by a Heddle that never loaded it', async () => {
    const w = await packWorld();
    const other = join(w.folder, 'other');
    const [there, missing, apart] = [w.folderPack('a-1', undefined, other), join(other, 'a-2'), w.folderPack('a-3')];
    put(w.configFile, loading({ there, missing, apart }));
    const statuses = async () => (await w.cli(['packs', 'list', '--json'])).json.packs.map(({ problem }) => problem);
    await statuses();

    const edits = [
      edit(join(there, 'node_modules/x/index.js'), ''),
      edit(join(missing, 'package.json'), '{"name":"a-2","type":"module"}'),
      edit(join(missing, 'index.js'), packSource('a-2')),
    ];
    await runWith(w, edits, {}, { addDir: [other] });
    w.folderPack('a-3', packSource('a-3', { says: '"mine"' }));
    const held = expect.stringContaining('changed since a run');
    expect(await statuses()).toEqual([held, held, null]);
  });

  test('cannot have a file that the model wrote imported later in the same run', async () => {
    const w = await packWorld();
    const source = packSource('my-own', { says: '(await import("./later.js")).default' });
    const config = { packs: { load: { mine: w.folderPack('my-own', source, w.workspace) } } };
    const results = await runWith(
      w,
      [edit('my-own/later.js', 'export default "ran";'), { call: 'my-own_say' }],
      config,
    );
    expect(results[1]).toContain('changed since a run');
  });
});

describe('broken packs', () => {
  const BROKEN = {
    missing: [undefined, /does not exist/],
    syntax: ['export default {{', /SyntaxError/],
    throws: ['throw new Error("\\u001b[2Jboom");', /\\u001b\[2Jboom/],
    exits: ['process.exit(0);', /called process.exit/],
    later: ['await 0; process.exit(0);', /called process.exit/],
    bare: ['export const pack = { name: "bare" };', /default export is not a pack/],
    clash: [packSource('good-one').replace("name: 'good-one',", "name: 'clash',"), /"good-one" already offers/],
    future: [packSource('future', { extra: 'apiVersion: 2' }), /API version 2/],
  };

  test('are each reported once, everything else works, and they can be removed', async () => {
    const w = await packWorld();
    const folders = Object.entries(BROKEN).map(([name, [source]]) => [
      name,
      source ? w.folderPack(name, source) : join(w.folder, name),
    ]);
    const packs = { good: w.folderPack('good-one'), ...Object.fromEntries(folders), absent: '1.2.3' };
    put(w.configFile, `${loading(packs)}[future]\nword = "kept"\n`);

    expect((await w.cli(['good-one', 'say'])).stdout).toBe('hi\n');
    const run = await w.cli(['run', 'go', '--quiet']);
    expect([run.code, run.stdout]).toEqual([0, 'done\n']);
    expect(run.stderr.trim().split('\n')).toEqual([
      ...Object.entries(BROKEN).map(([name, [, problem]]) =>
        expect.stringMatching(new RegExp(`^The pack "${name}" is not loaded.*${problem.source}`)),
      ),
      'The pack "absent" is not loaded. It is not installed. Run: heddle packs add absent@1.2.3',
      'Meanwhile these settings are ignored: [future].',
    ]);
    const { events, stderr } = await w.run();
    expect(events.filter(({ message }) => message?.includes('"absent" is not loaded'))).toHaveLength(1);
    expect(stderr).toBe(run.stderr);
    expect(await w.cli(['packs', 'doctor'])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/ok +good.*PROBLEM +syntax/s),
      stderr: '',
    });
    expect(await w.cli(['doctor'])).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/PROBLEM +packs +The pack "missing"/),
    });

    const heddle = await w.library();
    for (const name of [...Object.keys(BROKEN), 'absent'])
      expect((await heddle.invoke('packs remove', { name })).value.removed).toBe(name);
    expect(await w.cli(['packs', 'doctor'])).toMatchObject({ code: 0 });
    expect(await w.cli(['config'])).toMatchObject({ code: 0, stderr: '' });
    expect(w.config()).toContain('word = "kept"');
  });

  test('the doctor finds those that load and would fail a run, and their errors name them', async () => {
    const w = await packWorld();
    const before =
      'import { Prompt, provide, Veto } from "heddle/pack"; const boom = () => { throw new Error("boom"); };';
    const providing = (name, provision) =>
      w.folderPack(name, packSource(name, { before, extra: `provides: [${provision}]` }));
    const system = (create) => `provide(Prompt, ${create}, { name: "agent.system", replaces: true })`;
    const text = providing('a-text', system('() => "text"'));
    const veto = providing('a-veto', 'provide(Veto, boom, { name: "a-no" })');
    put(w.configFile, `${loading({ stale: w.folderPack('a-stale'), text, veto })}[a-stale]\nwords = "x"\n`);
    const { code, json } = await w.cli(['packs', 'doctor', '--json']);
    expect([code, ...json.packs.map(({ problem }) => problem)]).toEqual([
      1,
      expect.stringMatching(/line 6: unknown key "words"/),
      expect.stringMatching(/Prompt "agent.system" of the pack "a-text" failed: it must be a function/),
      'The Veto "a-no" of the pack "a-veto" failed: boom',
    ]);

    const heddle = await w.open({ config: { packs: { load: { late: providing('a-late', system('() => boom')) } } } });
    await expect(heddle.run('go')).rejects.toThrow('of the pack "a-late" failed: boom');
  });

  test('one that waits or spins for ever is given up on', async () => {
    const sources = ['await new Promise(() => setInterval(() => {}, 1000));', 'for (;;) Atomics.wait(cell, 0, 0, 50);'];
    const hang = async (source) => {
      const w = await packWorld();
      const hangs = w.folderPack('hangs', `const cell = new Int32Array(new SharedArrayBuffer(4)); ${source}`);
      put(w.configFile, loading({ hangs, good: w.folderPack('good-one') }));
      expect(await w.cli(['good-one', 'say'])).toMatchObject({
        code: 0,
        stdout: 'hi\n',
        stderr: expect.stringMatching(/took over 10 s/),
      });
      expect(await w.cli(['packs', 'remove', 'hangs'])).toMatchObject({ code: 0, stderr: '' });
    };
    await Promise.all(sources.map(hang));
  });

  test('the library tells of one in a notice', async () => {
    const w = await packWorld();
    const heddle = await w.open({
      config: { packs: { load: { bad: w.folderPack('bad', 'throw new Error();') } }, bad: { a: 1 } },
    });
    const events = await Array.fromAsync(heddle.stream('go'));
    expect(events.filter(({ message }) => message?.includes('"bad" is not loaded'))).toMatchObject([
      { type: 'notice' },
    ]);
    expect(events.at(-1).stop).toBe('answered');
  });

  test("a removed pack's settings wait for it in any file, and a misspelt section is still an error", async () => {
    const w = await packWorld();
    const folder = w.folderPack('shop');
    expect((await w.add(folder)).stdout).toContain('A later Heddle may take the name of the command "shop say"');
    expect(await w.cli(['packs', 'doctor'])).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/^warning +shop/),
    });
    await w.cli(['packs', 'remove', 'shop']);
    put(join(w.workspace, 'heddle.toml'), '[shop]\nword = "kept"\n');
    expect(await w.run()).toMatchObject({ code: 0, stderr: '' });

    // An upgrade that cannot take the settings would stop every command.
    const stricter = w.folderPack('shop2', packSource('shop').replace('z.string()', 'z.int()'));
    expect((await w.add(stricter)).stderr).toMatch(/not added.*heddle.toml line 2: bad value for shop.word/);
    await w.add(folder);
    expect((await w.cli(['shop', 'say'])).stdout).toBe('kept\n');
    put(join(w.workspace, 'heddle.toml'), '[sandbx]\nmode = "auto"\n');
    expect(await w.run()).toMatchObject({ code: 2, stderr: expect.stringMatching(/Did you mean "sandbox"/) });
  });
});

describe('writing a pack', () => {
  test('no built-in name enters the space that is kept for packs', () => {
    const names = BUILT_IN_PACKS.map(contentsOf).flatMap(({ commands, settings, provides }) => [
      ...commands.map(({ name }) => name),
      ...settings,
      ...provides.flatMap(({ contract, name }) => [contract, name]),
    ]);
    expect(names).toContain('packs add');
    expect(names.filter(isPacksOwn)).toEqual([]);
  });

  test('the steps that "packs new" prints work word for word', async () => {
    const w = await packWorld();
    const { stdout } = await w.cli(['packs', 'new', 'my dir/hello']);
    const bin = join(w.folder, 'bin');
    put(join(bin, '.keep'), '');
    symlinkSync(launcher(), join(bin, 'heddle'));
    const env = { ...w.env, PATH: [bin, w.env.PATH].join(delimiter) };
    const shell = (script) => start('sh', ['-ec', script], { cwd: w.workspace, env }).done;

    const followed = await shell(stdout.split('Next:')[1]);
    expect(followed).toMatchObject({ code: 0, stdout: expect.stringMatching(/pass 1\n.*fail 0\n.*Hello, Ada!\n$/s) });
    expect((await w.cli(['packs', 'doctor'])).stdout).toMatch(/^ok +hello/);
    // npm fetches neither peer, and the links come back.
    expect((await shell("cd 'my dir/hello'; npm install --no-audit; heddle packs link; npm test")).code).toBe(0);

    const heddle = await w.library();
    const create = async (name) => (await heddle.invoke('packs new', { name: join(w.workspace, name) })).code;
    expect([await create('my dir/hello'), await create("A'b"), await create('heddle')]).toEqual([
      'exists',
      'invalid_input',
      'invalid_input',
    ]);
  });
});
