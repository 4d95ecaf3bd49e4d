// Runs before each test file. The library takes its environment from the process, so a worker keeps only what the
// tests need of this machine's: no key, endpoint or setting of the user's, and not their home folder.
import { mkdirSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const KEPT = /^(PATH|TMPDIR|LANG|CI|NO_COLOR|FORCE_TTY|PROPERTY_SCALE|POSTGRES_BIN|NODE_COMPILE_CACHE|VITEST.*)$/;

for (const name of Object.keys(process.env)) if (!KEPT.test(name)) delete process.env[name];
process.env.HOME = join(tmpdir(), `heddle-test-user-${process.getuid()}`);
mkdirSync(process.env.HOME, { recursive: true, mode: 0o700 });
