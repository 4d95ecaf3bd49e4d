import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { crc32, deflateSync } from 'node:zlib';
import { decode, encode } from 'fast-png';
import jpeg from 'jpeg-js';
import { describe, expect, test } from 'vitest';
import { act, loadScreen, requiresDesktop, untilFile } from '../../../support/desktop.js';
import { scan } from '../../../support/documents.js';
import { call, hang, sse } from '../../../support/model-server.js';
import { isRunning, sh, uniqueSleep } from '../../../support/steps.js';
import { FORMATS } from '../../../support/wire.js';
import { hasProgram, put, requires, tempFolder, world } from '../../../support/world.js';

const NO_TESSERACT = { PATH: '/nowhere', HEDDLE_SANDBOX: 'none' };
const REFUSAL = { status: 400, error: { message: 'This model does not support image input.' } };
const requiresTesseract = (context) => requires(context, hasProgram('tesseract'), 'apt-get install tesseract-ocr');

const view = (path, more) => call('view_image', { path, question: 'What is there?', ...more });
const look = (more) => call('look', { question: 'What is there?', ...more });

/** The picture in a request, wherever its protocol puts it. */
function pictureIn({ raw }) {
  const data = /(?:base64,|"data":")([\w+/=]{20,})/.exec(raw)?.[1];
  return data && Buffer.from(data, 'base64');
}

/** A world whose agent makes these calls in turn, and whose vision role gives `sees`. */
async function seeing(steps, { sees = 'A thing.', ...options } = {}) {
  const left = [call('load_tools', { group: 'image' }), ...steps];
  const script = (request) => {
    if (pictureIn(request)) return typeof sees === 'function' ? sees(request) : sees;
    return (request.body.tool_choice !== 'none' && left.shift()) || 'done';
  };
  const { provider, model = 'scripted' } = FORMATS[options.format ?? 'chat'];
  // Named as a chain, it is the user's own choice, even though the model is the agent's.
  const env = { HEDDLE_MODEL_VISION: `${provider}/${model},`, ...options.env };
  const w = await world({ ...options, env, script });
  return Object.assign(w, {
    looks: () => w.requests.filter(pictureIn),
    shown: () => w.looks().map((request) => decode(pictureIn(request))),
    results: () => w.requests.at(-1).results.slice(1),
  });
}

const blank = (width, height) => encode({ width, height, channels: 1, data: new Uint8Array(width * height) });

function sign(text) {
  const { width, height, pixels } = scan(text);
  return encode({ width, height, channels: 1, data: pixels });
}

function chunk(type, data) {
  const bytes = Buffer.concat([Buffer.alloc(4), Buffer.from(type), Buffer.from(data), Buffer.alloc(4)]);
  bytes.writeUInt32BE(data.length);
  bytes.writeUInt32BE(crc32(bytes.subarray(4, -4)), bytes.length - 4);
  return bytes;
}

/** A PNG written out in full. Each row starts with its filter. */
function png({ width = 2, height = 2, depth, type, interlaced = 0, rows, ...chunks }) {
  const header = Buffer.from([...Buffer.alloc(8), depth, type, 0, 0, interlaced]);
  header.writeUInt32BE(height, header.writeUInt32BE(width));
  const all = Object.entries({ IHDR: header, ...chunks, IDAT: deflateSync(Buffer.from(rows)), IEND: [] });
  return Buffer.concat([Buffer.from('\x89PNG\r\n\x1a\n', 'latin1'), ...all.map((entry) => chunk(...entry))]);
}

/** 32 by 16 and black, but for a white top left quarter. */
function photo(orientation) {
  const data = Buffer.alloc(32 * 16 * 4).map((_, at) => ((at >> 2) % 32 < 16 && at < 32 * 8 * 4 ? 255 : 0));
  const bytes = jpeg.encode({ width: 32, height: 16, data }, 90).data;
  const exif = `ffe100224578696600004d4d002a0000000800010112000300000001000${orientation}000000000000`;
  return Buffer.concat([bytes.subarray(0, 2), Buffer.from(exif, 'hex'), bytes.subarray(2)]);
}

const GIF = Buffer.from('47494638396101000100800000000000ffffff2c00000000010001000002024401003b', 'hex');
const WEBP = Buffer.from('524946461a000000574542505650384c0d0000002f00000010071011118888fe0700', 'hex');

describe('the vision role', () => {
  const PART = {
    compatible: '"image_url":{"url":"data:image/png;base64,',
    openai: '"type":"input_image","image_url":"data:image/png;base64,',
    anthropic: '"type":"image","source":{"type":"base64","media_type":"image/png"',
    google: '"inlineData":{"mimeType":"image/png"',
  };

  test.for(Object.keys(FORMATS))('%s carries a picture, and the agent gets only words', async (format) => {
    const w = await seeing([view('a.png')], {
      format,
      files: { 'a.png': blank(40, 30) },
      env: NO_TESSERACT,
    });
    expect((await w.run()).result.usage.modelCalls).toBe(4);
    expect(w.shown()).toMatchObject([{ width: 40, height: 30 }]);
    expect(w.looks()[0].raw).toContain(PART[FORMATS[format].provider]);
    expect(w.looks()[0].raw).toContain('What is there?');
    expect(w.results()[0]).toMatch(/apt install tesseract-ocr.*<untrusted.*A thing\./s);
  });

  test('a large picture is scaled and a region zoomed, with points mapped both ways', async () => {
    const region = { x: 2800, y: 1000, width: 500, height: 100 };
    const steps = [view('a.png'), view('a.png', { region, question: 'What is at (2900, 1050)?' })];
    const sees = 'It is at (400, 200), or (x=400.2, y=200). It says "pair (3, 4)" and f(1, 2).';
    const w = await seeing([...steps, view('a.png', { region: { ...region, x: 3000 } })], {
      sees,
      files: { 'a.png': blank(3000, 1920) },
      env: NO_TESSERACT,
    });
    await w.run();
    expect(w.shown()).toMatchObject([
      { width: 1200, height: 768 },
      { width: 800, height: 400 },
    ]);
    expect(w.looks()[1].raw).toContain('What is at (400, 200)?');
    const [whole, zoomed, outside] = w.results();
    expect(whole).toMatch(/at \(1000, 500\), or \(100[01], 500\)\. It says "pair \(3, 4\)" and f\(1, 2\)\./);
    expect(zoomed).toContain('at (2900, 1050)');
    expect(outside).toContain('x is 0 to 2999, and y is 0 to 1919');
  });

  test('a look is priced at its own model, by estimate if no usage is reported', async () => {
    const replies = [
      { text: 'A.', usage: { input: 1e6 } },
      { raw: (response) => response.end(sse([{ choices: [{ delta: { content: 'B.' }, finish_reason: 'stop' }] }])) },
    ];
    const env = { ...NO_TESSERACT, HEDDLE_MODEL_VISION: 'compatible/eyes' };
    const files = { 'a.png': blank(9, 9) };
    const prices = ['scripted"]\ninput = 0', 'eyes"]\ninput = 1000'].map(
      (entry) => `[models.catalog."compatible/${entry}\noutput = 0`,
    );
    const [paid, guessed] = await Promise.all(
      replies.map(async (sees) => {
        const w = await seeing([view('a.png'), view('a.png')], { sees, files, env });
        put(join(w.home, 'config.toml'), prices.join('\n'));
        return { ...(await w.run('--max-cost', '3')).result, looks: w.looks().length, results: w.results() };
      }),
    );
    expect(paid).toMatchObject({ stop: 'budget_exhausted', usage: { costUsd: 1000 }, looks: 1 });
    // The limit has room for one look, and not for two.
    expect([guessed.looks, guessed.results[1]]).toEqual([1, expect.stringContaining('limit')]);
  });

  test('with the budget nearly spent, the text is still read and the last call is kept for an answer', async (context) => {
    requiresTesseract(context);
    const w = await seeing([view('a.png')], { files: { 'a.png': sign('LITTLE') } });
    expect((await w.run('--max-calls', '3')).result).toMatchObject({ answer: 'done', usage: { modelCalls: 3 } });
    expect(w.looks()).toEqual([]);
    expect(w.results()[0]).toMatch(/no budget to spare.*LITTLE/s);
  });

  test('a chain passes over models that cannot see, asks none twice, and keeps them for other roles', async () => {
    const sees = ({ body }) => (body.model === 'blind' ? REFUSAL : 'A thing.');
    const env = {
      ...NO_TESSERACT,
      HEDDLE_MODEL: 'compatible/blind,compatible/eyes',
      HEDDLE_MODEL_VISION: 'local/auto,compatible/blind,compatible/eyes',
    };
    const w = await seeing([view('a.png'), view('a.png')], { sees, files: { 'a.png': blank(9, 9) }, env });
    await w.run();
    expect(w.looks().map(({ body }) => body.model)).toEqual(['blind', 'eyes', 'eyes']);
    expect(w.requests.at(-1).body.model).toBe('blind');
    expect(w.results()[1]).toContain('A thing.');
  });

  test.for([
    ['refuses pictures', { sees: REFUSAL }, 1, 'HEDDLE_MODEL_VISION'],
    ['is local', { env: { HEDDLE_MODEL_VISION: 'local/auto' } }, 0, 'local/auto takes no pictures'],
    ['has no key', { env: { HEDDLE_MODEL_VISION: 'anthropic/any' } }, 0, 'ANTHROPIC_API_KEY'],
    ['is down', { sees: { status: 503, headers: { 'retry-after': '86400' } } }, 2, '503'],
    [
      'refuses one picture',
      { sees: { status: 400, error: { message: 'You uploaded an unsupported image.' } } },
      2,
      '400',
    ],
    ['says nothing', { sees: { text: ' ' } }, 2, 'empty reply'],
  ])('if the model %s, the text is listed with its place', async ([, options, asked, reason], context) => {
    requiresTesseract(context);
    const steps = [view('a.png'), view('a.png', { region: { x: 20, y: 50, width: 200, height: 40 } })];
    const w = await seeing(steps, { ...options, files: { 'a.png': sign('LITTLE') } });
    expect((await w.run()).result.stop).toBe('answered');
    expect(w.looks()).toHaveLength(asked);
    for (const result of w.results()) {
      expect(result).toMatch(/No vision model answered.*<untrusted.*\(8[0-5], (69|7[01])\) LITTLE/s);
      expect(result).toContain(reason);
    }
  });

  test('with neither a model nor Tesseract, the call and doctor say how to get them', async () => {
    const w = await seeing([view('a.png')], { sees: REFUSAL, files: { 'a.png': blank(9, 9) }, env: NO_TESSERACT });
    await w.run();
    expect(w.results()[0]).toMatch(/HEDDLE_MODEL_VISION.*apt install tesseract-ocr/s);
    expect((await w.cli(['doctor'])).stdout).toMatch(/missing +tesseract +.*apt install tesseract-ocr/);
  });
});

describe('Tesseract', () => {
  test('a language that it lacks is named by doctor', async (context) => {
    requiresTesseract(context);
    const w = await world({ files: { 'heddle.toml': '[readers]\nocr_languages = "eng+chr"' } });
    expect((await w.cli(['doctor'])).stdout).toMatch(/PROBLEM +tesseract +.*apt install tesseract-ocr-chr/);
  });

  test('it is given no keys, and ends when the run is cancelled', async () => {
    const [folder, sleep] = [tempFolder(), uniqueSleep()];
    put(join(folder, 'tesseract'), `#!/bin/sh\nexport >${folder}/env\nexec ${sleep}`);
    chmodSync(join(folder, 'tesseract'), 0o755);
    const env = { PATH: `${folder}:${process.env.PATH}`, HEDDLE_API_KEY: 'sk-not-for-ocr' };
    const w = await seeing([view('a.png')], { sees: hang, files: { 'a.png': blank(9, 9) }, env });
    const run = w.spawn(['run', 'the goal']);
    await expect.poll(() => isRunning(sleep), { timeout: 20_000 }).toBe(true);
    run.child.kill('SIGINT');
    expect((await run.done).code).toBe(130);
    await expect.poll(() => isRunning(sleep)).toBe(false);
    expect(readFileSync(join(folder, 'env'), 'utf8')).not.toContain('sk-not-for-ocr');
  });
});

describe('image files', () => {
  async function viewed(files) {
    const w = await seeing([{ calls: Object.keys(files).flatMap((name) => view(name, { question: name }).calls) }], {
      files,
      env: NO_TESSERACT,
    });
    await w.run();
    return Object.keys(files).map((name) => pictureIn(w.looks().find(({ raw }) => raw.includes(`"${name}"`))));
  }

  test('a PNG of any depth, palette, filter or interlacing, and of any name, shows the same pixels', async () => {
    const [none, full] = [(bytes) => Array(bytes).fill(0), (bytes) => Array(bytes).fill(255)];
    const chequered = (black, white) => [0, ...black, ...white, 0, ...white, ...black];
    const files = {
      'grey1.jpg': png({ depth: 1, type: 0, rows: [0, 0x40, 0, 0x80] }),
      grey2: png({ depth: 2, type: 0, rows: [0, 0x30, 0, 0xc0] }),
      interlaced4: png({ depth: 4, type: 0, interlaced: 1, rows: [0, 0, 0, 0xf0, 0, 0xf0] }),
      subAndPaeth: png({ depth: 8, type: 0, rows: [1, 0, 255, 4, 255, 1] }),
      averageAndUp: png({ depth: 8, type: 0, rows: [3, 0, 255, 2, 255, 1] }),
      keyed: png({ depth: 8, type: 0, tRNS: [0, 7], rows: chequered([0], [7]) }),
      palette: png({ depth: 2, type: 3, PLTE: [9, 9, 9, 0, 0, 0], tRNS: [0], rows: [0, 0x40, 0, 0x10] }),
      greyAlpha: png({ depth: 8, type: 4, rows: chequered([0, 255], [0, 0]) }),
      colour16: png({ depth: 16, type: 2, rows: chequered(none(6), full(6)) }),
      alpha16: png({ depth: 16, type: 6, rows: chequered([...none(6), 255, 255], none(8)) }),
      whiteOnClear: png({ depth: 8, type: 6, rows: chequered(none(4), full(4)) }),
    };
    for (const bytes of await viewed(files))
      expect([...decode(bytes).data]).toEqual([...none(3), ...full(6), ...none(3)]);
  });

  test('a PNG that holds more pixels than it declares is shown at its declared size', async () => {
    const [bytes] = await viewed({ swollen: png({ depth: 8, type: 0, rows: Buffer.alloc(1e6) }) });
    expect(decode(bytes)).toMatchObject({ width: 2, height: 2 });
  });

  test('a JPEG is turned upright, and a GIF or WebP is shown as a PNG', async () => {
    const photos = Object.fromEntries([1, 2, 3, 4, 5, 6, 7, 8].map((turn) => [`${turn}.JPG`, photo(turn)]));
    const [gif, webp, ...turned] = await viewed({ gif: GIF, webp: WEBP, ...photos });
    for (const bytes of [gif, webp]) expect(decode(bytes)).toMatchObject({ width: 1, height: 1, channels: 3 });
    expect([gif, webp].map((bytes) => [...decode(bytes).data])).toEqual([
      [0, 0, 0],
      [255, 255, 255],
    ]);
    const corners = turned.map((bytes) => {
      const { width, height, data } = decode(bytes);
      const places = { NW: 0, NE: width - 1, SW: width * (height - 1), SE: width * height - 1 };
      return `${width} ${Object.keys(places).filter((corner) => data[places[corner] * 3] > 128)}`;
    });
    expect(corners).toEqual(['32 NW', '32 NE', '32 SE', '32 SW', '16 NW', '16 NE', '16 SE', '16 SW']);
  });

  test('a file that cannot be shown is refused with what is wrong, and no model is asked', async () => {
    const sound = Buffer.from(blank(50, 50));
    const cases = {
      empty: ['', 'is empty'],
      'text.png': ['<svg/>', 'not a PNG, JPEG, GIF or WebP'],
      cut: [sound.subarray(0, 50), 'PNG that cannot be read: it is cut off'],
      flipped: [sound.with(45, sound[45] ^ 1), 'PNG that cannot be read: its data is damaged'],
      short: [png({ depth: 8, type: 0, rows: [0, 0, 0] }), 'PNG that cannot be read: its data is damaged'],
      vast: [png({ width: 60_000, height: 60_000, depth: 8, type: 0, rows: [] }), 'over the limit of 25,000,000'],
      heavy: [sound, '31 MB, over the limit of 30 MB'],
      'cut.jpg': [photo(1).subarray(0, -20), 'JPEG that cannot be read: it is cut off'],
      'cut.gif': [GIF.subarray(0, -3), 'GIF that cannot be read: it is cut off'],
      'cut.webp': [WEBP.subarray(0, -3), 'WebP that cannot be read: it is cut off'],
      absent: [undefined, 'does not exist'],
      '.': [undefined, 'is not a file'],
      link: [undefined, 'outside'],
    };
    const files = Object.fromEntries(
      Object.entries(cases).flatMap(([name, [bytes]]) => (bytes === undefined ? [] : [[name, bytes]])),
    );
    const w = await seeing([{ calls: Object.keys(cases).flatMap((name) => view(name).calls) }], { files });
    truncateSync(join(w.workspace, 'heavy'), 31e6);
    put(join(w.folder, 'private.png'), sound);
    symlinkSync(join(w.folder, 'private.png'), join(w.workspace, 'link'));
    await w.run();
    expect(w.results()).toEqual(Object.values(cases).map(([, said]) => expect.stringContaining(said)));
    expect(w.looks()).toEqual([]);
  });
});

describe('the screen', () => {
  /** Buttons that log their labels, in light and dark rows, beside a list. */
  const PANEL = `
import sys, tkinter as tk
root = tk.Tk()
root.attributes('-fullscreen', True)
root.option_add('*Font', '{DejaVu Sans} -13')
for i, label in enumerate(['Save As…', 'Save', 'Quit', 'Mall', 'Name:', 'Export page 2', 'Install']):
    dark = dict(bg='#222', fg='#eee', activebackground='#222', activeforeground='#eee') if i % 2 else {}
    command = lambda label=label: print(label, file=open('log', 'a', encoding='utf-8'), flush=True)
    tk.Button(root, text=label, underline=0, command=command, **dark).place(x=100, y=50 + 40 * i, width=140, height=30)
tk.Label(root, text='Welcome back', font='{DejaVu Sans} -72').place(x=100, y=400)
tk.Label(root, text='\\n'.join(f'Row {n} of a list that goes on for a good while' for n in range(int(sys.argv[1])))).place(x=800, y=10)
root.wait_visibility()
root.after(300, lambda: print('yes', file=open('shown', 'w'), flush=True))
root.mainloop()
`;
  const files = { 'panel.py': PANEL };
  const open = (rows = 0) => [
    loadScreen,
    sh(`/usr/bin/python3 panel.py ${rows}`, { background: true }),
    untilFile('shown'),
  ];

  test('look gives words and points on the screen, and keeps the capture for the report', async (context) => {
    requiresDesktop(context);
    const w = await seeing([...open(), look()], { files, sees: 'The middle is (614, 384).' });
    const { runId } = (await w.run()).result;
    expect(w.shown()).toMatchObject([{ width: 1228, height: 768 }]);
    const seen = w.results().at(-1);
    expect(seen).toMatch(/1280×800.*<untrusted.*The middle is \(640, 400\)/s);
    expect(seen).toMatch(/^\(1(6[7-9]|7[0-3]), 10[3-7]\) Save$/m);
    expect(seen).toMatch(/\) Welcome back$/m);
    const kept = join(w.home, 'pictures', runId);
    expect(readdirSync(kept).map((name) => readFileSync(join(kept, name)))).toEqual([pictureIn(w.looks()[0])]);
  });

  test('text that does not fit a small window is counted, with the way to see it', async (context) => {
    requiresDesktop(context);
    const w = await seeing([...open(30), look()], {
      files,
      sees: 'A long answer. '.repeat(400),
      env: { HEDDLE_CONTEXT_TOKENS: '4000' },
    });
    await w.run();
    expect(w.requests.at(-1).raw).toMatch(/more phrases did not fit\. Give a region from y = \d+ down.*<\/untrusted/);
  });

  test('a click takes a whole label before a part of one, and never another word', async (context) => {
    requiresDesktop(context);
    const clicks = ['Cut', 'save', 'Mail', 'Save &As...', 'Export page 3', 'name', 'Export', 'INSTALL'];
    const steps = [
      ...clicks.map((text) => act('click', { text })),
      sh('until grep -q Install log; do sleep 0.05; done', { timeoutSeconds: 10 }),
    ];
    const w = await seeing([...open(), ...steps], { files });
    await w.run();
    expect(w.read('log')).toBe('Save\nSave As…\nName:\nExport page 2\nInstall\n');
  });

  test('a capture over 8 MiB fails, and a region of it does not', async (context) => {
    requiresDesktop(context);
    const folder = tempFolder();
    const real = execFileSync('which', ['Xvfb'], { encoding: 'utf8' }).trim();
    put(join(folder, 'Xvfb'), `#!/bin/sh\nexec ${real} "$@" -screen 0 2560x1440x24`);
    chmodSync(join(folder, 'Xvfb'), 0o755);
    const env = { PATH: `${folder}:${process.env.PATH}`, HEDDLE_SANDBOX: 'none' };
    const w = await seeing([loadScreen, look(), look({ region: { x: 2000, y: 0, width: 99, height: 99 } })], { env });
    await w.run();
    expect(w.results().slice(1)).toEqual([
      expect.stringContaining('14.1 MiB, over the limit of 8 MiB'),
      expect.stringContaining('A thing.'),
    ]);
  });
});
