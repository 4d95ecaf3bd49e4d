import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import * as z from 'zod';
import { defineCommand, type Heddle, type OpenOptions, open, produced } from '../index.ts';
import type { Contract } from '../pack.ts';

/** A test runner's `test`. */
export type Test = (name: string, body: () => Promise<void>) => unknown;

/** Called for each test. It gives the options with which `open` uses the implementation under test, over an empty store. */
export type SetUp = () => Pick<OpenOptions, 'packs' | 'config'> | Promise<Pick<OpenOptions, 'packs' | 'config'>>;

/** `another` opens the same store again, as a second process would. */
export type Case<T> = (subject: T, another: () => Promise<T>) => Promise<void>;

export function suite<T>(contract: Contract<T>, cases: Readonly<Record<string, Case<T>>>) {
  const take = defineCommand({
    name: 'contract-suite take',
    description: 'Hands the implementation to its tests.',
    permissions: ['read'],
    input: z.strictObject({}),
    run: async (_, ctx) => produced(await ctx.require(contract)),
  });

  return (test: Test, setUp: SetUp): void => {
    for (const [name, body] of Object.entries(cases)) {
      test(name, async () => {
        const { packs = [], config = {} } = await setUp();
        const home = mkdtempSync(join(tmpdir(), 'heddle-suite-'));
        const opened: Heddle[] = [];
        const another = async () => {
          const heddle = await open({
            home,
            workspace: false,
            config,
            packs: [...packs, { name: 'contract-suite', commands: [take] }],
          });
          opened.push(heddle);
          const outcome = await heddle.invoke<T>(take.name);
          if (outcome.kind !== 'produced') throw new Error(outcome.reason);
          return outcome.value;
        };
        try {
          await body(await another(), another);
        } finally {
          await Promise.all(opened.map((heddle) => heddle.close()));
          rmSync(home, { recursive: true, force: true });
        }
      });
    }
  };
}
