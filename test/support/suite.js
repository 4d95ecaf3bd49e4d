import { definePack, produced } from 'heddle';
import { expect, onTestFinished } from 'vitest';
import * as z from 'zod';
import { runSuite } from '../../src/features/verify/runners/run-suite.ts';
import { runInProcess } from './in-process.js';
import { tool } from './pack.js';
import { world } from './world.js';

async function run({ request }, ctx) {
  const { command, ...options } = JSON.parse(request);
  return produced(await runSuite(command, { reach: {}, seconds: 100, quiet: true, ...options }, ctx));
}

const packs = [definePack({ name: 'suite', commands: [tool('suite', ['read'], run, { request: z.string() })] })];

/** A project whose `suite` runs a test command. Its result also has each test's status by id, and the broken groups. */
export async function project(files, env) {
  const w = await world({ files, env });
  const ended = new AbortController();
  onTestFinished(() => ended.abort());
  return {
    ...w,
    async suite(command, options) {
      const args = ['suite', '--request', JSON.stringify({ command, ...options }), '--json'];
      const { code, stdout, stderr } = await runInProcess(args, {
        cwd: w.workspace,
        env: w.env,
        packs,
        signal: ended.signal,
      });
      expect(code, stdout + stderr).toBe(0);
      const value = JSON.parse(stdout);
      return {
        ...value,
        statuses: Object.fromEntries(value.tests.map(({ id, status }) => [id, status])),
        groups: value.broken.map(({ group }) => group).sort(),
        test: (id) => value.tests.find((test) => test.id === id),
      };
    },
  };
}
