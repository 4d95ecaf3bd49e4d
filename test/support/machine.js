import { execFileSync } from 'node:child_process';
import { chmodSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { launcher } from './build.js';
import { put, start, world } from './world.js';

/** In a user namespace root is an ordinary user, who owns what root owns and has none of its powers. */
const AS_USER = process.getuid() === 0 ? ['unshare', '--user', '--map-user=1000', '--map-group=1000'] : [];

export function putProgram(path, text) {
  put(path, text);
  chmodSync(path, 0o755);
}

/** A home folder and a workspace of a user who is not root, with ways to run a command on the host and in the sandbox. */
export async function machine({ home = {}, files, env, script } = {}) {
  const w = await world({ files, script });
  for (const [path, content] of Object.entries(home)) put(join(w.user, path), content);
  const PATH = [join(w.user, '.local/bin'), join(w.folder, 'bin'), dirname(process.execPath), w.env.PATH].join(':');
  const options = { cwd: w.workspace, env: { ...w.env, PATH, ...env } };
  const asUser = (...argv) => {
    const [program, ...args] = [...AS_USER, ...argv];
    return start(program, args, options).done;
  };
  const heddle = (...args) => asUser(process.execPath, launcher(), ...args);
  return {
    ...w,
    env: options.env,
    heddle,
    async host(command) {
      const { code, stdout, stderr } = await asUser('bash', '-ec', command);
      expect(code, stdout + stderr).toBe(0);
      return stdout;
    },
    /** What the model is shown, and any warnings. */
    async inside(command) {
      const { stdout, stderr } = await heddle('call', 'shell', '--command', command, '--timeout-seconds', '900');
      return stdout + stderr;
    },
    /** Puts a bubblewrap on the PATH that refuses these options, as an older or a more restricted one does. */
    withoutOptions(...names) {
      const real = realpathSync(execFileSync('sh', ['-c', 'command -v bwrap'], { encoding: 'utf8' }).trim());
      const refuse = `case "$word" in ${names.join('|')}) echo "bwrap: Unknown option $word" >&2; exit 1;; esac`;
      putProgram(join(w.folder, 'bin/bwrap'), `#!/bin/sh\nfor word; do ${refuse}; done\nexec ${real} "$@"`);
    },
  };
}
