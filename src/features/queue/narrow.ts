import { isDeepStrictEqual } from 'node:util';
import { type Configuration, isTable, type Settings, type Table } from 'heddle/pack';

function tighter(settings: Settings, key: string, run: unknown, own: unknown, usual: unknown): unknown {
  const isProof = settings.section === 'verify';
  if (Array.isArray(run) && Array.isArray(own))
    return isProof ? [...new Set([...run, ...own])] : run.filter((item) => own.includes(item));
  if (isProof || isDeepStrictEqual(run, own) || !settings.needsTrust?.(key, run, own)) return run;
  if (!settings.needsTrust(key, own, run)) return own;
  return typeof run === 'number' && typeof own === 'number' ? Math.min(run, own) : usual;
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
      const usual: Table = schema.safeParse({}).data ?? {};
      const [run, own] = [pinned[section], values[section]].map((table) => (isTable(table) ? table : usual));
      const entries = Object.keys(schema.shape).map((key) => {
        const asked = run?.[key] ?? usual[key];
        const value = tighter(settings, key, asked, own?.[key], usual[key]);
        const lost = [asked ?? []]
          .flat()
          .filter((item) => ![value, usual[key]].flat().some((has) => isDeepStrictEqual(has, item)));
        withheld.push(...lost.map((item) => `${section}.${key} = ${JSON.stringify(item)}`));
        return [key, value];
      });
      return [section, Object.fromEntries(entries)];
    });
  return { pinned: Object.fromEntries(narrowed), withheld };
}
