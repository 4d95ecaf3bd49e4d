import { describe, expect, test } from 'vitest';
import { call, hang } from '../support/model-server.js';
import { FORMATS } from '../support/wire.js';
import { world } from '../support/world.js';

const files = { 'note.txt': 'The code word is heron.\n' };
const readNote = call('read_file', { path: 'note.txt' });

describe.each(Object.keys(FORMATS))('the command line, in the %s format', (format) => {
  test('reads a file through a tool, and prints only the answer on stdout', async () => {
    const w = await world({
      format,
      files,
      script: [{ text: 'Looking.', ...readNote }, 'It is heron.'],
    });
    const { code, stdout, stderr } = await w.cli(['run', 'What is the code word?']);
    expect({ code, stdout }).toEqual({ code: 0, stdout: 'It is heron.\n' });
    expect(stderr).toMatch(/^Looking\.\n→ read_file note\.txt\nanswered · 2 model calls, [\d,]+ tokens in, 20 out/);
    expect(w.requests[0].said).toEqual(['What is the code word?']);
    expect(w.requests[0].tools).toEqual(
      expect.arrayContaining(['read_file', 'write_file', 'edit_file', 'list_files', 'grep']),
    );
    expect(w.requests[0].raw.length).toBeLessThanOrEqual(12_000);
    expect(w.requests[1].results).toEqual(['The code word is heron.']);
  });

  test('stops as budget_exhausted at a limit, with the answer that the last call forced', async () => {
    const w = await world({ format, files, script: [readNote, readNote, { text: 'So far: heron.', ...readNote }] });
    const { code, result } = await w.run('--max-steps', '3');
    expect(code).toBe(1);
    expect(result).toMatchObject({
      stop: 'budget_exhausted',
      answer: 'So far: heron.',
      cause: { code: 'max_steps', limit: 3 },
    });
    expect(w.requests).toHaveLength(3);
    expect(w.requests[2].said.at(-1)).toContain('Answer now');
  });

  test('stops as no_decision after a few empty replies', async () => {
    const w = await world({ format, script: [{}] });
    const { code, result } = await w.run();
    expect({ code, requests: w.requests.length }).toEqual({ code: 1, requests: 3 });
    expect(result).toMatchObject({ stop: 'no_decision', answer: '', cause: { code: 'empty_reply' } });
  });

  test('stops as no_decision when the provider filters the reply', async () => {
    const w = await world({ format, script: [{ finish: 'filtered' }] });
    expect((await w.run()).result).toMatchObject({ stop: 'no_decision', cause: { code: 'filtered' } });
    expect(w.requests).toHaveLength(1);
  });

  test('stops as failed on a refused key, and keeps the best attempt', async () => {
    const w = await world({
      format,
      files,
      script: [
        { text: 'Perhaps heron.', ...readNote },
        { status: 401, error: { message: 'bad key' } },
      ],
    });
    const { code, result } = await w.run();
    expect(code).toBe(1);
    expect(result).toMatchObject({
      stop: 'failed',
      answer: 'Perhaps heron.',
      verdict: 'unchecked',
      cause: { code: 'unauthorized' },
    });
    expect(result.cause.message).toMatch(/HTTP 401: bad key\. Check \w+_API_KEY\./);
  });

  test('stops as cancelled on Ctrl-C', async () => {
    const w = await world({ format, script: [hang] });
    const { child, done } = w.spawn(['run', 'wait', '--json']);
    await expect.poll(() => w.requests.length, { timeout: 20_000 }).toBe(1);
    child.kill('SIGINT');
    const { code, result } = await done;
    expect({ code, stop: result.stop }).toEqual({ code: 130, stop: 'cancelled' });
  });

  test('answers an invented tool, bad arguments and a throwing tool with observations', async () => {
    const script = [call('teleport', {}), call('read_file', { pth: 'note.txt' }), call('explode', {}), 'Recovered.'];
    const w = await world({ format, files, script, pack: true });
    expect((await w.run()).result).toMatchObject({ stop: 'answered', answer: 'Recovered.' });
    const [invented, bad, thrown] = w.requests[3].results;
    expect(invented).toMatch(/no tool "teleport"\. The tools are: .*read_file/);
    expect(bad).toMatch(/"path" is required.*Did you mean "path"\?.*"offset"/);
    expect(thrown).toBe('Error: the boiler burst');
  });

  test('unattended, leaves a destroy command out of the catalogue, and refuses it when called anyway', async () => {
    const w = await world({ format, files, pack: true, script: [call('shred', { path: 'note.txt' }), 'Could not.'] });
    expect((await w.run('--yes')).code).toBe(0);
    expect(w.requests[0].tools).toContain('explode');
    expect(w.requests[0].tools).not.toContain('shred');
    expect(w.requests[1].results[0]).toMatch(/refused: it needs a person's consent \(destroy\)/);
    expect(w.has('note.txt')).toBe(true);
  });

  test.each([
    ['enforced', ['{"answer":"heron"}']],
    ['prompted', [{ status: 400, error: { message: 'response_format is unavailable' } }, '{"answer":"heron"}']],
    ['rescued', ['Sure.', "Here it is:\n```json\n{'answer': 'heron',}\n```"]],
  ])('decides through the %s tier of the cascade', async (tier, script) => {
    // Anthropic enforces a schema only for some models, and up to ten optional properties, which a run with no workspace fits.
    const model = format === 'anthropic' ? { HEDDLE_MODEL: 'anthropic/claude-sonnet-5-5' } : {};
    const w = await world({ format, script, env: { HEDDLE_TOOL_CALLING: 'structured', ...model } });
    const { events, result } = await w.run('--no-workspace');
    expect(result).toMatchObject({ stop: 'answered', answer: 'heron', usage: { modelCalls: script.length } });
    expect(events.find(({ type }) => type === 'step').tier).toBe(tier);
    expect(w.requests.map(({ schema }) => schema !== undefined)).toEqual(script.map((_, index) => index === 0));
  });
});
