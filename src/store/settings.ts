import * as z from 'zod';
import { type Context, defineSettings, settingsFiles } from '../kernel/index.ts';

/** Every form in which a URL's password could be met. */
function secretsOf(url: string): string[] {
  const passwords = [/^[^:]*:\/\/[^:]*:(.*)@/s, /[?&]password=([^&]*)/].flatMap((part) => part.exec(url)?.[1] ?? []);
  const decoded = passwords.map((text) => new URLSearchParams(`p=${text.replaceAll('+', '%2B')}`).get('p') ?? text);
  return [url, ...passwords, ...decoded].filter(Boolean);
}

/** Where journals and indexes are kept, and how long a lease lasts. */
export const storeSettings = defineSettings({
  section: 'store',
  schema: z.strictObject({
    database_url: z.string().trim().min(1).optional().describe('A Postgres database to use in place of SQLite'),
    connections: z.int().min(2).max(100).default(5).describe('The most connections to it from one process'),
    lease_seconds: z
      .int()
      .min(10)
      .max(3600)
      .default(30)
      .describe('How long a process, or the database, may be silent before a run is given up to another'),
  }),
  env: { HEDDLE_DATABASE_URL: 'database_url', HEDDLE_LEASE_SECONDS: 'lease_seconds' },
  needsTrust: () => true,
  isSecret: (key) => key === 'database_url',
  secretsIn: ({ database_url: url }, { PGPASSWORD }) => (url ? [...secretsOf(url), PGPASSWORD || []].flat() : []),
});

/** Whether the store is Postgres. Every run asks, so no file is parsed unless it could say so. */
export async function isShared(ctx: Context): Promise<boolean> {
  if (ctx.ambient && ctx.env.HEDDLE_DATABASE_URL?.trim()) return true;
  if (ctx.ambient && !(await ctx.require(settingsFiles)).maySet('database_url')) return false;
  return (await ctx.settings(storeSettings)).database_url !== undefined;
}
