import {
  type Context,
  HeddleError,
  isTable,
  machineLocks,
  npmInstaller,
  PackHost,
  UserSettings,
  valueAt,
} from 'heddle/pack';
import { closest, suggest } from '../../../lib/suggest.ts';
import { type Entry, entriesIn, installationOf, packsIn } from './entries.ts';

/** An installed copy is never deleted, since a workspace that is not known here may name it too. */
const folderOf = async (entry: Entry, ctx: Context) =>
  entry.kind === 'folder' ? entry.source : ((await ctx.require(npmInstaller)).find(installationOf(entry)) ?? null);

/** It needs neither the pack's code nor valid settings, since either may be why the pack is being removed. */
export async function removePack(name: string, ctx: Context) {
  const user = await ctx.require(UserSettings);
  using _lock = await (await ctx.require(machineLocks)).acquire('packs', { signal: ctx.signal });
  await using now = ctx.scope();
  const layers = await (await ctx.require(PackHost)).layers(now);
  const own = layers.find((layer) => layer.origin([]) === user.file);
  const entries = own ? entriesIn(own, ctx) : [];
  const entry = entries.find((other) => other.name === name);
  const elsewhere = layers.find((layer) => layer !== own && valueAt(layer.values, ['packs', 'load', name]));
  if (!own || !entry) {
    const theirs = elsewhere && !elsewhere.untrusted && entriesIn(elsewhere, ctx).find((other) => other.name === name);
    const copy = theirs && theirs.kind !== 'folder' && (await folderOf(theirs, ctx));
    const more = copy ? ` Then delete its copy, ${copy}, unless another workspace uses it.` : '';
    const problem = elsewhere
      ? `"${name}" is named in ${elsewhere.origin(['packs', 'load', name])}, which Heddle does not edit. Delete that line.${more}`
      : `There is no pack "${name}". ${suggest(
          name,
          entries.map((other) => other.name),
        )}`;
    throw new HeddleError('invalid_input', problem);
  }

  // A pack that was named by hand has no record of its sections, so any may be its own but a known one, or a misspelling of one.
  const known = ctx.sections().map(({ section }) => section);
  const recorded = packsIn(own).sections;
  const unclaimed = layers
    .flatMap(({ values }) => Object.keys(values).filter((key) => isTable(values[key])))
    .filter((key) => !recorded.includes(key) && closest(key, known) === undefined);
  await user.change([
    [['packs', 'load', name], undefined],
    ...(unclaimed.length > 0 ? [[['packs', 'sections'], [...new Set([...recorded, ...unclaimed])]] as const] : []),
  ]);
  return { removed: name, file: user.file, folder: await folderOf(entry, ctx) };
}
