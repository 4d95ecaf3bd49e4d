import type { Context } from 'heddle/pack';
import { foundAgents, foundCommands, foundSkills } from '../skills/found.ts';
import { isNo } from '../skills/front-matter.ts';
import { type Found, isUsable, slashNameOf } from '../skills/skill.ts';

/** Every file that is meant for a person to call. Of two with one name, the workspace's wins, and then the earlier kind. */
export async function callableFiles(ctx: Context): Promise<Found[]> {
  const kinds = await Promise.all([foundSkills, foundCommands, foundAgents].map((found) => ctx.require(found)));
  const all = kinds
    .flat()
    .filter(({ fields }) => !isNo(fields.get('user-invocable') || 'yes'))
    .sort((a, b) => Number(a.scope === 'user') - Number(b.scope === 'user'));
  return all.map((found) => {
    const winner = all.find((other) => isUsable(other) && slashNameOf(other) === slashNameOf(found));
    if (!winner || winner === found || !isUsable(found)) return found;
    return { ...found, status: 'shadowed', problems: [`${winner.file} has the same name, and comes first.`] };
  });
}
