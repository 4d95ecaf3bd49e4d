import manifest from '../package.json' with { type: 'json' };
import { boot, createRegistry } from './boot.ts';
import { runCli } from './front/cli/main.ts';
import type { Pack } from './kernel/index.ts';

/** Runs the command line, and gives its exit code. */
export function main(argv: readonly string[], packs: readonly Pack[] = []): Promise<number> {
  const registry = createRegistry(packs);
  return runCli(argv, {
    version: manifest.version,
    commands: registry.commands(),
    open: (options) => boot(registry, options),
  });
}
