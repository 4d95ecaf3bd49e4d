import { join } from 'node:path';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { put, world } from '../../support/world.js';

async function tools(files) {
  const w = await world({ files });
  const heddle = await w.open();
  const use = async (name, input) => {
    const outcome = await heddle.invoke(name, input);
    return outcome.kind === 'produced' ? outcome.value : outcome;
  };
  return { ...w, use };
}

const RUSSIAN = 'Сегодня мы обсудили план развертывания.\nstatus = draft\n';
const JAPANESE =
  '今日の会議では、新しい配備の計画について話し合いました。\r\n表は来週までに更新します。\r\npath = a\\b\r\n';
const russian = iconv.encode(RUSSIAN, 'windows-1251');
const japanese = iconv.encode(JAPANESE, 'shift_jis');
const refused = { code: 'encoding', reason: expect.stringContaining('"encoding"') };

describe('reading', () => {
  test('a guess is named, and "encoding" settles it', async () => {
    const w = await tools({ f: russian, short: iconv.encode('Größe: 5 m²', 'windows-1252') });
    expect((await w.cli(['call', 'read_file', 'f'])).stdout).toMatch(
      /^Сегодня.*\n\[The encoding is a guess: windows-1251\./s,
    );
    expect((await w.use('read_file', { path: 'short' })).note).toContain('is a guess');
    const settled = await w.use('read_file', { path: 'short', encoding: 'Windows-1252' });
    expect([settled.text, settled.note]).toEqual(['Größe: 5 m²', undefined]);
    expect((await w.use('read_file', { path: 'f', encoding: 'utf8' })).note).toContain('not valid in utf-8');
  });

  test.each(['£5', 'José'])('%s, too short to tell, is never taken for ASCII or UTF-32', async (word) => {
    const { use, read } = await tools({ f: Buffer.from(`${word}\n`, 'latin1') });
    expect((await use('read_file', { path: 'f' })).text).toBe(word);
    await use('write_file', { path: 'f', content: 'plain\n' });
    expect(read('f')).toBe('plain\n');
  });

  test('an edit that names an encoding which the file is not in writes only ASCII', async () => {
    const { use, read } = await tools({ f: russian });
    expect(await use('edit_file', { path: 'f', old: 'draft', new: 'café', encoding: 'utf-8' })).toMatchObject(refused);
    expect(read('f', null)).toEqual(russian);
  });

  test('piped text whose encoding is a guess says so', async () => {
    const w = await world();
    expect((await w.cli(['run', 'Read this'], { input: russian })).stderr).toContain(
      'as windows-1251, which is a guess',
    );
  });

  test('valid UTF-8 is never read or edited as anything else', async () => {
    const text = `<meta charset="koi8-r">${'the rest of it is in plain English '.repeat(40)}é`;
    const { use, read } = await tools({ 'a.html': text });
    for (const encoding of [undefined, '', 'windows-1251', 'utf-16le'])
      expect((await use('read_file', { path: 'a.html', encoding })).text).toBe(text);
    await use('edit_file', { path: 'a.html', old: 'é', new: 'ü', encoding: 'latin1' });
    expect(read('a.html')).toBe(text.replace('é', 'ü'));
  });

  test('what markup declares is used, also for a file that is ASCII so far', async () => {
    const xml = (word) => iconv.encode(`<?xml version="1.0" encoding="KOI8-R"?><a>${word}</a>`, 'koi8-r');
    const { use, read } = await tools({ 'a.xml': xml('да'), 'b.xml': xml('no') });
    expect((await use('read_file', { path: 'a.xml' })).text).toContain('<a>да</a>');
    const edit = { path: 'b.xml', old: 'no', new: 'нет' };
    expect(await use('edit_file', edit)).toMatchObject(refused);
    await use('edit_file', { ...edit, encoding: 'koi8-r' });
    expect(read('b.xml', null)).toEqual(xml('нет'));
  });

  test('a long start in ASCII does not hide the encoding', async () => {
    const { use } = await tools({ f: Buffer.concat([Buffer.from('0\n'.repeat(100_000)), russian]) });
    expect((await use('read_file', { path: 'f', offset: 100_001 })).text).toBe(RUSSIAN.trim());
  });

  test('UTF-16 with no mark is opened by "encoding", as its refusal says', async () => {
    const { use, read } = await tools({ f: Buffer.from('one\r\ntwo\r\n', 'utf16le') });
    const file = { path: 'f', encoding: 'utf-16le' };
    expect((await use('read_file', { path: 'f' })).reason).toContain('set "encoding" to utf-16le');
    expect((await use('read_file', file)).text).toBe('one\ntwo');
    expect((await use('grep', { ...file, pattern: 'two' })).matches).toEqual([{ path: 'f', line: 2, text: 'two' }]);
    await use('edit_file', { ...file, old: 'one\ntwo', new: 'é\n2' });
    expect(read('f', 'utf16le')).toBe('é\r\n2\r\n');
  });

  test.each(['klingon', 'base64', 'hex', 'constructor'])('"%s" is refused as an encoding', async (encoding) => {
    const { use, has } = await tools({});
    expect((await use('write_file', { path: 'f', content: 'abcd', encoding })).reason).toContain(
      'not a known encoding',
    );
    expect(has('f')).toBe(false);
  });
});

describe('writing', () => {
  test('nothing but ASCII is written in a guessed encoding', async () => {
    const { use, read } = await tools({ f: russian });
    const edit = (fresh, encoding) => use('edit_file', { path: 'f', old: 'draft', new: fresh, encoding });
    expect(await edit('café')).toMatchObject(refused);
    expect(await edit('готово')).toMatchObject(refused);
    expect((await edit('café', 'windows-1251')).reason).toContain('lacks a character');
    expect(read('f', null)).toEqual(russian);
    await edit('draft, готово', 'windows-1251');
    await use('edit_file', { path: 'f', old: 'Сегодня', new: 'Today' });
    const after = RUSSIAN.replace('draft', 'draft, готово').replace('Сегодня', 'Today');
    expect(read('f', null)).toEqual(iconv.encode(after, 'windows-1251'));
  });

  test('write_file keeps Shift_JIS or refuses, and converts only when told to', async () => {
    const w = await tools({ f: japanese });
    expect(await w.use('write_file', { path: 'f', content: '表\n' })).toMatchObject(refused);
    expect(w.read('f', null)).toEqual(japanese);
    await w.use('write_file', { path: 'f', content: '表\n', encoding: 'shift_jis' });
    expect(w.read('f', null)).toEqual(iconv.encode('表\r\n', 'shift_jis'));
    const { stdout } = await w.cli(['call', 'write_file', 'f', '--content', '表\n', '--encoding', 'utf-8']);
    expect([stdout, w.read('f')]).toEqual(['Replaced f (5 bytes in utf-8).\n', '表\r\n']);
  });

  test('an edit never matches the second byte of a letter', async () => {
    const damaged = Buffer.concat([japanese, Buffer.of(0xff)]);
    const { use, read } = await tools({ f: japanese, damaged });
    const edit = { old: '\\', new: '/', all: true, encoding: 'shift_jis' };
    expect(await use('edit_file', { path: 'f', ...edit })).toMatchObject({ replacements: 1 });
    expect(read('f', null)).toEqual(iconv.encode(JAPANESE.replace('\\', '/'), 'shift_jis'));
    expect(await use('edit_file', { path: 'damaged', ...edit })).toMatchObject(refused);
    expect(read('damaged', null)).toEqual(damaged);
  });
});

describe('grep', () => {
  test('finds words in any encoding, shows them as they read, and names its guesses', async () => {
    const { use } = await tools({
      'a.txt': russian,
      'b.txt': japanese,
      'c.txt': '来週\n',
      '.gitignore': 'd.txt',
      'd.txt': japanese,
    });
    expect(await use('grep', { pattern: '来週' })).toEqual({
      matches: [
        { path: 'b.txt', line: 2, text: '表は来週までに更新します。' },
        { path: 'c.txt', line: 1, text: '来週' },
      ],
      total: 2,
      note: expect.stringContaining('a.txt (windows-1251), b.txt (shift_jis)'),
    });
    expect((await use('grep', { pattern: 'сегодня' })).matches).toMatchObject([{ path: 'a.txt', line: 1 }]);
    expect((await use('grep', { pattern: '^\\w{7} \\w\\w ' })).matches).toMatchObject([{ path: 'a.txt', line: 1 }]);
    expect((await use('grep', { pattern: '\\\\' })).matches).toEqual([{ path: 'b.txt', line: 3, text: 'path = a\\b' }]);
    expect(await use('grep', { pattern: 'draft' })).toEqual({
      matches: [{ path: 'a.txt', line: 2, text: 'status = draft' }],
      total: 1,
    });
  });

  test('a file that is too short to guess is named, and "encoding" finds the word', async () => {
    const { use } = await tools({ f: iconv.encode('テスト データ', 'shift_jis') });
    expect((await use('grep', { pattern: 'データ' })).reason).toMatch(/guessed encoding: f \(.*give "encoding"/);
    expect((await use('grep', { pattern: 'データ', encoding: 'shift_jis' })).total).toBe(1);
  });

  test('a file that is too large to decode is named as not searched', async () => {
    const { use, workspace } = await tools({});
    put(join(workspace, 'big'), Buffer.concat([japanese, Buffer.alloc(21e6, 'a\n')]));
    for (const path of ['.', 'big'])
      expect((await use('grep', { pattern: '来週', path })).reason).toContain('was not searched: big');
  });

  test('lines that end in a carriage return alone are numbered as read_file numbers them', async () => {
    const { use } = await tools({ f: 'one\rtwo\rthree\r' });
    expect((await use('grep', { pattern: 'two' })).matches).toEqual([{ path: 'f', line: 2, text: 'two' }]);
  });
});

test('a rules file in UTF-8 is still UTF-8 when its limit falls inside a character', async () => {
  const english = 'it is the one rule that there is to be kept in the end. '.repeat(3000);
  for (const length of [160_007, 160_011]) {
    const w = await world({
      files: { 'AGENTS.md': `${Buffer.from(`café ${english}`).subarray(0, length)}é and more` },
    });
    await w.run();
    expect(JSON.stringify(w.requests[0])).toContain('café it is');
  }
});

describe('text that only looks the same', () => {
  const files = { composed: 'café\n', decomposed: 'le cafe\u0301\u00A0noir\n', plain: 'cafe\n' };

  test('grep finds an accent in either form', async () => {
    const { use } = await tools(files);
    for (const pattern of ['café', 'cafe\u0301', 'caf(é|ü)+'])
      expect((await use('grep', { pattern })).matches.map(({ path }) => path)).toEqual(['composed', 'decomposed']);
    expect((await use('grep', { pattern: 'caf[éü]' })).matches).toMatchObject([{ path: 'composed' }]);
  });

  test('an edit that misses for that reason spells the difference out', async () => {
    const { use } = await tools(files);
    const { reason } = await use('edit_file', { path: 'decomposed', old: 'le café noir', new: '' });
    expect(reason).toContain('1: le cafe\\u0301\\u00a0noir');
  });
});
