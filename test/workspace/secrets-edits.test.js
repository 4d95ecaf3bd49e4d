import { describe, expect, test } from 'vitest';
import { call } from '../support/model-server.js';
import { leaksIn, MARKER, random } from '../support/secrets.js';
import { stepping } from '../support/steps.js';

const [A, B] = [random('a'), random('b')];
const marked = (text) => text.replaceAll('█', MARKER);
const write = (content) => (path) => call('write_file', { path, content: marked(content) });
const edit = (old, fresh, more) => (path) => call('edit_file', { path, old: marked(old), new: marked(fresh), ...more });

/** A file after one step of the model, and what the model was told. */
async function changed(path, before, step) {
  const w = await stepping([step(path)], { files: { [path]: before } });
  await (await w.open()).run('Go.');
  expect(leaksIn(w.results(), { A, B })).toEqual([]);
  return { after: w.read(path), result: w.results()[0] };
}

describe('a value stays with its entry', () => {
  const yaml = (name, ...fields) => `${name}:\n${fields.map((field) => `  ${field}\n`).join('')}`;
  const ini = (name, ...fields) => `[${name}]\n${fields.map((field) => `${field.replace(':', ' =')}\n`).join('')}`;
  const item = (name, host, value) => `- host: ${host}\n  name: ${name}\n  password: ${value}\n`;

  describe.for([
    ['secrets.yml', yaml],
    ['secrets.ini', ini],
  ])('in %s', ([path, block]) => {
    const pooled = (dev, prod, a, b) =>
      block('dev', 'user: app', ...dev, `password: ${a}`) + block('prod', 'user: app', ...prod, `password: ${b}`);
    const [old, fresh] = [pooled([], ['pool: 5'], '█', '█'), pooled(['pool: 5'], [], '█', '█')];

    test.for([
      ['write_file', write(fresh)],
      ['edit_file', edit(old, fresh)],
    ])('when %s moves the line above it', async ([, step]) => {
      const { after, result } = await changed(path, pooled([], ['pool: 5'], A, B), step);
      expect(after).toBe(pooled(['pool: 5'], [], A, B));
      expect(result).not.toContain('hidden value');
    });

    test("when it takes a removed entry's host", async () => {
      const before = block('dev', 'host: one', `password: ${A}`) + block('prod', 'host: two', `password: ${B}`);
      const { after, result } = await changed(path, before, write(block('prod', 'host: one', 'password: █')));
      expect(after).toBe(block('prod', 'host: one', `password: ${B}`));
      expect(result).toContain('hidden values of: dev.password.');
    });
  });

  test('when whole items of a list change places', async () => {
    const step = write(item('prod', 'two', '█') + item('dev', 'one', '█'));
    const { after } = await changed('secrets.yml', item('dev', 'one', A) + item('prod', 'two', B), step);
    expect(after).toBe(item('prod', 'two', B) + item('dev', 'one', A));
  });

  test.for([
    ['a changed item of a list', item('dev', 'one', A) + item('prod', 'two', B), item('prod', 'one', '█')],
    ['another section', yaml('dev', `password: ${A}`), yaml('prod', 'password: █')],
    ['one of two equal lines', yaml('keys', `- ${A}`, `- ${B}`), yaml('keys', '- █')],
    ['a name that is there twice', `a: 1\npassword: ${A}\nb: 2\npassword: ${B}\n`, 'a: 1\npassword: █\n'],
  ])('so a marker in %s is refused', async ([, before, content]) => {
    const { after, result } = await changed('secrets.yml', before, write(content));
    expect(after).toBe(before);
    expect(result).toMatch(/nothing was written.*Use edit_file/);
  });
});

describe('other quotes', () => {
  const before = "PASSWORD='Xk9$mP2qL7vw'\nURL='postgres://me:Zq8$nR3tK6uy@db/a'\n";

  test.for([
    ['by write_file', write(`PASSWORD="█"\nURL='postgres://me:█@db/a'\n`)],
    ['by edit_file', edit("PASSWORD='█'", 'PASSWORD="█"')],
    ['or none', edit("'█'", '█')],
    ['around a whole address', edit("'postgres://me:█@db/a'", '"postgres://me:█@db/a"')],
    ['by an edit that has no marker', edit("'", '"', { all: true })],
  ])('%s are refused if they could change the value', async ([, step]) => {
    const { after, result } = await changed('.env', before, step);
    expect(after).toBe(before);
    expect(result).toContain('Keep its quotes');
  });

  test('are allowed around a plain value, and the same ones around any', async () => {
    expect((await changed('.env', `KEY='${A}'`, write('KEY="█"'))).after).toBe(`KEY="${A}"`);
    expect((await changed('.env', before, edit("PASSWORD='█", "DB_PASSWORD='█"))).after).toBe(`DB_${before}`);
  });
});

describe('a value is not lost in silence', () => {
  const before = `A_KEY=${A}\nB_KEY=${B}\n`;

  test.for(['[secret hidden]', '[Secret hidden...]', '[key hidden]', '[hidden by Heddle]'])(
    '%s keeps it',
    async (short) => {
      for (const step of [write(`N=1\nA_KEY=${short}\nB_KEY=█\n`), edit('A_KEY=█', `N=1\nA_KEY=${short}`)])
        expect((await changed('.env', before, step)).after).toBe(`N=1\n${before}`);
    },
  );

  test.for([
    ['write_file', write('A_KEY=your-key-here\nB_KEY=█\n'), 'A_KEY'],
    ['write_file with no marker', write('A_KEY=your-key-here\n'), 'A_KEY, B_KEY'],
    ['edit_file', edit('B_KEY=█', 'B_KEY=your-key-here'), 'B_KEY'],
  ])('%s names the entries that it overwrote', async ([, step, names]) => {
    const { after, result } = await changed('.env', before, step);
    expect(after).toContain('=your-key-here');
    expect(result).toContain(`overwrote the hidden values of: ${names}.`);
  });
});

test('an edit of all matches says that hidden values were not searched, whatever they hold', async () => {
  const step = edit('shop_db', 'store_db', { all: true });
  const holding = await changed('.env', 'NAME=shop_db\nPASSWORD=shop_db_2024\n', step);
  expect(holding.after).toBe('NAME=store_db\nPASSWORD=shop_db_2024\n');
  expect(holding.result).toContain('Hidden values were not searched');
  expect((await changed('.env', `NAME=shop_db\nPASSWORD=${A}\n`, step)).result).toBe(holding.result);
  expect((await changed('.env', 'NAME=shop_db\n', step)).result).toBe('Edited .env (1 replacement).\n1\tNAME=store_db');
});
