import { expect, test } from 'vitest';
import { usePostgres } from '../../../support/database.js';
import { call } from '../../../support/model-server.js';
import { world } from '../../../support/world.js';

const postgres = usePostgres();

test('in Postgres too, a rewound session has the earlier turns, and outlives the original', async () => {
  const script = ['One.', call('write_file', { path: 'a', content: 'x' }), 'Two.', 'Three.'];
  const w = await world({ script, env: { HEDDLE_DATABASE_URL: await postgres.database() } });
  const json = async (...args) => JSON.parse((await w.cli([...args, '--json'])).stdout);
  for (const goal of ['one', 'two']) await w.cli(['run', goal, '--session', 's', '--no-verify']);
  const { sessionId } = await json('sessions', 'rewind', 's', '--to', 'last');
  expect(w.has('a')).toBe(false);
  await w.cli(['sessions', 'delete', 's', '--yes']);
  await w.cli(['run', 'three', '--session', sessionId]);
  expect(w.requests.at(-1).said).toEqual(['one', expect.stringMatching(/^three/)]);
  expect(await json('sessions', 'show', sessionId)).toMatchObject({
    turns: [{ status: 'answered' }, { status: 'answered' }],
    ledger: [{ calls: 1 }],
  });
});
