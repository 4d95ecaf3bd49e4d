import { deepEqual, equal, notEqual, rejects } from 'node:assert/strict';
import { Journal, type JournalEntry } from '../pack.ts';
import { suite } from './suite.ts';

type Event = JournalEntry['event'];

const AT = Date.UTC(2026, 0, 1);
const TERMS = { model: 'test/a', guards: {}, limits: { maxSteps: 9, maxCalls: 9 } };

const started = ({ sessionId = 's', goal = 'go', workspace = '/w' as string | null, ...more } = {}): Event => ({
  type: 'run.started',
  sessionId,
  goal,
  system: '',
  place: { workspace, extraDirs: [], readOnly: false },
  ...TERMS,
  ...more,
});
const said = (text: string): Event => ({ type: 'steered', text });
const from = (seq: number, ...events: Event[]): JournalEntry[] =>
  events.map((event, i) => ({ seq: seq + i, at: AT + seq + i, clock: i, event }));
const ids = (records: readonly { id: string }[]) => records.map(({ id }) => id);
const statusOf = async (journal: Journal, idPrefix: string) => (await journal.list({ idPrefix }))[0]?.status;

async function store(journal: Journal, runs: Readonly<Record<string, Event>>): Promise<void> {
  for (const [id, event] of Object.entries(runs)) await journal.release(await journal.create(id, from(1, event)));
}

