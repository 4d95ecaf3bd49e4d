import { basename, resolve } from 'node:path';

// Which files a command runs as code, by its words alone. A file that it only reads or writes, such as a log, is not one.

const INTERPRETER =
  /^(\.|source|(ba|z|da|fi)?sh|node|tsx|ts-node|bun|deno|python[\d.]*|uvx?|ruby|perl|php|lua|java|go|pwsh)$/;
const SCRIPT = /\.((ba|z)?sh|[cm]?[jt]s|py|rb|pl|php|lua|jar|go|ps1)$/i;
/** Words that come before the program. */
const PREFIX = /^(\w+=.*|env|exec|command|time|nohup|if|then|else|do|while|!|\{)$/s;
const TOKEN = /[;&|()`\n]|(?:"[^"]*"|'[^']*'|\\.|[^\s;&|()`])+/g;

/** Real or not, as absolute paths. */
export function scriptsOfProgram(argv: readonly string[], cwd: string): string[] {
  const words = argv.slice(
    Math.max(
      0,
      argv.findIndex((word) => !PREFIX.test(word)),
    ),
  );
  const [program = ''] = words;
  const scripts = program.includes('/') ? [resolve(cwd, program)] : [];
  const at = words.findIndex((word) => INTERPRETER.test(basename(word)) && (word !== '.' || word === program));
  let folder = cwd;
  for (let index = at + 1; at >= 0 && index < words.length; index++) {
    const [before = '', word = ''] = words.slice(index - 1);
    if (/^-\w*c$/.test(before) && /sh$/.test(words[at] ?? '')) return [...scripts, ...scriptsOfLine(word, folder)];
    if (before === '-m') {
      const module = word.replaceAll('.', '/');
      return [...scripts, ...[`${module}.py`, `${module}/__main__.py`].map((path) => resolve(folder, path))];
    }
    if (before === '--directory') folder = resolve(folder, word);
    else if (SCRIPT.test(word) || (index === at + 1 && !word.startsWith('-')))
      scripts.push(resolve(folder, word.replace(/^--[\w-]+=/, '')));
    // What follows the script is its own arguments.
    if (SCRIPT.test(word) && !word.startsWith('-') && !/^(-r|--(require|import|loader))$/.test(before)) break;
  }
  return scripts;
}

/** For a line of shell that starts in `root`, which is also what its variables for the project stand for. */
export function scriptsOfLine(line: string, root: string): string[] {
  const ROOT =
    /\$\{(?:CLAUDE_PROJECT_DIR|PWD)(?::?-[^}]*)?\}|\$(?:CLAUDE_PROJECT_DIR|PWD)\b|\$\(git rev-parse --show-toplevel\)/g;
  const commands: string[][] = [[]];
  for (const token of line.replace(ROOT, '\0').match(TOKEN) ?? []) {
    if (/^[;&|()`\n]$/.test(token)) commands.push([]);
    else commands.at(-1)?.push(token.replace(/"([^"]*)"|'([^']*)'|\\(.)/g, '$1$2$3').replaceAll('\0', root));
  }
  let cwd = root;
  return commands.flatMap((words) => {
    if (words[0] === 'cd') cwd = resolve(cwd, words[1] ?? '');
    return scriptsOfProgram(words, cwd);
  });
}
