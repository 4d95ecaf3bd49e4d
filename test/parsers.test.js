import { execFileSync } from 'node:child_process';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import * as fc from 'fast-check';
import { encode as encodePng } from 'fast-png';
import iconv from 'iconv-lite';
import jpeg from 'jpeg-js';
import { parse as parseToml, stringify as toToml } from 'smol-toml';
import { describe, expect, test } from 'vitest';
import { stringify as toYaml } from 'yaml';
import { duration } from '../src/engine/settings.ts';
import { covers, parseCommand, parseRule, rulesFor } from '../src/features/config/consent-rules.ts';
import { openImage } from '../src/features/desktop/describe-image.ts';
import { parseKeys } from '../src/features/desktop/x11/keyboard.ts';
import { decodeXwd } from '../src/features/desktop/x11/xwd.ts';
import { replaceMarkers } from '../src/features/documents/cite/markers.ts';
import { quoteFinder } from '../src/features/documents/find-quote.ts';
import readCsv from '../src/features/documents/readers/formats/csv.ts';
import readJsonLines from '../src/features/documents/readers/formats/jsonl.ts';
import readMarkdown from '../src/features/documents/readers/formats/markdown.ts';
import { fromHtml } from '../src/features/documents/readers/parsing/html/blocks.ts';
import { markdownOfPage } from '../src/features/documents/readers/parsing/html/markdown.ts';
import { numberFormatter } from '../src/features/documents/readers/parsing/number-formats.ts';
import { parseXml } from '../src/features/documents/readers/parsing/xml.ts';
import { repairBody } from '../src/features/extend/mcp/client/repair-reply.ts';
import { expand, variablesIn } from '../src/features/extend/mcp/definition.ts';
import { parseSpec } from '../src/features/extend/packs/sources.ts';
import { readMatter, splitMatter } from '../src/features/extend/skills/front-matter.ts';
import { ageInMs } from '../src/features/history/delete.ts';
import { toIso } from '../src/features/history/transfer/parse-time.ts';
import { messagesIn } from '../src/features/history/transfer/transcript.ts';
import { parseExport, serialise } from '../src/features/memory/lessons/import-export.ts';
import { spansIn } from '../src/features/memory/recall/search/query-dates.ts';
import { contains } from '../src/features/memory/recall/storage.ts';
import { keyCode } from '../src/features/verify/exercise/steps/terminal-keys.ts';
import { webAddress } from '../src/features/web/address.ts';
import { boundedLines } from '../src/front/mcp/line-limit.ts';
import { MarkdownStream } from '../src/front/tui/markdown.ts';
import { readToml } from '../src/kernel/toml.ts';
import { edited } from '../src/kernel/toml-edit.ts';
import { clip, head, oneLine, tail } from '../src/lib/clip.ts';
import { decode } from '../src/lib/decode.ts';
import { authorityOf, parseAuthority } from '../src/lib/network/address.ts';
import { closedKind, isWithin, plainAddress } from '../src/lib/network/address-rule.ts';
import { proxyFor } from '../src/lib/proxy.ts';
import { split } from '../src/lib/split.ts';
import { inert } from '../src/lib/terminal.ts';
import { termsOf } from '../src/lib/terms.ts';
import { listTensors, readFloats } from '../src/models/local/convert/safetensors.ts';
import { recoverTextCalls } from '../src/models/structured/text-calls.ts';
import { addressOf } from '../src/store/postgres/address.ts';
import { toPatch } from '../src/workspace/snapshots/patch.ts';
import { anyText, forAll, orRefused, runs, soup } from './support/property.js';
import { tempFolder } from './support/world.js';

