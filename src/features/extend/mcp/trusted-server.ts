import { settingsFiles } from 'heddle/pack';
import { scriptsOfProgram } from '../../../lib/named-scripts.ts';
import { withServer } from './client/pool.ts';
import { launchOf } from './launch.ts';

/** A server runs outside the sandbox, so it is not used once a script of its own in the workspace has changed. */
export const withTrustedServer: typeof withServer = async (server, ctx, work) => {
  const { way } = launchOf(server, ctx);
  if ('argv' in way) await (await ctx.require(settingsFiles)).checkScripts(scriptsOfProgram(way.argv, way.cwd));
  return withServer(server, ctx, work);
};
