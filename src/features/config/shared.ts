import { basename } from 'node:path';
import { type Context, environmentLayer, frontEndOf, HeddleError, type Layer, SharedFile, valueAt } from 'heddle/pack';
import { messageOf } from '../../lib/errors.ts';
import type { SettingsFile } from './files.ts';
import { readText } from './toml.ts';

/** A file that other programs read too, as a layer of settings, unless `others` or the environment turn it off. */
export async function readShared(path: string, others: readonly Layer[], ctx: Context): Promise<SettingsFile[]> {
  const name = basename(path);
  const file = await ctx.require(SharedFile, name);
  const said = [...others, environmentLayer(ctx.sections(), ctx.env)].map(({ values }) =>
    valueAt(values, file.switch.path),
  );
  if ((said.findLast((value) => value !== undefined) ?? !frontEndOf(ctx).sharedFilesAreClients) === false) return [];

  const alternative = `To leave ${name} unread, set ${file.switch.variable}=0 or run "heddle config set ${file.switch.path.join('.')} false".`;
  try {
    const text = await readText(path);
    return [{ path, text, values: file.parse(text), origin: () => name, alternative }];
  } catch (error) {
    throw new HeddleError('invalid_config', `Cannot read ${name}: ${messageOf(error)}. ${alternative}`);
  }
}