/** What every implementation of `Journal` must do. */
export const journalSuite = suite(Journal, {
  async 'entries come back whole and in order, whatever text they hold'(journal, another) {
    const odd = 'nul \0 half \ud83d 😀 \\u0000 \' " %';
    const entries = from(1, started({ goal: odd }), said(odd), said('x'.repeat(2_000_000)), said('last'));
    const lease = await journal.create('r', entries.slice(0, 2));
    await journal.append(lease, entries.slice(2, 3), { sync: false });
    await journal.append(lease, entries.slice(3));
    deepEqual(await (await another()).read('r'), entries);
    deepEqual(await journal.read('r', 3), entries.slice(3));
    deepEqual([await journal.read('r', 4), await journal.read('none')], [[], []]);
  },

  async 'an append that does not follow on stores nothing'(journal) {
    const lease = await journal.create('r', from(1, started()));
    for (const entries of [
      from(1, said('again')),
      from(3, said('gap')),
      [...from(2, said('a')), ...from(4, said('b'))],
    ])
      await rejects(journal.append(lease, entries), { code: 'lease_lost' });
    equal((await journal.read('r')).length, 1);
    const appends = await Promise.allSettled(['a', 'b'].map((text) => journal.append(lease, from(2, said(text)))));
    deepEqual(appends.map(({ status }) => status).sort(), ['fulfilled', 'rejected']);
  },

  async 'a run has one holder at a time, and a former one can add nothing'(journal, another) {
    const other = await another();
    const first = await journal.create('r', from(1, started()));
    await rejects(other.acquire('r'), { code: 'run_busy' });
    await journal.release(first);
    const tries = await Promise.allSettled([other.acquire('r'), journal.acquire('r')]);
    const [second, ...more] = tries.flatMap((tried) => (tried.status === 'fulfilled' ? tried.value : []));
    deepEqual([second?.runId, more], ['r', []]);
    notEqual(second?.token, first.token);
    await rejects(journal.append(first, from(2, said('late'))), { code: 'lease_lost' });
    equal(await journal.heartbeat(first), 'lost');
    await journal.release(first);
    equal(await statusOf(journal, 'r'), 'running');
    await rejects(journal.acquire('none'), { code: 'invalid_input' });
  },

  async 'a request to cancel reaches the holder, and not the next one'(journal, another) {
    const lease = await journal.create('r', from(1, started()));
    equal(await journal.heartbeat(lease), 'held');
    await (await another()).requestCancel('r');
    equal(await journal.heartbeat(lease), 'cancel');
    await journal.release(lease);
    equal(await journal.heartbeat(await journal.acquire('r')), 'held');
  },

  async "a run's status follows its events and its lease"(journal) {
    const lease = await journal.create('r', from(1, started()));
    const record = { id: 'r', sessionId: 's', workspace: '/w', goal: 'go', startedAt: new Date(AT + 1).toISOString() };
    deepEqual(await journal.list({}), [{ ...record, status: 'running', seq: 1 }]);
    await journal.append(lease, from(2, { type: 'run.stopped', stop: 'waiting' }));
    equal(await statusOf(journal, 'r'), 'waiting');
    await journal.append(lease, from(3, { type: 'run.resumed', ...TERMS }));
    equal(await statusOf(journal, 'r'), 'running');
    await journal.release(lease);
    deepEqual(await journal.list({}), [{ ...record, status: 'interrupted', seq: 3 }]);
  },

  async 'runs are listed newest first, and a filter is literal text'(journal) {
    await store(journal, {
      'b%': started({ sessionId: 'one' }),
      ba: started({ sessionId: 'two', workspace: null }),
      B: started({ sessionId: 'one', workspace: '/w/x' }),
      a: { ...started({ sessionId: 'two' }), imported: true } as Event,
    });
    const found = async (filter: Parameters<Journal['list']>[0]) => ids(await journal.list(filter)).join(' ');
    equal(await found({}), 'a B ba b%');
    equal(await found({ limit: 2 }), 'a B');
    deepEqual([await found({ idPrefix: 'b' }), await found({ idPrefix: 'b%' })], ['ba b%', 'b%']);
    deepEqual([await found({ workspace: '/w' }), await found({ workspace: null })], ['a b%', 'ba']);
    deepEqual([await found({ sessionId: 'one' }), await found({ before: 'B' })], ['B b%', 'ba b%']);
    equal(await found({ workOnly: true, workspace: '/w' }), 'b%');
  },

  async 'a session is titled by its first goal, and counts its turns in every workspace'(journal) {
    await store(journal, {
      1: started({ sessionId: 'one', goal: 'First\ngoal' }),
      2: started({ sessionId: 'two' }),
      3: started({ sessionId: 'one', workspace: '/other' }),
    });
    const updatedAt = new Date(AT + 1).toISOString();
    await journal.renameSession('two', 'Named');
    deepEqual(await journal.sessions({ workspace: '/w' }), [
      { id: 'one', title: 'First goal', turns: 2, updatedAt },
      { id: 'two', title: 'Named', turns: 1, updatedAt },
    ]);
    deepEqual(ids(await journal.sessions({ idPrefix: 't' })), ['two']);
    deepEqual(ids(await journal.sessions({ limit: 1 })), ['one']);
  },

  async 'a child is no turn, is found by an id with a dot, and goes with its session'(journal) {
    if (!journal.keepsChildren) return;
    await store(journal, { r: started(), 'r.a': started(), 'r.b': started(), rr: started({ sessionId: 'r.' }) });
    const found = async (filter: Parameters<Journal['list']>[0]) => ids(await journal.list(filter)).join(' ');
    deepEqual([await found({}), await found({ sessionId: 's', limit: 1 })], ['rr r', 'r']);
    deepEqual([await found({ idPrefix: 'r' }), await found({ idPrefix: 'r.' })], ['rr r', 'r.b r.a']);
    const turns = (await journal.sessions({})).map(({ id, turns }) => `${id} ${turns}`);
    deepEqual(turns, ['r. 1', 's 1']);
    await journal.deleteSession('s');
    deepEqual([await found({ idPrefix: 'r.' }), await journal.read('r.a')], ['', []]);
  },

  async 'an import is stored whole or not at all, and is marked'(journal) {
    const entries = from(1, started({ sessionId: 'new' }), { type: 'run.stopped', stop: 'answered' });
    const session = (id: string, ...runs: string[]) => ({ id, title: 'T', runs: runs.map((id) => ({ id, entries })) });
    await store(journal, { taken: started() });
    for (const clash of [session('new', 'free', 'taken'), session('s', 'free')])
      await rejects(journal.importSession(clash, '/here'), { code: 'invalid_input' });
    deepEqual([ids(await journal.list({})), ids(await journal.sessions({}))], [['taken'], ['s']]);
    await journal.importSession(session('new', 'x', 'y'), '/here');
    const listed = await journal.list({ workspace: '/here' });
    deepEqual(
      listed.map(({ id, status, importedSeq }) => [id, status, importedSeq]),
      [
        ['y', 'answered', 2],
        ['x', 'answered', 2],
      ],
    );
    deepEqual(await journal.read('x'), entries);
  },

  async 'deleting a session takes its runs and no others, unless one is running'(journal) {
    await store(journal, { a: started(), kept: started({ sessionId: 'other' }) });
    const lease = await journal.create('b', from(1, started()));
    await rejects(journal.deleteSession('s'), { code: 'run_busy' });
    equal((await journal.read('a')).length, 1);
    await journal.release(lease);
    await journal.deleteSession('s');
    deepEqual(
      [ids(await journal.list({})), ids(await journal.sessions({})), await journal.read('a')],
      [['kept'], ['other'], []],
    );
  },
});
