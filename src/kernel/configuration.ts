import type * as z from 'zod';
import { HeddleError } from '../lib/errors.ts';
import { suggest } from '../lib/suggest.ts';
import {
  isTable,
  type Layer,
  leaves,
  namedTableOf,
  type Settings,
  shapeOf,
  type Table,
  valueAt,
  withoutValue,
  withValues,
} from './settings.ts';

/** Every section's settings, merged from their sources and validated. */
export interface Configuration {
  readonly sections: readonly Settings[];
  readonly values: Table;
  /** Where each dotted key was set. A key that has its default is absent. */
  readonly origins: ReadonlyMap<string, string>;
  readonly secrets: readonly string[];
}

const invalid = (origin: string, problem: string) => new HeddleError('invalid_config', `${origin}: ${problem}`);

function sectionOf(sections: readonly Settings[], path: readonly string[], layer: Layer): Settings {
  const [name = ''] = path;
  const settings = sections.find(({ section }) => section === name);
  if (settings) return settings;
  const home = sections.find(({ schema }) => Object.hasOwn(schema.shape, name));
  const names = sections.map(({ section }) => section);
  const advice = home ? `It belongs under [${home.section}].` : suggest(name, names);
  throw invalid(layer.origin([name]), `unknown ${path.length > 1 ? 'section' : 'key'} "${name}". ${advice}`);
}

function checkKnown({ section, schema }: Settings, keys: readonly string[], layer: Layer): void {
  let shape = shapeOf(schema);
  for (let depth = 0; shape && depth < keys.length; depth++) {
    const key = keys[depth] as string;
    if (Object.hasOwn(shape, key)) {
      shape = shapeOf(shape[key]);
      continue;
    }
    const named = depth === 0 && namedTableOf(schema);
    if (named) {
      shape = shapeOf(named);
      continue;
    }
    const parents = keys.slice(0, depth);
    const problem = `unknown key "${key}" in [${[section, ...parents].join('.')}]. ${suggest(key, Object.keys(shape))}`;
    throw invalid(layer.origin([section, ...parents, key]), problem);
  }
}

function checkName({ section, mistakeInName }: Settings, name: string | undefined, layer: Layer, weaker: Table): void {
  if (!mistakeInName || name === undefined) return;
  const tables = [weaker, layer.values].map((values) => valueAt(values, [section, name]));
  const mistake = mistakeInName(name, tables.filter(isTable).flatMap(Object.keys));
  if (mistake) throw invalid(layer.origin([section, name]), mistake);
}

function describeIssue(section: string, issue: z.core.$ZodIssue, origins: ReadonlyMap<string, string>): HeddleError {
  const key = [section, ...issue.path].join('.');
  const near = [...origins].find(([set]) => `${key}.`.startsWith(`${set}.`) || set.startsWith(`${key}.`));
  const message = issue.message.replace(/^Invalid input: /, '').replace(/\.$/, '');
  return invalid(origins.get(key) ?? near?.[1] ?? 'Configuration', `bad value for ${key}: ${message}.`);
}

const supersededBy = (layer: Layer, merged: Table, sections: readonly Settings[]) =>
  sections.flatMap(({ section, supersedes }) => {
    const [own, weaker] = [layer.values[section], merged[section]];
    return supersedes && isTable(own) && isTable(weaker)
      ? supersedes(own, weaker).map((path) => [section, ...path])
      : [];
  });

/** Merges layers, weakest first. Throws on the first key that is unknown, untrusted or invalid. */
export function configure(
  sections: readonly Settings[],
  layers: readonly Layer[],
  env: Readonly<Record<string, string | undefined>> = {},
): Configuration {
  let merged: Table = {};
  // Finding a key's line means a search of its file, so that waits until someone asks.
  const finders = new Map<string, () => string>();
  const origins = () => new Map(Array.from(finders, ([key, find]) => [key, find()]));
  const secrets = layers.flatMap((layer) => layer.secrets ?? []);
  const marked: [section: string, value: string][] = [];

  for (const layer of layers.toSorted((a, b) => Number(!a.fallback) - Number(!b.fallback))) {
    if (layer.isLeftOut && layer.untrusted) continue;
    const weaker = merged;
    for (const path of supersededBy(layer, weaker, sections)) {
      if (valueAt(merged, path) === undefined) continue;
      merged = withoutValue(merged, path);
      const prefix = `${path.join('.')}.`;
      for (const key of finders.keys()) if (`${key}.`.startsWith(prefix)) finders.delete(key);
    }
    const entries = leaves(layer.values);
    const changes: { path: readonly string[]; value: unknown }[] = [];
    for (const [path, value] of entries) {
      // "heddle init" writes a header for each pack that its author has, and an empty table sets nothing.
      if (isTable(value) && !sections.some(({ section }) => section === path[0])) continue;
      const settings = sectionOf(sections, path, layer);
      const key = path.slice(1).join('.');
      checkKnown(settings, path.slice(1), layer);
      checkName(settings, path[1], layer, weaker);
      const targets = [path];
      for (const other of settings.implies?.[key] ?? []) {
        const target = [settings.section, ...other.split('.')];
        if (valueAt(layer.values, target) === undefined) targets.push(target);
      }
      const isGuarded = (target: readonly string[]) => settings.needsTrust?.(key, value, valueAt(weaker, target));
      if (layer.untrusted && !isTable(value) && targets.some(isGuarded)) {
        throw new HeddleError(
          'untrusted_config',
          `${layer.origin(path)}: ${path.join('.')} applies only in a trusted workspace. Read the file, then run "heddle trust" or pass --trust.${layer.alternative ? ` ${layer.alternative}` : ''}`,
        );
      }
      if (typeof value === 'string' && settings.isSecret?.(key)) marked.push([settings.section, value]);
      for (const target of targets) {
        const earlier = settings.joined?.includes(key) && !layer.exact ? valueAt(weaker, target) : undefined;
        changes.push({
          path: target,
          value: Array.isArray(earlier) && Array.isArray(value) ? [...earlier, ...value] : value,
        });
        finders.set(target.join('.'), () => layer.origin(path));
      }
    }
    merged = withValues(merged, changes);
  }

  const values = sections.map(({ section, schema, secretsIn }) => {
    // Compiling a parser takes longer than this one use of it.
    const parsed = schema.safeParse(merged[section] ?? {}, { jitless: true });
    const [issue] = parsed.error?.issues ?? [];
    if (issue) throw describeIssue(section, issue, origins());
    const own = marked.flatMap(([owner, value]) => (owner === section ? [value] : []));
    secrets.push(...(secretsIn && parsed.data ? secretsIn(parsed.data, env, own) : own));
    return [section, parsed.data] as const;
  });
  return {
    sections,
    values: Object.fromEntries(values),
    secrets,
    get origins() {
      return origins();
    },
  };
}

/** As `configure`, but whatever the layers say of other sections is passed over. */
export function configureOnly(
  sections: readonly Settings[],
  layers: readonly Layer[],
  env?: Readonly<Record<string, string | undefined>>,
): Configuration {
  const only = (values: Table) => Object.fromEntries(sections.map(({ section }) => [section, values[section]]));
  return configure(
    sections,
    layers.map((layer) => ({ ...layer, values: only(layer.values) })),
    env,
  );
}
