import { launcher } from './build.js';
import { hasProgram, requires, start } from './world.js';

/** Heddle's command line as a user who is not root. Under root that is a user namespace, in which root's files are the user's. */
export function cliAsUser(context, w, args, { cwd = w.workspace } = {}) {
  if (process.getuid() !== 0) return w.cli(args, { cwd });
  requires(context, hasProgram('unshare'), 'apt-get install util-linux');
  const heddle = [process.execPath, launcher(), ...args];
  return start('unshare', ['--map-user=1000', '--map-group=1000', ...heddle], { cwd, env: w.env }).done;
}
