import { readdirSync, rmSync, symlinkSync, truncateSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import sharp from 'sharp';
import { describe, expect, test } from 'vitest';
import { conversing, expectGrowth } from '../support/conversation.js';
import { editorOn } from '../support/editor.js';
import { call } from '../support/model-server.js';
import { serve } from '../support/served.js';
import { sh } from '../support/steps.js';
import { put, requiresSandbox, world } from '../support/world.js';

const plain = (width, height, background = 'red') => sharp({ create: { width, height, channels: 3, background } });
const png = (...args) =>
  plain(...args)
    .png()
    .toBuffer();
const [mock, dot] = [await png(1440, 900), await png(8, 8, 'blue')];

const read = (path) => call('read_file', { path });
const picturesIn = ({ raw }) =>
  Array.from(raw.matchAll(/(?:base64,|"data":")((?:iVBOR|\/9j\/)[\w+/=]+)/g), ([, data]) =>
    Buffer.from(data, 'base64'),
  );
const hasPictures = (request) => picturesIn(request).length > 0;
const BLIND = { status: 400, error: { message: 'This model does not support image input.' } };

describe('an agent that can see', () => {
  test.for(['chat', 'anthropic'])('%s: it gets the same bytes in every later request and turn', async (format) => {
    const w = await conversing({ format, files: { 'mock.png': mock, 'dot.png': dot } });
    await w.say('Build this', [read('dot.png')], { attach: ['mock.png'] });
    put(join(w.workspace, 'mock.png'), dot);
    await w.say('Go on');
    expect(w.requests.map(picturesIn)).toEqual([[mock], [mock, dot], [mock, dot]]);
    expect(w.requests[0].raw).toContain('[Picture: mock.png, 1440×900 pixels]');
    expectGrowth(w.requests);
  });

  test('a large photo is turned upright and scaled, a region is enlarged, and it is told the true sizes', async () => {
    const photo = await plain(4000, 3000).withMetadata({ orientation: 6 }).jpeg().toBuffer();
    const w = await conversing({ files: { 'photo.JPG': photo } });
    const zoom = call('view_image', { path: 'photo.JPG', region: { x: 10, y: 3900, width: 50, height: 500 } });
    await w.say('Look', [read('photo.JPG'), call('load_tools', { group: 'image' }), zoom]);
    const last = w.requests.at(-1);
    const [whole, part] = await Promise.all(picturesIn(last).map((bytes) => sharp(bytes).metadata()));
    expect([whole.width, whole.height, whole.exif, part.width]).toEqual([1500, 2000, undefined, 200]);
    expect(last.raw).toContain('photo.JPG, 3000×4000 pixels, shown at 1500×2000');
    expect(last.raw).toContain('from (10, 3900), 50×100 pixels, shown at 200×400');
  });

  test("past a request's limit, old pictures give way to a line, and the user's own stays", async () => {
    const w = await conversing({ files: { 'mock.png': mock, 'dot.png': dot } });
    const many = { calls: Array(14).fill(read('dot.png').calls).flat() };
    await w.say('Build this', Array(4).fill(many), { attach: ['mock.png'] });
    const requests = w.agentRequests();
    expect(requests.map((request) => picturesIn(request).length)).toEqual([1, 15, 29, 43, 15]);
    expect(picturesIn(requests.at(-1))[0]).toEqual(mock);
    expect(requests.at(-1).raw).toContain('[Picture: dot.png, 8×8 pixels. No longer shown');
  });

  test('a picture whose file is gone is a line, and a deleted session leaves none', async () => {
    const w = await conversing({ files: { 'dot.png': mock, 'b.png': dot } });
    const { runId } = await w.say('Look', [], { attach: ['dot.png'] });
    rmSync(join(w.home, 'pictures', runId), { recursive: true });
    await w.say('Again', [read('b.png')]);
    expect(w.requests[1].raw).toContain('its file is not on this machine');
    expect(picturesIn(w.requests[2])).toEqual([dot]);
    await w.cli(['sessions', 'delete', 'talk', '--yes']);
    expect(readdirSync(join(w.home, 'pictures'))).toEqual([]);
  });

  test('a helper sees what it reads, and its parent is not sent that', async () => {
    const delegate = call('delegate', { task: 'Look at dot.png' });
    const w = await conversing({ files: { 'dot.png': dot } });
    await w.say('Ask a helper', [call('load_tools', { group: 'delegate' }), delegate, read('dot.png'), 'Blue.']);
    expect(w.requests.map(picturesIn).slice(-2)).toEqual([[dot], []]);
  });

  test("it reads what a command left in the sandbox's /tmp, where a link leads no further than a command could go", async (context) => {
    requiresSandbox(context);
    const w = await conversing({ files: { 'dot.png': dot } });
    put(join(w.home, 'private.png'), mock);
    const make = sh(`cp dot.png /tmp/shot.png; ln -s ${w.home}/private.png /tmp/link.png`);
    await w.say('Look', [
      make,
      read('/tmp/shot.png'),
      call('view_image', { path: '/tmp/shot.png' }),
      read('/tmp/link.png'),
    ]);
    expect(picturesIn(w.requests.at(-1))).toEqual([dot, dot]);
    expect(w.requests.at(-1).results.at(-1)).toContain('is no file in the /tmp that commands see');
  });
});

describe('an agent that is not to see', () => {
  const files = { 'dot.png': dot };
  const attach = ['--attach', 'dot.png', '--session', 's'];
  const eyes = (request) => (request.model === 'eyes' ? 'A blue dot.' : hasPictures(request) ? BLIND : 'done');
  const sent = (w) => w.requests.map((request) => `${request.model} ${picturesIn(request).length}`);

  test('a vision role that was set gets the picture, once', async () => {
    const w = await world({ files, script: eyes, env: { HEDDLE_MODEL_VISION: 'compatible/eyes' } });
    await w.run(...attach);
    await w.run('--session', 's');
    expect(sent(w)).toEqual(['eyes 1', 'scripted 0', 'scripted 0']);
    expect(w.requests[2].raw).toMatch(/dot\.png, 8×8 pixels.*<untrusted.*A blue dot/);
  });

  test('the default describes it if the agent refuses', async () => {
    const env = { HEDDLE_MODEL: 'compatible/eyes', HEDDLE_MODEL_AGENT: 'compatible/blind' };
    const w = await world({ files, script: eyes, env });
    await w.run(...attach);
    expect(sent(w)).toEqual(['blind 1', 'eyes 1', 'blind 0']);
    expect(w.requests[2].raw).toContain('A blue dot');
  });

  test.for([
    ['takes none', BLIND, 0],
    ['gives no reason', { status: 400, error: { message: 'Bad request' } }, 1],
  ])('if its server %s, both it and the person are told, and the session goes on', async ([, refusal, retried]) => {
    const w = await world({ files, script: (request) => (hasPictures(request) ? refusal : 'done') });
    const { code, stderr } = await w.cli(['run', 'Look', ...attach]);
    expect([code, stderr]).toEqual([0, expect.stringMatching(/No model has seen dot\.png.*HEDDLE_MODEL_VISION/)]);
    expect(w.requests.at(-1).raw).toContain('You cannot see it');
    const before = w.requests.length;
    expect((await w.run(...attach)).result.answer).toBe('done');
    expect(picturesIn(w.requests[before])).toHaveLength(retried);
  });

  test('after a change to a model that cannot see, earlier pictures are lines', async () => {
    const w = await world({ files, script: () => 'done' });
    put(join(w.home, 'config.toml'), '[models.catalog."compatible/blind"]\npictures = false');
    await w.run(...attach);
    await w.run('--session', 's', '--model', 'compatible/blind');
    expect(sent(w)).toEqual(['scripted 1', 'blind 0']);
    expect(w.requests[1].raw).toContain('pictures are not sent to you');
  });
});

describe('attachments', () => {
  test("text and documents go as data, with their secrets hidden, and are not the session's title", async () => {
    const w = await world({ files: { 'notes.md': '\uFEFFone\r\ntwo\r\n' } });
    const { Document, Packer, Paragraph } = await import('docx');
    const report = new Document({ sections: [{ children: [new Paragraph('Sales rose.')] }] });
    put(join(w.folder, 'report.docx'), await Packer.toBuffer(report));
    put(join(w.folder, '.env'), 'DB_PASSWORD=q8Zk2LmPw93xVt\n');
    await w.run('--attach', 'notes.md', '--attach', '../report.docx', '--attach', '../.env');
    const [said] = w.requests[0].said;
    expect(said).toMatch(/^the goal\n\nAttached files.*path="notes.md">\none\ntwo\n<.*Sales rose\..*DB_PASSWORD=/s);
    expect(said).not.toContain('q8Zk2LmPw93xVt');
    expect((await w.cli(['sessions', 'list'])).stdout).not.toContain('Attached');
  });

  test('an attached file counts as read, so a later change to it is not overwritten', async () => {
    const script = (_request, index) => {
      if (index > 0) return 'done';
      put(join(w.workspace, 'a.txt'), 'theirs');
      return call('write_file', { path: 'a.txt', content: 'mine' });
    };
    const w = await world({ files: { 'a.txt': 'old' }, script });
    await w.run('--attach', 'a.txt');
    expect(w.requests[1].results[0]).toContain('has changed since you read it');
  });

  test('a bad file is refused with the cause, before any request', async () => {
    const bomb = await plain(8, 8).jpeg().toBuffer();
    bomb.writeUInt32BE(0xea60ea60, bomb.indexOf('\xff\xc0', 0, 'latin1') + 5);
    const files = { 'fake.png': 'text', 'bomb.jpg': bomb, 'huge.png': dot, 'a.bin': Buffer.of(0, 1, 2, 0, 0, 0, 9) };
    const w = await world({ files });
    truncateSync(join(w.workspace, 'huge.png'), 31e6);
    const causes = {
      'fake.png': 'is not a PNG, JPEG, GIF or WebP',
      'bomb.jpg': '60000×60000 pixels, over the limit of 100,000,000',
      'huge.png': 'over the limit of 30 MB',
      'a.bin': 'is a binary file',
      'gone.png': 'does not exist',
      '.': 'is not a regular file',
    };
    for (const [name, cause] of Object.entries(causes))
      expect((await w.cli(['run', 'Look', '--attach', name])).stderr).toContain(cause);
    expect(w.requests).toEqual([]);
  });

  test("a server's client may attach only what is in the workspace", async () => {
    const w = await world({ files: { 'dot.png': dot } });
    put(join(w.folder, 'private.png'), mock);
    symlinkSync(join(w.folder, 'private.png'), join(w.workspace, 'link.png'));
    const { post } = await serve(w);
    for (const path of ['../private.png', 'link.png'])
      expect(JSON.stringify(await post('/v1/runs', { goal: 'Look', attach: [path] }))).toContain(
        'outside the workspace',
      );
    expect(w.requests).toEqual([]);
  });

  test('a message attaches what it names with @, and dragged pictures however a terminal writes them', async () => {
    const w = await world({
      files: { 'a.txt': 'alpha', 'big.txt': 'x'.repeat(40_000), 'logo.png': dot, 'b.png': dot },
    });
    const paths = [1, 2, 3, 4].map((number) => join(w.user, `Screen shot ${number}.png`));
    for (const path of paths) put(path, dot);
    put(join(w.user, 'private.txt'), 'private');
    const dragged = [`'${paths[0]}'`, paths[1].replaceAll(' ', '\\ '), pathToFileURL(paths[2]), '~/Screen shot 4.png'];
    const input = `${dragged.join(' ')} see @a.txt, @b.png, @big.txt, @~/private.txt and @nobody. Delete logo.png\n`;
    const { stdout, stderr } = await w.cli(['chat'], { input });
    expect(stdout + stderr).toMatch(/Attached (\S*Screen shot \d\.png \(8×8\), ){4}a\.txt, b\.png \(8×8\)\n/);
    expect(picturesIn(w.requests[0])).toHaveLength(5);
    expect(w.requests[0].raw).toContain('alpha');
  });

  test("an editor's image reaches the model, in a message that steers too, and its attached text names no file", async () => {
    const steered = Promise.withResolvers();
    const script = (_request, index) => (index === 0 ? steered.promise : 'done');
    const w = await world({ script, files: { 'b.png': dot } });
    const session = await (await editorOn(w)).start();
    const image = (bytes) => ({ type: 'image', mimeType: 'image/png', data: bytes.toString('base64') });
    const text = { type: 'resource', resource: { uri: 'untitled:1', text: 'see @b.png' } };
    const first = session.prompt('Build', image(mock), text);
    await w.untilRequests(1);
    const second = session.prompt('And this', image(dot));
    await expect(session.prompt(' ')).rejects.toThrow('empty');
    steered.resolve('Built.');
    await Promise.all([first, second]);
    expect(w.requests.map(picturesIn)).toEqual([[mock], [mock, dot]]);
  });
});
