import { type ConstructorOptions, type Job, PgBoss } from 'pg-boss';
import type { JournalEntry } from '../../protocol/index.ts';
import type { Lease } from '../journal.ts';
import type { BundledChange, Consumer, Queue, SnapshotBundle } from '../queue.ts';
import type { Database, Query } from './database.ts';
import { appendEntries, insertEntries, insertRun, isStored, newLease } from './rows.ts';

const RUNS = 'runs';
const DEAD = 'dead-runs';
const DAY = 86_400;
const POLL_SECONDS = 1;
const SUPERVISE_SECONDS = 2;

/** A run has its own limits, so a job's time is the most that pg-boss allows. This is a storage format. */
const DELIVERY = {
  retryLimit: 5,
  retryDelay: 1,
  retryBackoff: true,
  expireInSeconds: 14 * DAY,
  retentionSeconds: 365 * DAY,
  deleteAfterSeconds: DAY,
};

interface JobData {
  readonly runId: string;
}

/** pg-boss gives some errors as plain objects. */
const messageIn = (error: unknown) =>
  error instanceof Object && 'message' in error && typeof error.message === 'string' ? error.message : undefined;

/** pg-boss delivers, retries, notices silent workers and keeps dead letters. A job only names a run. */
export class BossQueue implements Queue, AsyncDisposable {
  readonly #database: Database;
  #sender: Promise<PgBoss> | undefined;

  constructor(database: Database) {
    this.#database = database;
  }

  async submit(runId: string, entries: readonly JournalEntry[], bundle?: SnapshotBundle): Promise<void> {
    const lease = newLease(runId);
    await this.#handOver(lease, entries, (query) =>
      insertRun(query, { lease, seconds: 0, entries, bundle, release: true }),
    );
  }

  async append(lease: Lease, entries: readonly JournalEntry[], bundle?: SnapshotBundle): Promise<void> {
    const type = entries.at(-1)?.event.type;
    if (type !== 'run.queued')
      return appendEntries(this.#database, lease, entries, { bundle, release: type === 'run.stopped' });
    await this.#handOver(lease, entries, (query) => insertEntries(query, lease, entries, { bundle, release: true }));
  }

  async bundleOf(runId: string): Promise<SnapshotBundle> {
    const ofRun = 'WHERE run = (SELECT key FROM heddle.runs WHERE id = $1)';
    const { read } = this.#database;
    const rows = await read<{ changes: string }>(`SELECT changes FROM heddle.changes ${ofRun} ORDER BY seq`, runId);
    // Read second, so that it covers every change of a run that is still going.
    const contents = await read<{ digest: string; bytes: Buffer }>(`SELECT * FROM heddle.contents ${ofRun}`, runId);
    return {
      changes: rows.flatMap(({ changes }) => JSON.parse(changes) as BundledChange[]),
      contents: new Map(contents.map(({ digest, bytes }) => [digest, bytes])),
    };
  }

  async work({ concurrency, take, giveUp, warn }: Consumer): Promise<AsyncDisposable> {
    const supervision = { superviseIntervalSeconds: SUPERVISE_SECONDS, monitorIntervalSeconds: SUPERVISE_SECONDS };
    const onError = (error: unknown) => warn((messageIn(error) ?? String(error)).replace(/ \(Queue: .*\)$/, ''));
    const boss = await this.#start({ supervise: true, ...supervision }, onError);
    const pace = { pollingIntervalSeconds: POLL_SECONDS, heartbeatRefreshSeconds: 3 };
    for (let slot = 0; slot < concurrency; slot++) {
      const id: string = await boss.work<JobData>(RUNS, pace, async ([job]) => {
        const { runId } = (job as Job<JobData>).data;
        const { leaseSeconds } = this.#database;
        await take({
          runId,
          later: ({ atOnce }) => this.#send(boss, runId, atOnce ? {} : { startAfter: leaseSeconds }),
        });
        // Without this, a slot whose run was short would sit out the rest of its interval.
        boss.notifyWorker(id);
      });
    }
    await boss.work<JobData, void, { includeMetadata: true }>(DEAD, { includeMetadata: true }, async ([job]) => {
      if (job) await giveUp(job.data.runId, messageIn(job.sourceOutput));
    });
    return {
      async [Symbol.asyncDispose]() {
        await Promise.all([RUNS, DEAD].map((name) => boss.offWork(name, { wait: true })));
        await boss.stop({ graceful: false });
      },
    };
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.#sender?.then((boss) => boss.stop({ graceful: false })).catch(() => {});
  }

  /** The entries, the end of the lease and the job are one transaction, so no run is queued without a job. */
  async #handOver(lease: Lease, entries: readonly JournalEntry[], insert: (query: Query) => Promise<void>) {
    const database = this.#database;
    await database.patiently(async (isRepeat) => {
      if (isRepeat && (await isStored(database.query, lease.runId, entries))) return;
      this.#sender ??= this.#start({ supervise: false }, () => {}).catch((error) => {
        this.#sender = undefined;
        throw error;
      });
      const boss = await this.#sender;
      await database.transaction(async (query) => {
        await insert(query);
        const executeSql = async (sql: string, values: unknown[] = []) => ({ rows: await query(sql, ...values) });
        await this.#send(boss, lease.runId, { db: { executeSql } });
      });
    });
  }

  async #send(boss: PgBoss, runId: string, options: Parameters<PgBoss['send']>[2]): Promise<void> {
    await boss.send(RUNS, { runId }, { heartbeatSeconds: this.#database.leaseSeconds, ...options });
  }

  async #start(options: ConstructorOptions, onError: (error: unknown) => void): Promise<PgBoss> {
    const boss = new PgBoss({
      schema: 'heddle_queue',
      db: { executeSql: (sql, values) => this.#database.raw(sql, values) },
      // Our migration makes it, because two of pg-boss's own can collide over that.
      createSchema: false,
      schedule: false,
      registerInstance: false,
      openTelemetry: { enabled: false },
      ...options,
    }).on('error', onError);
    try {
      // pg-boss knows that it lost the race to make its tables only by an English message.
      await boss.start({ attempts: 2 });
      await boss.createQueue(DEAD, { ...DELIVERY, retryLimit: 100, retryDelayMax: 60, expireInSeconds: 60 });
      await boss.createQueue(RUNS, { ...DELIVERY, deadLetter: DEAD });
      // Fills pg-boss's cache of queues, or the first send would need a second connection while it holds one.
      await boss.findJobs(RUNS, { limit: 1, queued: true });
      return boss;
    } catch (error) {
      await boss.stop({ graceful: false }).catch(() => {});
      throw this.#database.explain(error);
    }
  }
}