const int = (min, max) => fc.integer({ min, max });
const some = (item, maxLength = 6) => fc.array(item, { minLength: 1, maxLength });
const word = fc.string({ unit: fc.constantFrom(...'abcXYZé部'), minLength: 1, maxLength: 6 });
const prose = some(word).map((words) => words.join(' '));
const file = (text) => ({ bytes: Buffer.from(text) });
const textsOf = ({ blocks }) => blocks.map(({ text }) => text);
const letters = (text) => text.replace(/[^XYZ]/g, '');
const escapeXml = (text) => text.replace(/[<>&"]/g, (character) => `&#${character.charCodeAt(0)};`);
const inPieces = (whole, size) =>
  Array.from({ length: Math.ceil(whole.length / size) }, (_, i) => whole.slice(i * size, (i + 1) * size));

describe('text', () => {
  test('clipping keeps to its length, keeps the ends, counts what is gone and cuts no character', () =>
    forAll(soup('😀'.repeat(9), 'word ', '\n', '字'), int(1, 150), (text, length) => {
      const [start, end, line] = [head(text, length), tail(text, length), oneLine(text, length)];
      expect(text.startsWith(start) && text.endsWith(end)).toBe(true);
      for (const part of [start, end, line]) expect(part.isWellFormed() && part.length <= length).toBe(true);
      const clipped = clip(text, length + 99);
      const [before, gone = 0, after = ''] = clipped.split(/\n\[… (\d+) characters left out …\]\n/);
      expect(before.length + Number(gone) + after.length).toBe(text.length);
      expect(clipped.isWellFormed() && clipped.length <= length + 99).toBe(true);
    }));

  test('the pieces of a split text are whole characters, and join to give it again', () =>
    forAll(soup('😀'.repeat(9), 'Word. ', '\n\n', '字。', 'x'.repeat(30)), int(20, 100), (text, bytes) => {
      const pieces = split(text, bytes);
      expect(pieces.join('')).toBe(text);
      expect(pieces.every((piece) => piece.length > 0 && piece.isWellFormed())).toBe(true);
    }));

  test('escaped text holds nothing that a terminal obeys, and JSON keeps its meaning', () =>
    forAll(fc.oneof(anyText, soup('\x1b[2J', '\r', '\n', '\x9b', '\u202e', '\\', '\x7f')), (text) => {
      expect(inert(text).replace(/[\t\n]/g, '')).not.toMatch(/[\p{Cc}\u202a-\u202e]/u);
      expect(JSON.parse(inert(JSON.stringify(text)))).toBe(text);
    }));

  test('terms do not depend on how accents are composed, or on the words around', () =>
    forAll(fc.oneof(anyText, soup('é', 'aB', '_', '.', '1', '部', 'ﬁ', ' ', '-')), prose, (text, more) => {
      fc.pre(!text.includes('\x1b'));
      expect(termsOf(text.normalize('NFD'))).toEqual(termsOf(text));
      expect(termsOf(`${text} , ${more}`)).toEqual([...termsOf(text), ...termsOf(more)]);
    }));

  test('a quotation is found where it stands, in any case and spacing', () =>
    forAll(prose, prose, (before, quote) => {
      const found = quoteFinder(quote.toUpperCase().replaceAll(' ', '\n '))(`${before} ${quote}.`);
      expect(found).toContainEqual({ start: before.length + 1, end: before.length + 1 + quote.length });
    }));

  test('Markdown on the screen is the same however it arrives, loses no word and obeys nothing', () => {
    const marks = ['**', '_', '`', '\n', '\n```\n', '\n# ', '\n- ', '\n> ', '|', '\n|-|-|\n', '\n|', ' ', '\x1b[2J'];
    return forAll(
      soup('X', 'Y', 'Z', '[', '](', ')', ' "', '"', ...marks),
      int(1, 5),
      int(1, 40),
      (text, size, width) => {
        const render = (pieces) => {
          const stream = new MarkdownStream(() => undefined);
          return [...pieces.flatMap((piece) => stream.add(piece, width)), ...stream.end(width)].join('\n');
        };
        const whole = render([text]);
        expect(render(inPieces(text, size))).toBe(whole);
        expect(whole).not.toContain('\x1b[2J');
        expect(new Set(letters(stripVTControlCharacters(whole)))).toEqual(new Set(letters(text)));
      },
    );
  });
});

describe("a model's words", () => {
  const lift = (text) => recoverTextCalls({ parts: [{ type: 'text', text }] }, [{ name: 'act' }]);
  const args = fc.dictionary(
    word,
    fc.oneof(fc.jsonValue({ maxDepth: 2 }), soup('`', '}', "'", '"', '<tool_call>', '[TOOL_CALLS]', '</think>', '$&')),
  );
  const wrapper = fc.constantFrom(
    ['<tool_call>', '</tool_call>'],
    ['[TOOL_CALLS][', ']'],
    ['<|python_tag|>', ''],
    ['', ''],
  );

  test('a call written as text keeps its arguments, and no part of one is ever run', () =>
    forAll(args, wrapper, fc.nat(), async (given, [before, after], cut) => {
      const call = JSON.stringify({ name: 'act', arguments: given });
      expect((await lift(before + call + after)).parts).toMatchObject([{ name: 'act', args: JSON.stringify(given) }]);
      for (const text of [before + call.slice(0, cut % call.length), `For example: ${before}${call}${after}`])
        expect((await lift(text)).parts.map(({ type }) => type)).toEqual(['text']);
    }));

  test('citations are found in order, but not in code', () =>
    forAll(some(fc.tuple(prose, int(1, 99), prose, fc.boolean())), (parts) => {
      const text = parts
        .map(([said, n, quote, isCode]) => `${said} ${isCode ? `\`[P${n}]\`` : `[P${n}: "${quote}"]`}`)
        .join(' ');
      const found = [];
      expect(replaceMarkers(text, ({ cited, quote }) => void found.push([cited, quote]))).toBe(text);
      expect(found).toEqual(parts.filter((part) => !part[3]).map(([, n, quote]) => [`P${n}`, quote]));
    }));

  test('a key means the same in any letter case, and nothing else reaches xdotool', () =>
    forAll(soup('ctrl', '+', ' ', 'Enter', 'F1', '-', '$', 'é', 'constructor'), int(97, 122), async (text, code) => {
      for (const press of (await orRefused(() => parseKeys(text))) ?? []) expect(press).toMatch(/^\w+(\+\w+)*$/);
      const letter = String.fromCharCode(code);
      expect(parseKeys(`CTRL+${letter.toUpperCase()}`)).toEqual([`ctrl+0x${code.toString(16)}`]);
      expect(keyCode(`Ctrl-${letter.toUpperCase()}`, false)).toBe(String.fromCharCode(code - 96));
    }));
});

describe('settings', () => {
  const shell = (command) => ({ command: 'shell', input: { command }, permissions: ['write'] });
  const quoted = (words) => words.map((text) => `'${text.replaceAll("'", `'"'"'`)}'`).join(' ');

  test('a rule covers its own command, and never one that is joined to it', () =>
    forAll(some(anyText), fc.constantFrom(';', ' && ', '|', '\n', ' & ', ' || ', ' >'), (words, joint) => {
      const line = `z ${quoted(words)}`;
      expect(parseCommand(line)).toEqual([['z', ...words]]);
      for (const rules of [rulesFor(shell(line)), [parseRule(`${line} *`, () => false)]]) {
        expect(covers(rules, shell(line))).toBe(true);
        expect(covers(rules, shell(`${line}${joint}other`))).toBe(false);
      }
    }));

  test('an edit of TOML sets one key, and keeps the other keys and every comment', () => {
    const key = fc.constantFrom('a', 'b', 'ab', 'a-b', 'x y', 'p.q', 'é');
    const value = fc.oneof(anyText, soup('#', '=', '"', '\n', '[a]', '$&'), fc.integer(), fc.boolean(), fc.array(word));
    const tables = fc.dictionary(key, fc.dictionary(key, value, { minKeys: 1 }));
    const path = join(tempFolder(), 'config.toml');
    return forAll(tables, key, key, value, async (before, table, name, wanted) => {
      const text = toToml(before)
        .split('\n')
        .map((line, i) => `${line} # note ${i}`)
        .join('\n');
      const after = edited(text, [table, name], wanted);
      expect(parseToml(after)).toEqual({ ...before, [table]: { ...before[table], [name]: wanted } });
      expect(after.match(/# note \d+/g)).toEqual(text.match(/# note \d+/g));
      writeFileSync(path, after);
      const line = (await readToml(path, '')).origin([table, name]).replace(' line ', '');
      expect(Object.keys(parseToml(after.split('\n')[line - 1]))).toEqual([name]);
      expect(parseToml(edited(after, [table, name], undefined))[table]?.[name]).toBeUndefined();
    });
  });

  test('a duration is its number times its unit, and anything else is refused', () =>
    forAll(
      int(1, 480),
      soup('1', '0', '.', 'x', 'e', '-', 'h', ' ').map((text) => text.slice(0, 4)),
      (count, odd) => {
        expect([`${count}`, `${count} M`, `${count}h`].map((text) => duration.parse(text) / count)).toEqual([
          1, 60, 3600,
        ]);
        expect(ageInMs(`${count} weeks`)).toBe(count * 7 * 86_400_000);
        if (duration.safeParse(odd).success) expect(odd).toMatch(/^ *(\d+\.?\d*|\.\d+) *h? *$/);
      },
    ));

  test('front matter is read as the YAML library wrote it', () =>
    forAll(
      soup('a', 'word ', ': ', '#', '"', "'", '\n', '- ', '*', '|', '>', '---', '[', 'x'.repeat(30)),
      async (description) => {
        const { matter, body } = splitMatter(`---\n${toYaml({ name: 'n', description, other: 'x' })}---\nBody`);
        expect((await readMatter(matter)).get('description')).toBe(description.replace(/\s+/g, ' ').trim());
        expect(body).toBe('Body');
      },
    ));

  test("a server's variables are expanded once, and an escaped text not at all", () =>
    forAll(soup('${', '}', 'A', ':-', '$', ' ', '$&'), (text) => {
      expect(expand(`<\${A}|\${env:A}|\${B:-b}>`, { A: text })).toBe(`<${text}|${text}|b>`);
      const escaped = text.replaceAll('${', () => '$${');
      expect([expand(escaped, { A: 'a' }), variablesIn(escaped)]).toEqual([text, []]);
    }));

  test("a pack's name can never be an address, a repository or an option for npm", () => {
    const cwd = tempFolder();
    const spec = some(fc.constantFrom('a', '@', '/', ':', 'git+ssh', '-', '#', '1.0', '^', ' ', 'npm:', '\0', 'a.tgz'));
    return forAll(spec, async (parts) => {
      const { name, range } = (await orRefused(() => parseSpec(parts.join(''), { cwd }))) ?? {};
      if (name) expect(`${name} ${range}`).toMatch(/^(@\w[\w.-]*\/)?\w[\w.-]* [^-/:#@][^/:#@]*$/);
      if (name) expect(range).not.toMatch(/\.tgz$/);
    });
  });
});

describe('times and imports', () => {
  const moment = int(1e8, 2e9).map((seconds) => new Date(seconds * 1000));

  test('a time is the same instant in every spelling', () =>
    forAll(moment, int(-11, 12), (date, hours) => {
      const clock = new Date(+date + hours * 3_600_000).toISOString().slice(0, 19).replace('T', ' ');
      const offset = `${hours < 0 ? '-' : '+'}${String(Math.abs(hours)).padStart(2, '0')}00`;
      for (const text of [date.toISOString(), date.toUTCString(), String(date), +date, date / 1000, clock + offset])
        expect(Date.parse(toIso(text))).toBe(+date);
      const lesson = (at) => ({ id: '0123abcd', topic: '', text: 'x', sources: [{ runId: 'r', sessionId: 's', at }] });
      expect(parseExport(serialise([lesson(clock + offset)]), 'file')).toEqual([lesson(date.toISOString())]);
    }));

  test('a day that a query names holds the moments of that day, and not the day before', () =>
    forAll(moment, fc.constantFrom('en-US', 'en-GB'), fc.constantFrom('long', 'medium'), (date, locale, dateStyle) => {
      const [span, ...more] = spansIn(`what happened on ${date.toLocaleDateString(locale, { dateStyle })}?`);
      expect([contains(span, +date), contains(span, date - 25 * 3_600_000), more]).toEqual([true, false, []]);
    }));

  test('a line of a transcript keeps its text, or is refused', () => {
    const odd = fc.oneof(word, fc.jsonValue({ maxDepth: 1 }), fc.constant({ toString: 1 }));
    const refuse = (problem) => {
      throw Object.assign(new Error(problem), { name: 'HeddleError' });
    };
    return forAll(
      fc.record({ id: odd, role: odd, at: odd, text: anyText }, { requiredKeys: ['role', 'text'] }),
      async (value) => {
        const messages = await orRefused(() => messagesIn([{ value, number: 1, refuse }]));
        if (messages) expect(messages).toMatchObject([{ text: value.text }]);
      },
    );
  });
});

describe('addresses', () => {
  const ipv4 = fc.uint8Array({ minLength: 4, maxLength: 4 }).map(Buffer.from);

  test('an address is judged the same in every spelling, and ranges agree with arithmetic', () =>
    forAll(ipv4, fc.constantFrom(10, 127, 172, 192, 8), int(0, 32), (bytes, first, bits) => {
      bytes[0] = first;
      const [address, number] = [bytes.join('.'), bytes.readUInt32BE()];
      const groups = `${bytes.toString('hex', 0, 2)}:${bytes.toString('hex', 2)}`;
      for (const spelled of [
        `${number}`,
        `0x${number.toString(16)}`,
        `::ffff:${address}`,
        `64:ff9b::${groups}`,
        `2002:${groups}::1`,
      ])
        expect([plainAddress(spelled), closedKind(spelled, [])]).toEqual([address, closedKind(address, [])]);
      const block = (value) => Math.floor(value / 2 ** (32 - bits));
      expect(isWithin(address, '172.16.0.0', bits)).toBe(block(number) === block(0xac100000));
    }));

  test('a host and port come back as they were written, and NO_PROXY covers whole labels only', () =>
    forAll(fc.oneof(fc.domain(), fc.ipV4(), fc.ipV6()), int(1, 65_535), (given, port) => {
      const host = parseAuthority(given)?.host;
      fc.pre(host !== undefined);
      expect(parseAuthority(authorityOf({ host, port }))).toEqual({ host, port });
      const isDirect = (name) =>
        !proxyFor(new URL(`http://${name}`), { HTTP_PROXY: 'proxy:1', NO_PROXY: `a, ${host}` });
      expect(isDirect(authorityOf({ host, port }))).toBe(true);
      if (/\.[a-z]+$/.test(host)) expect([isDirect(`x.${host}`), isDirect(`x${host}`)]).toEqual([true, false]);
    }));

  test('an address to fetch is http or https, with no credentials', () =>
    forAll(
      some(fc.constantFrom('http:', 'file:', '//', '/', 'a.test', '@', ':', '80', '\\', '#', ' ', '[::1]')),
      async (parts) => {
        const url = await orRefused(() => webAddress(parts.join('')));
        if (url) expect(url.href).toMatch(/^https?:\/\/[^@/]+\/[^#]*$/);
      },
    ));

  test("no part of a database's password is ever shown, escaped or not", () =>
    forAll(some(fc.constantFrom('SECRET', '/', '?', '#', '@', ':', '%', '5', ' ', '=', '&')), async (parts) => {
      const url = (password) => `postgres://me:${password}@db.test:6543/app`;
      expect(addressOf(url(encodeURIComponent(parts.join(''))))).toBe('db.test:6543/app');
      expect([undefined, 'db.test:6543/app']).toContain(await orRefused(() => addressOf(url(parts.join('')))));
    }));
});

describe('streams', () => {
  test('bounded lines pass or drop each whole message, however the bytes arrive', () =>
    forAll(some(anyText), int(1, 50), async (texts, size) => {
      const lines = texts.map((text, id) => `${JSON.stringify(id % 2 ? { id, p: { text } } : { p: { text }, id })}\n`);
      const dropped = [];
      const stream = boundedLines(40, (id) => dropped.push(id));
      for (const piece of inPieces(Buffer.from(lines.join('')), size)) stream.write(piece);
      expect((await stream.end().toArray()).map(String)).toEqual(lines.filter((line) => Buffer.byteLength(line) <= 40));
      expect(dropped).toEqual(lines.flatMap((line, id) => (Buffer.byteLength(line) > 40 ? id : [])));
    }));

  test("mending leaves a server's sound events as they are, however the bytes arrive", () =>
    forAll(some(anyText), fc.constantFrom('\n', '\r\n', '\r'), int(5, 80), async (texts, end, size) => {
      const reply = (text, id) => JSON.stringify({ jsonrpc: '2.0', id, result: { content: [{ type: 'text', text }] } });
      const body = texts.map((text, id) => `: ping${end}data:${reply(text, id)}${end}${end}`).join('');
      const mended = ReadableStream.from(inPieces(Buffer.from(body), size)).pipeThrough(repairBody(true));
      expect(Buffer.concat(await Array.fromAsync(mended)).toString()).toBe(body);
    }));
});

describe('documents', () => {
  test('text with a byte-order mark is read back in every Unicode encoding', () =>
    forAll(
      fc.string({ unit: 'grapheme' }),
      fc.constantFrom('utf-8', 'utf-16le', 'utf-16be', 'utf-32le'),
      async (text, encoding) =>
        expect(await decode(iconv.encode(text, encoding, { addBOM: true }))).toEqual({
          text,
          encoding,
          hasBom: true,
          isGuessed: false,
        }),
    ));

  test('a table keeps its cells and lines with any separator, whatever the cells hold', () => {
    const cell = some(fc.constantFrom('a', ',', ';', '|', '\t', '"', '\n', '1,5')).map(
      (parts) => `x${parts.join('')}x`,
    );
    const table = int(2, 4).chain((width) => some(fc.array(cell, { minLength: width, maxLength: width })));
    return forAll(table, fc.constantFrom(',', ';', '\t', '|'), fc.boolean(), async (body, separator, quotesAll) => {
      const rows = [body[0].map((_, i) => `name${i}`), ...body];
      const write = (text) =>
        quotesAll || /["\n]/.test(text) || text.includes(separator) ? `"${text.replaceAll('"', '""')}"` : text;
      const text = rows.map((row) => row.map(write).join(separator)).join('\r\n');
      const document = await readCsv(file(text));
      expect(textsOf(document)).toEqual(rows.map((row) => row.map((text) => text.replaceAll('|', '\\|')).join(' | ')));
      expect(document.blocks.at(-1).lines[1]).toBe(text.split('\n').length);
    });
  });

  test('records are the same on a line each, indented, or in one array', () =>
    forAll(
      some(fc.dictionary(word, fc.oneof(fc.jsonValue({ maxDepth: 2 }), soup('"', "'", '}', '\\')), { minKeys: 1 })),
      async (records) => {
        const read = async (text) => textsOf(await readJsonLines(file(text)));
        const each = (indent) => records.map((record) => JSON.stringify(record, null, indent)).join('\n');
        const wanted = await read(each(0));
        for (const text of [each(2), JSON.stringify(records), JSON.stringify(records, null, 2)])
          expect(await read(text)).toEqual(wanted);
      },
    ));

  test("Markdown's blocks are the lines that they name, and lose no word", () =>
    forAll(soup('X', 'Y', '\n', '\n\n', '# ', '```', '---', '===', '|', '|-|', '    ', '- ', '...'), async (text) => {
      const { blocks } = await readMarkdown(file(text));
      expect(letters(textsOf({ blocks }).join(''))).toBe(letters(text));
      for (const { lines, text: own } of blocks)
        expect(own).toBe(
          text
            .split('\n')
            .slice(lines[0] - 1, lines[1])
            .join('\n'),
        );
    }));

  test('HTML loses no word, however its tags are matched', () => {
    const tags = 'p div b a li ul h1 pre table tr td th caption tbody code blockquote'.split(' ');
    return forAll(
      soup('X', 'Y', 'Z ', '<br>', '&amp;', ...tags.flatMap((tag) => [`<${tag}>`, `</${tag}>`])),
      (source) => {
        for (const document of [fromHtml(source), markdownOfPage(source, 'https://a.test/')])
          expect([...letters(textsOf(document).join(''))].sort()).toEqual([...letters(source)].sort());
      },
    );
  });

  test('XML comes back as the tree that was written, without its prefixes', () => {
    const { tree } = fc.letrec((tie) => ({
      tree: fc.record({
        name: fc.constantFrom('p', 'script', 'br'),
        attributes: fc.record({ val: anyText }),
        text: anyText,
        children: fc.oneof({ maxDepth: 2 }, fc.constant([]), fc.array(tie('tree'), { maxLength: 2 })),
      }),
    }));
    const write = ({ name, attributes, text, children }) =>
      `<w:${name} w:val="${escapeXml(attributes.val)}">${escapeXml(text)}${children.map(write).join('')}</w:${name}>`;
    return forAll(tree, (root) => expect(parseXml(write(root)).children).toMatchObject([root]));
  });

  test("a sheet's numbers and dates agree with Intl and Date, and any format shows something", () =>
    forAll(int(1, 1e9), int(61, 80_000), soup('0', '#', ';', '[', ']', '"', 'y', '%', '/', '?'), (cents, day, code) => {
      const styles = parseXml(
        `<numFmts><numFmt numFmtId="164" formatCode="${escapeXml(code)}"/></numFmts><cellXfs>${[0, 4, 14, 164].map((id) => `<xf numFmtId="${id}"/>`).join('')}</cellXfs>`,
      );
      const [show, show1904] = [numberFormatter(styles, false), numberFormatter(styles, true)];
      expect(Number(show(cents / 100, 0))).toBe(cents / 100);
      expect(show(cents / 100, 1)).toBe((cents / 100).toLocaleString('en-US', { minimumFractionDigits: 2 }));
      expect(Date.parse(show(day, 2))).toBe(Date.UTC(1899, 11, 30 + day));
      expect(Date.parse(show1904(day, 2))).toBe(Date.UTC(1904, 0, 1 + day));
      expect(show(day, 3)).toBeTypeOf('string');
    }));
});

describe('binary formats', () => {
  const picture = fc
    .tuple(int(1, 9), int(1, 9))
    .chain(([width, height]) =>
      fc
        .uint8Array({ minLength: width * height * 4, maxLength: width * height * 4 })
        .map((data) => ({ width, height, data })),
    );

  test('pictures come back from PNG and XWD, and their size from JPEG', () => {
    const open = (bytes) => openImage(Buffer.from(bytes), 'picture');
    return forAll(picture, fc.boolean(), int(0, 3), async (image, flag, padding) => {
      const { width, height, data } = image;
      const opaque = { width, height, data: Buffer.from(data.map((value, i) => (i % 4 === 3 ? 255 : value))) };
      expect(await open(encodePng(opaque, { interlace: flag ? 'Adam7' : 'null' }))).toEqual(opaque);
      const flattened = await open(encodePng(image));
      expect(flattened).toMatchObject({ width, height });
      const alphaAt = (i) => data[i - (i % 4) + 3] / 255;
      const onWhite = (i) => (i % 4 === 3 ? 255 : data[i] * alphaAt(i) + 255 * (1 - alphaAt(i)));
      expect([...flattened.data].filter((value, i) => Math.abs(value - onWhite(i)) > 1)).toEqual([]);
      expect(await open(jpeg.encode(image).data)).toMatchObject({ width, height });
      const rowBytes = width * 4 + padding;
      const dump = Buffer.alloc(100 + rowBytes * height);
      const fields = {
        0: 100,
        4: width,
        5: height,
        7: +flag,
        11: 32,
        12: rowBytes,
        14: 0xff0000,
        15: 0xff00,
        16: 0xff,
      };
      for (const [index, value] of Object.entries(fields)) dump.writeUInt32BE(value, index * 4);
      for (let i = 0; i < width * height; i++) {
        const at = 100 + Math.floor(i / width) * rowBytes + (i % width) * 4;
        dump[flag ? 'writeUInt32BE' : 'writeUInt32LE'](Buffer.from(data).readUIntBE(i * 4, 3), at);
      }
      expect(decodeXwd(dump).data).toEqual(data.map((value, i) => (i % 4 === 3 ? 255 : value)));
      expect(await orRefused(() => decodeXwd(dump.subarray(0, -1)))).toBeUndefined();
    });
  });

  test('a picture that is cut off or has a wrong byte is refused, or else is whole', () => {
    return forAll(picture, fc.boolean(), fc.nat(), int(1, 255), async (image, isPng, at, flip) => {
      const bytes = isPng ? Buffer.from(encodePng(image)) : jpeg.encode(image).data;
      const read = (content) => orRefused(() => openImage(content, 'picture'));
      expect(await read(bytes.subarray(0, at % bytes.length))).toBeUndefined();
      bytes[at % bytes.length] ^= flip;
      const damaged = await read(bytes);
      if (damaged) expect(damaged.data.length).toBe(damaged.width * damaged.height * 4);
    });
  });

  test('half floats in safetensors agree with the language, and offsets that make no sense are refused', () => {
    const path = join(tempFolder(), 'model.safetensors');
    return forAll(fc.uint16Array({ minLength: 1 }), int(-9, -1), async (bits, negative) => {
      const list = (data_offsets) => {
        const header = Buffer.from(JSON.stringify({ w: { dtype: 'F16', shape: [bits.length], data_offsets } }));
        writeFileSync(
          path,
          Buffer.concat([
            new Uint8Array(BigUint64Array.of(BigInt(header.length)).buffer),
            header,
            new Uint8Array(bits.buffer),
          ]),
        );
        return listTensors(path);
      };
      for (const offsets of [
        [negative, 2],
        [4, 2],
        [0, 2 ** 40],
      ])
        await expect(list(offsets)).rejects.toThrow('model.safetensors');
      const [tensor] = await list([0, bits.byteLength]);
      const handle = await open(path);
      const floats = await readFloats(handle, tensor).finally(() => handle.close());
      if (globalThis.Float16Array) expect([...floats]).toEqual([...new Float16Array(bits.buffer)]);
    });
  });

  test('git applies every patch, of text or bytes, to files of any name', async () => {
    const content = fc
      .oneof(soup('a', 'b\n', '\n', '\r\n', '--- a/x\n', '\\', 'é', '\uFEFF'), fc.uint8Array({ size: 'medium' }))
      .map((it) => Buffer.from(it));
    const version = fc.option(fc.record({ kind: fc.constant('file'), mode: fc.constantFrom(0o644, 0o755), content }), {
      nil: undefined,
    });
    const name = fc.string({ unit: fc.constantFrom(...'a é"\\\t\n\x01\x1b\x7f\x85'), maxLength: 4 });
    const changes = (await fc.sample(fc.record({ name, before: version, after: version }), runs(100)))
      .map((change, i) => ({ ...change, path: `${i}_${change.name}` }))
      .filter(({ before, after }) => JSON.stringify(before) !== JSON.stringify(after));
    const cwd = tempFolder();
    for (const { path, before } of changes)
      if (before) writeFileSync(join(cwd, path), before.content, { mode: before.mode });
    const input = changes.map((change) => `${toPatch(change, change.path, true)}\n`).join('');
    execFileSync('git', ['apply', '--whitespace=nowarn'], {
      cwd,
      input,
      env: { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: '1' },
    });
    for (const { path, after } of changes) {
      const stats = statSync(join(cwd, path), { throwIfNoEntry: false });
      const found = stats && [stats.mode & 0o100, readFileSync(join(cwd, path), 'hex')];
      expect(found, JSON.stringify(path)).toEqual(after && [after.mode & 0o100, after.content.toString('hex')]);
    }
  });
});
