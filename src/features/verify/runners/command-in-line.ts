import { ASSIGNMENT, partsOf, unquoted } from './shell-parts.ts';

/** How a runner is started. Patterns see words without quotes, and a program without its folder. */
interface Invocation {
  readonly start: RegExp;
  /** Options that select tests by a value. */
  readonly selectors?: RegExp;
  /** Other options whose value is the next word. */
  readonly valued?: RegExp;
  /** Its other words are goals, and not tests. One of them must be a test, and all must be harmless. */
  readonly goals?: { readonly test: RegExp; readonly harmless: RegExp };
  /** What stands for all tests. */
  readonly all?: string;
}

const PYTHON = String.raw`(python[\d.]*( -[BuOI]+| -[WX] ?\S+)*( -m coverage run)?|coverage run) -m`;
const JS_SELECTORS =
  /^(-t|-g|-f|-m|--(grep|fgrep|match|filter|testNamePattern|testPathPatterns?|test-(name|skip)-pattern|shard|project))$/;
const JS_VALUED =
  /^(-[cru]|-R|--(config|require|import|loader|reporters?|timeout|ui|env|environment|root|rootDir|dir|file|extension|pool|maxWorkers|conditions|test-(reporter|reporter-destination|concurrency|timeout)))$/;
const js = (start: RegExp): Invocation => ({ start, selectors: JS_SELECTORS, valued: JS_VALUED });

const INVOCATIONS: readonly Invocation[] = [
  {
    start: RegExp(`^(${PYTHON} pytest|pytest|py\\.test) `),
    selectors: /^(-k|-m|--(deselect|ignore|ignore-glob))$/,
    valued: /^(-[cnoprW]|--(tb|maxfail|rootdir|cov|cov-report|timeout|durations|import-mode|ds|color|capture|dist))$/,
  },
  {
    start: RegExp(`^${PYTHON} unittest discover `),
    selectors: /^(-k|-p|--pattern)$/,
    valued: /^(-[st]|--\S+-directory)$/,
  },
  { start: RegExp(`^${PYTHON} unittest `), selectors: /^-k$/ },
  {
    start: /^python[\d.]* (\S*\/)?manage\.py test /,
    selectors: /^(-k|--(exclude-)?tag)$/,
    valued: /^(-v|--settings)$/,
  },
  js(/^(?=(node|tsx) (-\S+ ([^-\s]\S* )??)*--test )(node|tsx) /),
  js(/^(vitest( run)?|jest|_?mocha|ava|tap) (?!(list|bench|init|watch|dev) )/),
  js(/^(npm|pnpm|yarn)( -s| --silent)? (t|test|run(-script)? test(:(?!watch|update)\S+)?) /),
  js(/^bun run test /),
  { start: /^(tape|bats) /, goals: { test: /./, harmless: /./ }, selectors: /^(-f|--filter)$/, valued: /^-r$/ },
  {
    start: /^go test /,
    selectors: /^--?(run|skip)$/,
    valued:
      /^--?(count|timeout|tags|p|parallel|cpu|C|coverprofile|coverpkg|covermode|ldflags|gcflags|mod|shuffle|vet)$/,
    all: './...',
  },
  {
    start: /^cargo( \+\S+)? (test|t) /,
    selectors: /^(-p|--(package|test|bin|example|exclude|skip))$/,
    valued: /^(-[Fj]|--(features|manifest-path|target|target-dir|profile|jobs|test-threads|color))$/,
  },
  {
    start: /^mvnw? /,
    selectors: /^(-Dtest|-Dit\.test|-Dgroups|-pl|--projects)$/,
    valued: /^-[fPsT]$/,
    goals: { test: /^(test|verify)$/, harmless: /^(clean|compile|test-compile|test|verify)$/ },
  },
  {
    start: /^gradlew? /,
    selectors: /^--tests$/,
    valued: /^(-p|--project-dir|--console)$/,
    goals: { test: /(^|:)(test|check|\w+Test)$/, harmless: /(^|:)(clean|test|check|\w+Test)$/ },
  },
  { start: /^make /, valued: /^-[Cfj]$/, goals: { test: /^(tests?|check)$/, harmless: /^(tests?|check|\w+=.*)$/ } },
];

