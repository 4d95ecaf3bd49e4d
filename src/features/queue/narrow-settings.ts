import { isDeepStrictEqual } from 'node:util';
import { type Configuration, isTable, type Settings, type Table } from 'heddle/pack';

function tighter(settings: Settings, key: string, run: unknown, own: unknown, defaults: unknown): unknown {
  const isVerify = settings.section === 'verify';
  if (Array.isArray(run) && Array.isArray(own))
    return isVerify ? [...new Set([...run, ...own])] : run.filter((item) => own.includes(item));
  if (isVerify || isDeepStrictEqual(run, own) || !settings.needsTrust?.(key, run, own)) return run;
  if (!settings.needsTrust(key, own, run)) return own;
  return typeof run === 'number' && typeof own === 'number' ? Math.min(run, own) : defaults;
}

/**
 * The guards of a queued run on one worker. The person who queued it cannot consent for the worker's machine, and the
 * worker cannot loosen what they set, so the run has what both allow. `withheld` names what it asked for in vain.
 */
export function narrow(pinned: Table, { sections, values }: Configuration): { pinned: Table; withheld: string[] } {
  const withheld: string[] = [];
  const narrowed = sections
    .filter((settings) => settings.pinned)
    .map((settings) => {
      const { section, schema } = settings;
      const defaults: Table = schema.safeParse({}).data ?? {};
      const [run, own] = [pinned[section], values[section]].map((table) => (isTable(table) ? table : defaults));
      const entries = Object.keys(schema.shape).map((key) => {
        const asked = run?.[key] ?? defaults[key];
        const value = tighter(settings, key, asked, own?.[key], defaults[key]);
        const lost = [asked ?? []]
          .flat()
          .filter((item) => ![value, defaults[key]].flat().some((has) => isDeepStrictEqual(has, item)));
        withheld.push(...lost.map((item) => `${section}.${key} = ${JSON.stringify(item)}`));
        return [key, value];
      });
      return [section, Object.fromEntries(entries)];
    });
  return { pinned: Object.fromEntries(narrowed), withheld };
}
