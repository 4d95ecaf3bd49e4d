import manifest from '../package.json' with { type: 'json' };
import { placeFlags } from './front/cli/flags.ts';
import { runCli } from './front/cli/main.ts';
import { announce, Screen } from './front/cli/screen.ts';
import { divertStdout, type Process, writeStdout } from './front/stdio.ts';
import { assemble, boot } from './host.ts';
import type { Pack } from './kernel/index.ts';

/** How long what a pack has left running, such as a timer, may hold the process after its command has ended. */
const LINGER_MS = 1000;

/** Runs the command line, and gives its exit code. */
export async function main(
  argv: readonly string[],
  packs: readonly Pack[] = [],
  process: Process = globalThis.process,
): Promise<number> {
  const screen = new Screen({ process });
  const environment = { cwd: process.cwd(), env: process.env };
  const [first = '', second] = argv;
  // Whatever a pack does when it is imported, it can be removed.
  const load = !(first === 'packs' && second === 'remove') && !/^(--version|-v|-V)$/.test(first);
  // What a pack prints as it is imported is no part of an answer, or of a protocol.
  const diverted = divertStdout(process);
  const assembly = await assemble({ ...environment, ...placeFlags(argv), packs }, { load }).finally(
    diverted[Symbol.dispose],
  );
  const { registry, added, fault } = assembly;
  // These say it themselves.
  if (first !== 'packs' && first !== 'doctor' && added.warnings.length > 0) announce(added.warnings, screen);

  const code = await runCli(argv, screen, {
    version: manifest.version,
    commands: registry.commands(),
    fault,
    open: (options) => boot(assembly, { ...environment, ...options, cwd: options.cwd ?? environment.cwd }),
  });
  if (added.states.length > 0 || first === 'packs')
    setTimeout(() => writeStdout(process, '', () => process.exit(code)), LINGER_MS).unref();
  return code;
}
