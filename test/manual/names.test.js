// Every name in the released references still exists.
import { join } from 'node:path';
import { stringify } from 'smol-toml';
import { expect, test } from 'vitest';
import { built } from '../support/build.js';
import { call } from '../support/model-server.js';
import { commit } from '../support/repository.js';
import { hasProgram, put, requires, root } from '../support/world.js';
import { COMMANDS, EVENT_OBJECTS, EVENTS, EXPORTS, GROUPS, SETTINGS, SHARED_FLAGS, TOOLS } from './names.js';
import { user } from './setup.js';

const absent = (names, present) => names.filter((name) => !present.includes(name));
const spaced = (text) => text.replaceAll('_', ' ');

/** The names of the arguments and flags in each command's help. One process prints them all, which saves seconds. */
async function helpFor(commands) {
  const w = await user();
  const input = `import { main } from ${JSON.stringify(join(built('bundle'), 'dist/cli.js'))};
    for (const command of ${JSON.stringify(commands)}) {
      await main([...command.split(' '), '--help']);
      console.log('\\0');
    }`;
  const pages = (await w.sh('node --input-type=module', { input })).stdout.split('\0');
  // The help of an unknown command is that of its parent.
  const own = commands.map((command, i) =>
    spaced(pages[i]).includes(spaced(`heddle ${command} `)) ? pages[i] : undefined,
  );
  return own.map((page) => page?.match(/(?<=^ {1,6}(-\w, )?)[\w-]+/gm));
}

test('commands and their flags', async () => {
  const helps = await helpFor(COMMANDS.map(([name]) => name));
  const lost = COMMANDS.flatMap(([name, flags], i) =>
    helps[i]
      ? absent([...flags, ...(name === 'completions' ? [] : SHARED_FLAGS)], helps[i]).map((flag) => `${name} ${flag}`)
      : name,
  );
  expect(lost).toEqual([]);
});

test('tools and their arguments', async () => {
  const helps = await helpFor(TOOLS.map(([name]) => `call ${name}`));
  const camelCase = (flag) => flag.replace('--', '').replace(/-(\w)/g, (_, letter) => letter.toUpperCase());
  const lost = TOOLS.flatMap(([name, args], i) => {
    const outer = args.filter((arg) => !arg.includes('.'));
    return helps[i] ? absent(outer, helps[i].map(camelCase)).map((arg) => `${name} ${arg}`) : name;
  });
  expect(lost).toEqual([]);
});

test.for(GROUPS)(
  'the group %s gives the model its tools, with their inner arguments',
  async ([group, tools], context) => {
    const program = { browser: 'chromium', screen: 'Xvfb' }[group];
    if (program) requires(context, hasProgram(program), `apt-get install ${program.toLowerCase()}`);
    const w = await user();
    if (group === 'git') commit(w.workspace, {});
    w.say(call('load_tools', { group }));
    const config = { web_search: { searxng_url: w.model.url } };
    await (await w.library({ config })).run('Go');
    expect(absent(tools, w.agentRequests[1].tools)).toEqual([]);

    // How a loaded tool's schema is sent depends on the protocol, but tools that a program lists are declared at once.
    await (await w.library({ config, tools })).run('Go');
    const pathsIn = ({ properties = {}, items }, above = '') =>
      items
        ? pathsIn(items, above.replace(/\.$/, '[].'))
        : Object.entries(properties).flatMap(([name, inner]) => [above + name, ...pathsIn(inner, `${above}${name}.`)]);
    const offered = w.agentRequests
      .at(-1)
      .body.tools.flatMap((tool) => pathsIn(tool.function.parameters, `${tool.function.name} `));
    const released = TOOLS.flatMap(([name, args]) => (tools.includes(name) ? args.map((arg) => `${name} ${arg}`) : []));
    expect(absent(released, offered)).toEqual([]);
  },
);

const KEYS = SETTINGS.flatMap(([section, keys]) =>
  keys.map((entry) => entry.split('=')).map(([key, variables]) => [`${section}.${key}`, variables?.split(',') ?? []]),
);

test('settings and their variables', async () => {
  const settings = await (await user()).settings('--all');
  const lost = KEYS.filter(([key]) => !key.includes('NAME')).flatMap(([key, variables]) =>
    settings[key] ? absent(variables, settings[key].variables) : key,
  );
  expect(lost).toEqual([]);
});

test('the keys of the tables that a user names', async () => {
  const w = await user();
  const shared = { description: 'a', enabled: false, timeout_seconds: 1, trust_hints: true, roots: true };
  const tables = {
    'mcp.servers': {
      a: { type: 'stdio', command: 'true', args: [], env: {}, cwd: '.', class: 'read', ...shared },
      b: { type: 'http', url: w.model.url, headers: {}, classes: { look: ['read', 'network'] }, ...shared },
    },
    'models.catalog': { 'ollama/big': { input: 1, output: 4, cache_read: 1, cache_write: 1, context_tokens: 32000 } },
    'search.pipelines': { mine: { from: 'hybrid', stages: ['keyword'] } },
  };
  const given = Object.entries(tables).flatMap(([table, entries]) =>
    Object.values(entries).flatMap((entry) => Object.keys(entry).map((key) => `${table}.NAME.${key}`)),
  );
  expect(KEYS.filter(([key]) => key.includes('NAME.') && !given.includes(key))).toEqual([]);

  const sections = Object.entries(tables).map(([path, entries]) => [
    path.split('.')[0],
    { [path.split('.')[1]]: entries },
  ]);
  w.configure(stringify(Object.fromEntries(sections)));
  const { stdout } = await w.sh('heddle config');
  for (const word of ['trust_hints', 'cache_write', 'mine']) expect(stdout).toContain(word);
});

test('events and their fields, and exports, in the declarations', async () => {
  const w = await user();
  w.install();
  const typeAt = ([type, ...path]) => path.reduce((outer, key) => `Inner<${outer}, '${key}'>`, `Event<'${type}'>`);
  const fields = [...EVENTS.map(([type, own]) => [type, ['type', 'runId', 'seq', ...own]]), ...EVENT_OBJECTS];
  const source = `import type { RunEvent } from 'heddle';
    type Event<T, E = RunEvent> = E extends { type: infer Types } ? (T extends Types ? E : never) : never;
    type Item<T> = T extends readonly (infer I)[] ? I : NonNullable<T>;
    type Inner<T, K> = T extends unknown ? Item<T[K & keyof T]> : never;
    type Keys<T> = T extends unknown ? keyof T : never;
    ${fields.map(([way, names]) => `${JSON.stringify(names)} satisfies Keys<${typeAt(way.split(' '))}>[];`).join('\n')}
    ${EXPORTS.map(([entry, names]) => `export { ${names} } from '${entry}';`).join('\n')}`;
  put(join(w.folder, 'names.mts'), source);
  const flags = `--ignoreConfig --noEmit --strict --skipLibCheck --module nodenext --target esnext ../names.mts`;
  expect(
    (await w.sh(`node "$TSC" ${flags}`, { env: { TSC: join(root, 'node_modules/typescript/bin/tsc') } })).stdout,
  ).toBe('');
});

test.for(EXPORTS)('the exports of %s', async ([entry, names]) => {
  expect(absent(names, Object.keys(await import(entry)))).toEqual([]);
});
