import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Context, HeddleError, systemCode } from '../../kernel/index.ts';
import { builtFile } from '../../lib/built-file.ts';
import { BUILT_IN_PROVIDERS } from '../providers/built-in-providers.ts';
import { providerRows } from '../providers/settings.ts';
import { modelSettings } from '../settings.ts';
import { CATALOG_HEADER, type Facts } from './facts.ts';

// Looks up models' prices, windows and abilities: in the user's settings, the latest refresh, and the build's snapshot.

const BUILT_IN = builtFile('catalog.tsv');

export const refreshedCatalog = ({ home }: Context): string => join(home, 'catalog.tsv');

/** One file of the catalogue. It stays text, and only the lines that are asked for are parsed. */
interface Snapshot {
  readonly file: string;
  readonly date: string;
  readonly text: string;
}

function readSnapshot(file: string): Snapshot[] {
  try {
    const text = readFileSync(file, 'latin1');
    // A file in another version's format is passed over, and the next refresh replaces it.
    return text.startsWith(CATALOG_HEADER)
      ? [{ file, text, date: text.slice(CATALOG_HEADER.length, text.indexOf('\n')) }]
      : [];
  } catch (error) {
    if (systemCode(error) === 'ENOENT' || systemCode(error) === 'ENOTDIR') return [];
    throw error;
  }
}

function lookUp({ file, text }: Snapshot, id: string): Facts | undefined {
  const key = `\n${id}\t`;
  const start = text.indexOf(key);
  if (start < 0) return undefined;
  try {
    return JSON.parse(text.slice(start + key.length, text.indexOf('\n', start + 1)));
  } catch {
    throw new HeddleError('invalid_config', `${file} is damaged. Run "heddle models refresh", or delete it.`);
  }
}

const undated = (name: string) => name.replace(/[-@](\d{8}|\d{4}-\d\d-\d\d)$/, '');

export async function openCatalog(ctx: Context) {
  const { catalog: overrides } = await ctx.settings(modelSettings);
  // An upgrade of Heddle can bring a snapshot that is newer than the last refresh.
  const snapshots = [refreshedCatalog(ctx), BUILT_IN]
    .flatMap(readSnapshot)
    .toSorted((a, b) => b.date.localeCompare(a.date));
  const rows = await providerRows(ctx);
  const sectionsOf = (provider: string) => rows.get(provider)?.spec.catalog ?? [provider];

  function listed(id: string): Facts | undefined {
    const [, provider = '', name = ''] = /^([^/]+)\/(.+)$/s.exec(id) ?? [];
    if (provider === 'local') return { input: 0, output: 0 };
    for (const section of sectionsOf(provider)) {
      for (const spelling of new Set([name, undated(name)])) {
        for (const snapshot of snapshots) {
          const facts = lookUp(snapshot, `${section}/${spelling}`);
          if (facts) return facts;
        }
      }
    }
    return undefined;
  }

  return {
    /** The day of its newest snapshot. */
    date: snapshots[0]?.date.slice(0, 10) ?? 'an unknown day',
    /** What is known of a model, with the user's own entries over it. */
    factsOf: (id: string): Facts => ({ ...listed(id), ...overrides[id] }),
    /** The ids of a provider's models that can drive a run. */
    modelsOf(provider: string): string[] {
      const [section] = sectionsOf(provider);
      const prefix = `${section}/`;
      const ids = (section ? snapshots : [])
        .flatMap(({ text }) => text.split('\n'))
        .filter((line) => line.startsWith(prefix) && line.includes('"tools":true'))
        .map((line) => `${provider}/${line.slice(prefix.length, line.indexOf('\t'))}`);
      const own = Object.keys(overrides).filter((id) => id.startsWith(`${provider}/`));
      const usual = rows.get(provider)?.spec.defaultModel;
      return [...new Set([...(usual ? [`${provider}/${usual}`] : []), ...own, ...ids.sort()])];
    },
  };
}

export const factsOf = async (id: string, ctx: Context): Promise<Facts> => (await openCatalog(ctx)).factsOf(id);

/** The catalogue's id for a model that was named without its provider. */
export function idOfBare(name: string): string | undefined {
  const [snapshot] = readSnapshot(BUILT_IN);
  const bare = name.toLowerCase();
  const owner = Object.entries(BUILT_IN_PROVIDERS).find(
    ([provider, { catalog = [provider], defaultModel }]) =>
      bare === defaultModel || (snapshot && catalog[0] && lookUp(snapshot, `${catalog[0]}/${bare}`)),
  );
  return owner && `${owner[0]}/${bare}`;
}
