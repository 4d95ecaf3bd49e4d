// Which start of a command a person is offered as a rule, and what may follow it under that rule.

/**
 * For each program, the starts that say what a command does. Any other, such as an interpreter, a shell, `sudo`, `env`,
 * `xargs` or `rm`, does whatever its arguments say, and so is offered only as it stands.
 */
const PREFIXES: readonly RegExp[] = [
  /^git (push|fetch|pull|ls-remote)(?= |$)/,
  /^(gh|glab) (pr|mr|issue|release|run|workflow|repo) [a-z]+(?= |$)/,
  /^(npm|pnpm|yarn) (run \w[\w:.-]*|install|i|ci|add|update|test|publish|view|audit|outdated)(?= |$)/,
  /^(pip3?|uv pip|poetry|uv|bundle) (install|add|sync|lock|update|download|publish)(?= |$)/,
  /^cargo (add|build|check|clippy|fetch|test|update|publish)(?= |$)/,
  /^go (get|build|test|vet|mod (download|tidy))(?= |$)/,
  /^(docker|podman) (build|pull|push|ps|logs|images|compose (up|down|build|ps|logs))(?= |$)/,
  /^kubectl (get|describe|logs)(?= |$)/,
  /^(make|just|mvn|gradle|\.\/gradlew|\.\/mvnw) [a-z][\w-]*(?= |$)/,
];

/** Git takes any clear abbreviation of an option, so only a list of the harmless ones will do. */
const GIT_OPTION =
  /^(-[uqv]|--(set-upstream|tags|follow-tags|quiet|verbose|dry-run|heads|ff-only|rebase|no-rebase|depth=\d+))$/;
const GIT_REF = /^\w[\w./-]*(:\w[\w./-]*)?$/;

/** Options and assignments by which these programs are told to run another, or to read settings that could. */
const RUNS_A_PROGRAM =
  /^--?[\w.-]*(exec|shell|command|script-|config|editor|browser|pager|tool|flags|compiler|eval|init|options|python|git|plugin|file$|file=)|^-[cCDefIZ]|^\w+=[^=]/;

/** Whether a rule for a prefix covers these further words. It must not become consent to run any program at all. */
export function mayFollow(prefix: readonly string[], rest: readonly string[]): boolean {
  if (prefix[0] !== 'git') return !rest.some((word) => RUNS_A_PROGRAM.test(word));
  const operands = rest.filter((word) => !GIT_OPTION.test(word));
  // Any other word could be a folder with hooks that a model wrote, or a stranger's server.
  const [remote = 'origin'] = operands;
  return remote === 'origin' && operands.every((word) => GIT_REF.test(word));
}

/** The prefix to offer for a simple command, if there is one whose rule would cover it. */
export function prefixOf(words: readonly string[]): string[] | undefined {
  const prefix = PREFIXES.map((pattern) => pattern.exec(words.join(' '))?.[0].split(' ')).find(Boolean);
  const fits = prefix?.every((word, index) => word === words[index]) && mayFollow(prefix, words.slice(prefix.length));
  return fits ? prefix : undefined;
}
