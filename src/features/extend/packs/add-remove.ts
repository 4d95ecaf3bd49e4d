import { join } from 'node:path';
import {
  type Context,
  configureOnly,
  HeddleError,
  type Layer,
  machineLocks,
  npmInstaller,
  settingsFiles,
  valueAt,
} from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { realPath } from '../../../lib/paths.ts';
import { closest, suggest } from '../../../lib/suggest.ts';
import { addedPacks, tablesIn } from './added.ts';
import { contentsOf, warningsOf } from './contents.ts';
import { importPack } from './import-pack.ts';
import { checkDefaults, packageIn, refuseIfTampered } from './load.ts';
import { broken, readManifest } from './manifest.ts';
import {
  type Entry,
  entriesIn,
  entriesOf,
  installationOf,
  packsIn,
  parseSpec,
  type Spec,
  strongest,
  tarballDigest,
  withoutDigest,
} from './sources.ts';
import { vouch } from './tampering.ts';

function sourceOf(spec: Spec, version: string | null, root: string): Pick<Entry, 'source' | 'kind'> {
  if ('folder' in spec) return { kind: 'folder', source: spec.folder };
  if ('name' in spec) return { kind: 'npm', source: version ?? spec.range };
  return { kind: 'tarball', source: `${spec.tarball}#${tarballDigest(join(root, 'package.tgz'))}` };
}

const isSame = (entry: Entry, other: Entry) =>
  entry.kind === 'folder' ? realPath(entry.source) === other.source : installationOf(entry) === installationOf(other);

async function examine(spec: Spec, root: string, layers: readonly Layer[], file: string, ctx: Context) {
  const manifest = await readManifest('folder' in spec ? root : packageIn(root));
  const entry = { name: 'name' in spec ? spec.name : manifest.name, file, ...sourceOf(spec, manifest.version, root) };
  // The person has consented to the code as it is now. Any later import is checked for tampering.
  let verify: (() => void) | undefined;
  const pack = await importPack(manifest.entry, root, () => verify?.());
  if (entry.kind === 'folder') verify = () => refuseIfTampered(entry, ctx);
  const { states, check } = await ctx.require(addedPacks);
  check([...states.flatMap((other) => (other.name !== entry.name && other.pack) || []), pack]);
  checkDefaults(pack);
  // The settings that there are for it may be from an earlier version.
  configureOnly(pack.settings ?? [], layers);
  return { entry, version: manifest.version, contents: contentsOf(pack) };
}

/** The change, if one is needed, that records these sections as packs' own. */
const recording = (sections: readonly string[], recorded: readonly string[]) =>
  sections.every((name) => recorded.includes(name))
    ? []
    : [[['packs', 'sections'], [...new Set([...recorded, ...sections])]] as const];

export async function addPack(text: string, ctx: Context) {
  const spec = parseSpec(text, ctx);
  const installer = await ctx.require(npmInstaller);
  const files = await ctx.require(settingsFiles);
  const locks = await ctx.require(machineLocks);
  using _lock = await locks.acquire('packs', { signal: ctx.signal });
  await using staged = 'folder' in spec ? undefined : await installer.stage(spec, ctx.signal);
  // Another add may have held the lock, so the files are read afresh.
  await using now = ctx.scope();
  const layers = await now.layers();
  const entries = await entriesOf(now);

  const root = 'folder' in spec ? spec.folder : (staged?.folder ?? '');
  const { entry, version, contents } = await examine(spec, root, layers, files.user, ctx).catch((error: unknown) => {
    const problem = staged ? messageOf(error).replaceAll(`${packageIn(root)}/`, '') : messageOf(error);
    throw broken(`${text} was not added, and nothing has changed. ${problem}`);
  });
  ctx.signal.throwIfAborted();

  const inForce = strongest(entries).find(({ name }) => name === entry.name);
  const theirs = inForce?.file === files.user ? undefined : inForce;
  // What a workspace names already stays that workspace's alone.
  const named = theirs && isSame(theirs, entry) ? theirs : undefined;
  if (!named && theirs?.kind === 'tarball' && realPath(withoutDigest(theirs)) === withoutDigest(entry)) {
    const advice = `If this is the right file, write "${entry.source.slice(withoutDigest(entry).length)}" after its path there.`;
    throw broken(`${text} was not added: ${theirs.file} names it with another digest, or none. ${advice}`);
  }
  const earlier = named ? undefined : entries.find(({ name, file }) => name === entry.name && file === files.user);
  const recorded = layers.flatMap((layer) => (layer.origin([]) === files.user ? packsIn(layer).sections : []));
  const installation = installationOf(entry);
  const wasInstalled = installer.find(installation) !== undefined;

  await staged?.keep(installation);
  try {
    const line = named ? [] : [[['packs', 'load', entry.name], entry.source] as const];
    await files.change([...line, ...recording(contents.settings, recorded)], locks);
  } catch (error) {
    if (!wasInstalled) await installer.remove(installation);
    throw error;
  }
  if (entry.kind === 'folder') vouch(ctx.home, (named ?? entry).source);

  return {
    name: entry.name,
    version,
    source: entry.source,
    file: (named ?? entry).file,
    replaced: earlier && earlier.source !== entry.source ? earlier.source : null,
    ...contents,
    warnings: [
      ...warningsOf(contents),
      ...(theirs && !named ? [`In this workspace, ${theirs.source} from ${theirs.file} is loaded in its place.`] : []),
    ],
  };
}

/** An installed copy is never deleted, since a workspace that is not known here may name it too. */
const folderOf = async (entry: Entry, ctx: Context) =>
  entry.kind === 'folder' ? entry.source : ((await ctx.require(npmInstaller)).find(installationOf(entry)) ?? null);

/** It needs neither the pack's code nor valid settings, since either may be why the pack is being removed. */
export async function removePack(name: string, ctx: Context) {
  const files = await ctx.require(settingsFiles);
  const locks = await ctx.require(machineLocks);
  using _lock = await locks.acquire('packs', { signal: ctx.signal });
  await using now = ctx.scope();
  const layers = await now.layers();
  const own = layers.find((layer) => layer.origin([]) === files.user);
  const entries = own ? entriesIn(own, ctx) : [];
  const entry = entries.find((other) => other.name === name);
  const elsewhere = layers.find((layer) => layer !== own && valueAt(layer.values, ['packs', 'load', name]));
  if (!own || !entry) {
    const theirs = elsewhere && !elsewhere.untrusted && entriesIn(elsewhere, ctx).find((other) => other.name === name);
    const copy = theirs && theirs.kind !== 'folder' && (await folderOf(theirs, ctx));
    const more = copy ? ` Then delete its copy, ${copy}, unless another workspace uses it.` : '';
    const names = entries.map((other) => other.name);
    const problem = elsewhere
      ? `"${name}" is named in ${elsewhere.origin(['packs', 'load', name])}, which Heddle does not edit. Delete that line.${more}`
      : `There is no pack "${name}". ${suggest(name, names)}`;
    throw new HeddleError('invalid_input', problem);
  }

  // A pack that was named by hand has no record of its sections, so any may be its own but a known one, or a misspelling of one.
  const known = ctx.sections().map(({ section }) => section);
  const unclaimed = tablesIn(layers).filter((key) => closest(key, known) === undefined);
  await files.change([[['packs', 'load', name], undefined], ...recording(unclaimed, packsIn(own).sections)], locks);
  return { removed: name, file: files.user, folder: await folderOf(entry, ctx) };
}
