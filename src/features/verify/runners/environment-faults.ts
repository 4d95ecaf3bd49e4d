import type { SuiteRun } from './suite-run.ts';

interface Fault {
  readonly cause: string;
  readonly remedy: string;
  /** If not, the work may be what is missing. */
  readonly certain: boolean;
}

const offline = (tool: string, command: string): Fault => ({
  cause: `${tool} needs a dependency that is not on this machine, and the tests have no network.`,
  remedy: `Run "${command}" once where there is a network, or use --sandbox-network.`,
  certain: true,
});
const missing = (cause: string, remedy: string): Fault => ({ cause, remedy, certain: false });

const NO_ROUTE = /ENOTFOUND|EAI_AGAIN|ENETUNREACH|ECONNREFUSED|ENOTCACHED/.source;
const JS_TOOL =
  /^(jest|vitest|_?mocha|ava|tape?|c8|nyc|tsc|tsx|ts-node|eslint|biome|xo|standard|cross-env|react-scripts)$/;
const INSTALL_JS = 'Install the project\'s dependencies, as with "npm install".';
const INSTALL_PYTHON = 'Install the project\'s dependencies, as with "uv sync" or "pip install -e .".';

function missingProgram(path: string): Fault {
  const name = path.replace(/.*\//, '');
  if (JS_TOOL.test(name)) return missing(`${name} is not installed.`, INSTALL_JS);
  if (name === 'pytest') return missing('pytest is not installed.', 'Run "python3 -m pip install pytest".');
  if (path.includes('/'))
    return missing(`${path} was not found.`, 'Set the project up as its README says, so that it exists.');
  return missing(`${name} is not installed.`, `Install ${name}. If it is installed, add its folder to sandbox.read.`);
}

/** The first row that matches decides. A function gets what the pattern's group matched. */
const FAULTS: readonly (readonly [RegExp, Fault | ((name: string) => Fault)])[] = [
  [RegExp(`npm (?:error|ERR!) (?:code|errno) (?:${NO_ROUTE})`), offline('npm', 'npm install')],
  [
    RegExp(
      `ERR_PNPM_(?:META_FETCH_FAIL|NO_OFFLINE_)|resolve pnpm@[\\s\\S]{0,600}dns error|WARN.{0,9}GET http.{0,300}(?:${NO_ROUTE})`,
    ),
    offline('pnpm', 'pnpm install'),
  ],
  [RegExp(`(?:error Error:|YN0001:).{0,200}(?:${NO_ROUTE})`), offline('Yarn', 'yarn install')],
  [/Error when performing the request to http[\s\S]{0,600}corepack/, offline('Corepack', 'corepack install')],
  [
    /Network connectivity is disabled|the network was disabled|Failed to (?:fetch|download)[\s\S]{0,600}(?:dns error|tcp connect error)/,
    offline('uv', 'uv sync'),
  ],
  [/No matching distribution found|NewConnectionError.{0,300}\/simple\//, offline('pip', 'pip install -e .')],
  [
    /(?:\.(?:zip|mod|info)"|\/@v\/list"|go: download go).{0,200}(?:dial (?:tcp|udp)|no such host|toolchain not available)|module lookup disabled by GOPROXY=off/,
    offline('Go', 'go mod download'),
  ],
  [
    /using offline mode|offline mode \(|--offline was specified|in the offline mode|failed to (?:download|get `)[\s\S]{0,1000}(?:resolve host|Could(?: not|n't) connect)/,
    offline('Cargo', 'cargo fetch'),
  ],
  [
    /Could not transfer (?:artifact|metadata)|Cannot access \S+ \(.{0,300}\) in offline mode|failed to transfer from/,
    offline('Maven', 'mvn test'),
  ],
  [
    /available for offline mode|Could not (?:GET|HEAD) 'http|UnknownHostException: \S*gradle|Plugin \[id: .{0,300} was not found[\s\S]{0,600}could not resolve plugin artifact/,
    offline('Gradle', 'gradle test'),
  ],
  [
    /^\S*python[\d.]*: No module named (pytest|coverage|tox|nox)$/m,
    (name) => missing(`${name} is not installed.`, `Run "python3 -m pip install ${name}".`),
  ],
  [/(?:^|: )([\w./+-]{1,200}): (?:command )?not found$/m, missingProgram],
  [
    /^(?:\S*sh: (?:line )?\d+|make(?:\[\d+\])?|\S*env): ['‘]?([\w./+-]{1,200})['’]?: No such file or directory/m,
    missingProgram,
  ],
  [/Failed to spawn: `([\w.-]{1,200})`/, missingProgram],
  [/linker `([\w.-]{1,200})` not found/, missingProgram],
  [/JAVA_HOME (?:is not set|environment variable is not defined)/, missingProgram('java')],
  [
    /rustup could not choose a version|toolchain '\S+' is not installed/,
    missing('No Rust toolchain is installed for this project.', 'Run "rustup toolchain install".'),
  ],
  [
    /Cannot find (?:module|package) '(?!node:)([@\w][\w@./-]{0,200})'/,
    (name) => missing(`The package ${name} is not installed.`, INSTALL_JS),
  ],
  [
    /ModuleNotFoundError: No module named '(\w{1,200})'/,
    (name) => missing(`The Python module ${name} is not installed.`, INSTALL_PYTHON),
  ],
  [
    /pytest: error: unrecognized arguments: (\S{1,200})/,
    (option) => missing(`The pytest plugin for ${option} is not installed.`, INSTALL_PYTHON),
  ],
  [
    /missing go\.sum entry|no required module provides package/,
    missing('A Go module is not among those that go.mod and go.sum list.', 'Run "go mod tidy".'),
  ],
];

/** Whether a run in which no test passed shows that the environment is at fault. */
export function environmentFault(run: SuiteRun): Fault | undefined {
  if (run.exitCode === 0 || run.tests.some(({ status }) => status === 'passed')) return undefined;
  // Where tests ran and failed, the output is theirs, and may quote any of these errors.
  const isQuoted = run.tests.some(({ status }) => status === 'failed');
  const text = [run.output, ...run.broken.slice(0, 20).map(({ message }) => message)].join('\n');
  for (const [pattern, row] of FAULTS) {
    const match = pattern.exec(text);
    if (!match) continue;
    const fault = typeof row === 'function' ? row(match[1] ?? '') : row;
    return { ...fault, certain: fault.certain && !isQuoted };
  }
  return undefined;
}