/** What starts another program for it. */
const LAUNCHER =
  /^(npx( -y| --yes| --no-install)?|(npm|pnpm|yarn) exec( --)?|(pnpm|yarn)(?= (vitest|jest|mocha|ava|tape?) )|bunx|c8|nyc|env|cross-env|(uv|poetry|pdm|pipenv|hatch) run( --(with|extra|group|python|project|directory) \S+| --?[\w=-]+)*) /;
/** Heddle has its own clock. */
const TIMER = /^(time|timeout( -[sk] \S+| -\S+)* [\d.]+[smh]?) /;
const NOT_A_RUN =
  /^(-h|--(help|version|collect-only|co|fixtures|listTests|showConfig|init|clearCache|no-run|list|dry-run|watch|watchAll|pdb)|-(list|fuzz|DskipTests)(=.*)?)$/;
const SELECTS_ALONE =
  /^--(lf|last-failed|lib|bins|doc|tests|exact|ignored|test-only|onlyChanged|changed|invert|runTestsByPath)$/;

/** How many words at the start match. */
function lengthOf(pattern: RegExp, words: readonly string[]): number {
  const [program = '', ...rest] = words.map((word) => unquoted(word).replace(/\s/g, '_'));
  const [match = ''] = pattern.exec(`${[program.replace(/.*\//, ''), ...rest].join(' ')} `) ?? [];
  return match.split(' ').length - 1;
}

/** The arguments less those that select tests, or nothing if they ask for something other than tests. */
function withoutSelection(args: readonly string[], { selectors, valued, goals, all }: Invocation) {
  const kept: string[] = [];
  let hasTestGoal = false;
  for (let i = 0; i < args.length; i++) {
    const word = args[i] ?? '';
    const text = unquoted(word);
    const [option = ''] = text.split('=');
    if (NOT_A_RUN.test(text)) return undefined;
    if (selectors?.test(option)) i += option === text ? 1 : 0;
    else if (valued?.test(text) && args[i + 1] && !args[i + 1]?.startsWith('-')) kept.push(word, args[++i] ?? '');
    else if (text.startsWith('-')) kept.push(...(SELECTS_ALONE.test(text) ? [] : [word]));
    else if (goals) {
      if (!goals.harmless.test(text)) return undefined;
      hasTestGoal ||= goals.test.test(text);
      kept.push(word);
    } else if (/^--[\w-]+$/.test(args[i - 1] ?? '') && kept.at(-1) === args[i - 1] && /^\d+$/.test(text))
      kept.push(word);
  }
  if (goals && !hasTestGoal) return undefined;
  if (kept.at(-1) === '--') kept.pop();
  return all ? [...kept, all] : kept;
}

/** The first part of a shell line that starts a test runner, alone, and `whole`: the same for all of its tests. */
export function testCommandIn(shellCommand: string): { command: string; whole: string } | undefined {
  for (const { words, setting, hasInput } of partsOf(shellCommand)) {
    const lead: string[] = [];
    const rest = [...words];
    for (let count = 1; count > 0; lead.push(...rest.splice(0, count))) {
      rest.splice(0, lengthOf(TIMER, rest));
      count = ASSIGNMENT.test(rest[0] ?? '') ? 1 : lengthOf(LAUNCHER, rest);
    }
    const invocation = INVOCATIONS.find(({ start }) => lengthOf(start, rest) > 0);
    if (!invocation || hasInput) continue;
    // A substitution runs something else, and a variable in an argument was set by another part.
    const expanded = (each: string) => each.replace(/"(?:[^"\\]|\\.)*"|'[^']*'/g, (it) => (it[0] === '"' ? it : ''));
    if ([...setting, ...lead].some((each) => /`|\$\((?!pwd\))/.test(expanded(each)))) continue;
    if (rest.some((each) => /`|\$[\w({]/.test(expanded(each)))) continue;
    const start = rest.slice(0, lengthOf(invocation.start, rest));
    const kept = withoutSelection(rest.slice(start.length), invocation);
    const line = (last: readonly string[]) => [...setting, [...lead, ...last].join(' ')].join(' && ');
    if (kept) return { command: line(rest), whole: line([...start, ...kept]) };
  }
  return undefined;
}
