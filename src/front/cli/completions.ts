import type { Option } from 'commander';
import type { Command } from '../../kernel/index.ts';
import { oneLine } from '../../lib/clip.ts';
import { inert } from '../../lib/terminal.ts';
import { parserFor } from './flags.ts';

/** What can follow some words. Commands' and flags' names hold nothing that a shell would read. */
interface Level {
  readonly words: string;
  readonly next: readonly (readonly [word: string, description: string])[];
  readonly flags: readonly Option[];
}

const PLAIN = /^[\w:./-]+$/;

const brief = (description: string) => inert(oneLine(description.replace(/[.;] .*|\.$/s, ''), 70));
const quoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;
const fishQuoted = (text: string) => `'${text.replace(/['\\]/g, '\\$&')}'`;

/** The values that a flag's own name for them lists, as in <solve|plan>. */
function valuesOf({ flags }: Option): string[] {
  const values = /<(.*\|.*)>/.exec(flags)?.[1]?.split('|') ?? [];
  return values.map((value) => value.replace(/(?<=:)[A-Z]+$/, '')).filter((value) => PLAIN.test(value));
}

function levelsOf(top: Command, commands: readonly Command[]): Level[] {
  const beginnings = commands.flatMap(({ name }) =>
    name.split(' ').map((_, at, all) => all.slice(0, at + 1).join(' ')),
  );
  return [...new Set(['', ...beginnings])].map((words) => {
    const own = words ? commands.find(({ name }) => name === words) : top;
    const start = words && `${words} `;
    const below = Map.groupBy(
      commands.filter(({ name }) => name.startsWith(start)),
      ({ name }) => name.slice(start.length).replace(/ .*/, ''),
    );
    const next = Array.from(below, ([word, members]) => {
      const exact = members.find(({ name }) => name === start + word);
      return [word, brief(exact?.description ?? members.map(({ name }) => name.split(' ').at(-1)).join(', '))] as const;
    });
    const flags = own
      ? parserFor(own, '').parser.options.filter(({ hidden, long = '' }) => !hidden && PLAIN.test(long))
      : [];
    return { words, next, flags };
  });
}

const known = (levels: readonly Level[]) => levels.slice(1).map(({ words }) => `' ${words}'`);
const keyOf = (words: string) => `'${words && ` ${words}`}'`;

/** Cases that set `offers`, by the command so far and the word before. Bash and zsh read them alike. */
function casesOf(levels: readonly Level[], offer: (word: string, description: string) => string): string {
  const list = (pairs: Level['next']) => `offers=(${pairs.map((pair) => offer(...pair)).join(' ')})`;
  const cases = levels.flatMap(({ words, next, flags }) => [
    ...flags
      .filter(({ required }) => required)
      .map((flag) => `${keyOf(words)}:${flag.long}:*) ${list(valuesOf(flag).map((value) => [value, '']))};;`),
    `${keyOf(words)}:*:-*) ${list([...flags.map(({ long = '', description }) => [long, brief(description)] as const), ['--help', 'Show help']])};;`,
    `${keyOf(words)}:*) ${list(next)};;`,
  ]);
  return cases.join('\n    ');
}

const bash = (levels: readonly Level[]) => `_heddle() {
  local command= word offers=() current=\${COMP_WORDS[COMP_CWORD]}
  for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    case "$command $word" in ${known(levels).join('|')}) command="$command $word";; *) break;; esac
  done
  case "$command:\${COMP_WORDS[COMP_CWORD-1]}:$current" in
    ${casesOf(levels, (word) => word)}
  esac
  COMPREPLY=()
  for word in "\${offers[@]}"; do [[ $word == "$current"* ]] && COMPREPLY+=("$word"); done
  return 0
}
complete -o default -F _heddle heddle`;

const zsh = (levels: readonly Level[]) => `#compdef heddle
_heddle() {
  local command= word
  local -a offers
  for word in "\${(@)words[2,CURRENT-1]}"; do
    case "$command $word" in ${known(levels).join('|')}) command="$command $word";; *) break;; esac
  done
  case "$command:$words[CURRENT-1]:$words[CURRENT]" in
    ${casesOf(levels, (word, description) => quoted(word.replaceAll(':', '\\:') + (description && `:${description}`)))}
  esac
  _describe heddle offers || _files
}
if [[ $funcstack[1] == _heddle ]]; then _heddle "$@"; else compdef _heddle heddle; fi`;

function fish(levels: readonly Level[]): string {
  const lines = levels.flatMap(({ words, next, flags }) => {
    const start = `complete -c heddle -n "__heddle_at ${keyOf(words)}"`;
    const values = (flag: Option) =>
      valuesOf(flag).length > 0 ? ` -x -a '${valuesOf(flag).join(' ')}'` : flag.required ? ' -r' : '';
    return [
      ...next.map(([word, description]) => `${start} -f -a ${word} -d ${fishQuoted(description)}`),
      ...flags.map(
        (flag) => `${start} -l ${flag.long?.slice(2)}${values(flag)} -d ${fishQuoted(brief(flag.description))}`,
      ),
    ];
  });
  return `function __heddle_at
  set -l command ''
  for word in (commandline -opc)[2..]
    contains -- "$command $word" ${known(levels).join(' ')}; or break
    set command "$command $word"
  end
  test "$command" = "$argv[1]"
end
${lines.join('\n')}`;
}

/** A script that completes these commands. `top` has the flags that go with none. */
export const completionsFor = (shell: 'bash' | 'zsh' | 'fish', top: Command, commands: readonly Command[]): string =>
  ({ bash, zsh, fish })[shell](levelsOf(top, commands));
