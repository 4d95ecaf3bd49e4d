// The temporary folder that holds a run's hooks and reports. It is made and read by shell scripts, since only the
// commands' side may be able to see it.
import { randomBytes } from 'node:crypto';
import { type SpawnOptions, shellArgv } from 'heddle/pack';
import { PRELOAD, SHARED } from './hooks/node.ts';
import { ARM, GATHER_JUNIT, INTERPRETER, PRELUDE } from './hooks/shims.ts';
import { quote } from './hooks/source.ts';
import { RUNNERS } from './table.ts';

export const MAX_REPORT_BYTES = 32_000_000;
/** The script travels in one variable, which Linux limits to 128 KB. A longer list of files runs everything. */
const MAX_ONLY_BYTES = 50_000;
const INTERPRETERS = ['node', 'python', 'python3', 'pytest', 'uv'];

const write = (path: string, text: string) => `printf %s ${quote(text)} >"$folder"/${path}`;

/** A program that is not installed gets no shim, so that a script which looks for it still finds nothing. */
function writeShim(program: string, hook: string, { always = false } = {}): string {
  const start = `#!/bin/sh\n${always ? '' : `set -- ${program} "$@"\n`}`;
  const text = `${start}. "\${0%/bin/*}/prelude.sh"\n. "$folder/${hook}"\n`;
  return `${always ? '' : `! command -v ${program} >/dev/null || `}${write(`bin/${always ? 'heddle-' : ''}${program}`, text)}`;
}

function hookFiles(): string[] {
  const files: Record<string, string> = {
    'arm.sh': ARM,
    'prelude.sh': PRELUDE,
    'interpreter.sh': INTERPRETER,
    'preload.cjs': PRELOAD,
    'shared.cjs': SHARED,
  };
  const shims = INTERPRETERS.map((program) => writeShim(program, 'interpreter.sh'));
  const inNode = [];
  for (const { name, node, shim, files: others } of RUNNERS) {
    const file = `${name.replace(':', '-')}.${node ? 'cjs' : 'sh'}`;
    const hook = (node ?? shim)?.hook;
    Object.assign(files, others, hook && { [file]: hook });
    if (node) inNode.push({ name, file, path: node.path?.source, imports: node.imports?.source });
    if (shim) shims.push(writeShim(shim.program, file));
    if (shim?.wrapper) shims.push(writeShim(shim.wrapper, file, { always: true }));
  }
  files['node.json'] = JSON.stringify(inNode);
  return [...Object.entries(files).map(([path, text]) => write(path, text)), ...shims];
}

const WRITE_HOOKS = hookFiles().join('\n');
const WRAPPERS = RUNNERS.flatMap(({ shim }) => shim?.wrapper ?? []).join('|');
const COMMAND_START = String.raw`(?<=(?:^|[;&|(\n])\s*(?:(?:export|env|then|do|else) )?(?:\w+=\S* +)*)`;

/** The environment cannot reach a program that is named by its path, nor outlast an assignment just before it. */
const withHooks = (command: string) =>
  command
    .replace(RegExp(`${COMMAND_START}PYTHONPATH=`, 'g'), (start) => `${start}\${HEDDLE_TESTS:+$HEDDLE_TESTS/python:}`)
    .replace(
      RegExp(String.raw`${COMMAND_START}[\w./-]*/(${WRAPPERS})(?= )`, 'g'),
      (path, name) => `\${HEDDLE_TESTS:+"$HEDDLE_TESTS"/bin/heddle-${name}} ${path}`,
    );

type Launch = Pick<SpawnOptions, 'argv' | 'env'>;

/**
 * Scripts go in a variable, since the sandbox prepares the caches of every toolchain that the arguments name. If that
 * is lost on the way, the shell must fail: an empty script would pass every check.
 */
const launch = (script: string, argv: readonly string[] = []): Launch => ({
  argv: ['sh', '-c', `script=\${HEDDLE_LAUNCH:?}; unset HEDDLE_LAUNCH; eval "$script"`, 'sh', ...argv],
  env: { HEDDLE_LAUNCH: script },
});

export class HookFolder {
  readonly #name = `heddle-tests-${randomBytes(8).toString('hex')}`;
  readonly #find = `cd -P "\${TMPDIR:-/tmp}" 2>/dev/null && folder=$PWD/${this.#name}`;

  /** Makes the folder and runs the command. If there can be no folder, the command runs plainly. */
  run(command: string, only: readonly string[]): Launch {
    const wanted = only.map((path) => `"$root"/${quote(path)}`).join(' ');
    const canNarrow = wanted && Buffer.byteLength(wanted) < MAX_ONLY_BYTES && !wanted.includes('\n');
    const script = `here=$PWD previous=$OLDPWD
      cd -P . && root=$PWD
      if ${this.#find} && mkdir -m 700 "$folder" "$folder/bin" "$folder/python" "$folder/reports" 2>/dev/null; then
        printf '%s\\n' "$root" >"$folder/root"
        ${canNarrow ? `printf '%s\\n' ${wanted}` : ':'} >"$folder/only"
        ${WRITE_HOOKS}
        chmod +x "$folder"/bin/*
        export HEDDLE_TESTS="$folder" PATH="$folder/bin:$PATH"
        ${ARM}
      fi
      cd "$here" || exit
      OLDPWD=$previous
      export PYTHONDONTWRITEBYTECODE=1
      exec "$@"`;
    return launch(script, shellArgv(withHooks(command)));
  }

  /** Prints the reports, and removes the folder. */
  collect(): Launch {
    return launch(`root=$(pwd -P)
      ${this.#find} || exit
      printf '%s\\n' "$root"
      ${GATHER_JUNIT}
      set --
      for report in "$folder"/reports/*; do [ -f "$report" ] && set -- "$@" "$report"; done
      [ $# = 0 ] || head -c ${MAX_REPORT_BYTES} /dev/null "$@"
      exec rm -rf "$folder"`);
  }

  /** Splits what `collect` printed, with the reports in the order in which their runners started. */
  read(printed: string): { root: string; reports: { runner: string; text: string }[] } {
    const [start = '', ...parts] = printed.split(RegExp(`\n==> .*/${this.#name}/reports/(.*) <==\n`));
    const reports = [];
    for (let i = 0; i < parts.length; i += 2) {
      const [order, , runner = ''] = (parts[i] ?? '').split('.');
      reports.push({ order: Number(order), runner, text: parts[i + 1] ?? '' });
    }
    return { root: start.split('\n')[0] ?? '', reports: reports.sort((a, b) => a.order - b.order) };
  }
}
