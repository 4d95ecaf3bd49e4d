import { join } from 'node:path';
import { type Context, HeddleError, type Layer, machineLocks, npmInstaller, PackHost, UserSettings } from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { realPath } from '../../../lib/paths.ts';
import { contentsOf, warningsOf } from './describe.ts';
import { digestOf, type Entry, entriesIn, fileOf, installationOf, packsIn, strongest } from './entries.ts';
import { importPack } from './import-pack.ts';
import { checkDefaults, checkSettings, packageIn, sealCheck } from './load.ts';
import { readManifest } from './manifest.ts';
import { vouch } from './seals.ts';
import { parseSpec, type Spec } from './spec.ts';

function sourceOf(spec: Spec, version: string | null, root: string): Pick<Entry, 'source' | 'kind'> {
  if ('folder' in spec) return { kind: 'folder', source: spec.folder };
  if ('name' in spec) return { kind: 'npm', source: version ?? spec.range };
  return { kind: 'tarball', source: `${spec.tarball}#${digestOf(join(root, 'package.tgz'))}` };
}

const isSame = (entry: Entry, other: Entry) =>
  entry.kind === 'folder' ? realPath(entry.source) === other.source : installationOf(entry) === installationOf(other);

async function examine(spec: Spec, root: string, layers: readonly Layer[], file: string, ctx: Context) {
  const manifest = await readManifest('folder' in spec ? root : packageIn(root));
  const entry = { name: 'name' in spec ? spec.name : manifest.name, file, ...sourceOf(spec, manifest.version, root) };
  // The person has consented to the code as it is now. Any later import is held to the seal.
  let verify: (() => void) | undefined;
  const pack = await importPack(manifest.entry, root, () => verify?.());
  if (entry.kind === 'folder') verify = sealCheck(entry, ctx);
  (await ctx.require(PackHost)).check(entry.name, pack);
  checkDefaults(pack);
  checkSettings(pack, layers);
  return { entry, version: manifest.version, contents: contentsOf(pack) };
}

export async function addPack(text: string, ctx: Context) {
  const spec = parseSpec(text, ctx);
  const [installer, user, host] = [
    await ctx.require(npmInstaller),
    await ctx.require(UserSettings),
    await ctx.require(PackHost),
  ];
  using _lock = await (await ctx.require(machineLocks)).acquire('packs', { signal: ctx.signal });
  await using staged = 'folder' in spec ? undefined : await installer.stage(spec, ctx.signal);
  // Another add may have held the lock, so the files are read afresh.
  await using now = ctx.scope();
  const layers = await host.layers(now);
  const entries = layers.flatMap((layer) => entriesIn(layer, ctx));

  const root = 'folder' in spec ? spec.folder : (staged?.folder ?? '');
  const { entry, version, contents } = await examine(spec, root, layers, user.file, ctx).catch((error: unknown) => {
    const problem = staged ? messageOf(error).replaceAll(`${packageIn(root)}/`, '') : messageOf(error);
    throw new HeddleError('invalid_pack', `${text} was not added, and nothing has changed. ${problem}`);
  });
  ctx.signal.throwIfAborted();

  const inForce = strongest(entries).find(({ name }) => name === entry.name);
  // What a workspace names already stays that workspace's alone.
  const named = inForce && inForce.file !== user.file && isSame(inForce, entry) ? inForce : undefined;
  const isTheirFile =
    inForce?.kind === 'tarball' && inForce.file !== user.file && realPath(fileOf(inForce)) === fileOf(entry);
  if (isTheirFile && !named) {
    const digest = entry.source.slice(fileOf(entry).length);
    throw new HeddleError(
      'invalid_pack',
      `${text} was not added: ${inForce.file} names it with another digest, or none. If this is the right file, write "${digest}" after its path there.`,
    );
  }
  const earlier = named ? undefined : entries.find(({ name, file }) => name === entry.name && file === user.file);
  const recorded = layers.flatMap((layer) => (layer.origin([]) === user.file ? packsIn(layer).sections : []));
  const sections = [...new Set([...recorded, ...contents.settings])];
  const installation = installationOf(entry);
  const wasInstalled = installer.find(installation) !== undefined;

  await staged?.keep(installation);
  try {
    await user.change([
      ...(named ? [] : [[['packs', 'load', entry.name], entry.source] as const]),
      ...(sections.length > recorded.length ? [[['packs', 'sections'], sections] as const] : []),
    ]);
  } catch (error) {
    if (!wasInstalled) await installer.remove(installation);
    throw error;
  }
  if (entry.kind === 'folder') vouch(ctx.home, (named ?? entry).source);
  const replaced = earlier && earlier.source !== entry.source ? earlier : undefined;

  const overridden = !named && inForce && inForce.file !== user.file;
  return {
    name: entry.name,
    version,
    source: entry.source,
    file: (named ?? entry).file,
    replaced: replaced?.source ?? null,
    ...contents,
    warnings: [
      ...warningsOf(contents),
      ...(overridden ? [`In this workspace, ${inForce.source} from ${inForce.file} is loaded in its place.`] : []),
    ],
  };
}
