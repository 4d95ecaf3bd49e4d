/** A simple command of a shell line. Its words keep their quotes, and its redirections are left out. */
export interface Part {
  readonly words: readonly string[];
  /** The `cd` and `export` commands that it runs after. */
  readonly setting: readonly string[];
  /** It reads what another part or a file gives it. */
  readonly hasInput: boolean;
}

const MAX_COMMAND_LENGTH = 100_000;
const WORD = /(?:[^\s'"\\;&|()<>`$]|\\[\s\S]|'[^']*'|"(?:[^"\\]|\\[\s\S])*"|\$\([^()]*\)|`[^`]*`|\$)+/.source;
const TOKEN = String.raw`(?:[ \t]|\\\n)*(?:#.*|(\d*(?:<<<|<<-?|>>|[<>]&?)|&>>?)[ \t]*(${WORD})|(&&|\|\||\|&?|[;&()\n])|(${WORD})|$)`;

export const ASSIGNMENT = /^[A-Za-z_]\w*=/;
export const unquoted = (word: string): string => word.replace(/['"\\]/g, '');

/** Splits a line up to the first thing that it cannot follow. */
export function partsOf(line: string): Part[] {
  const parts: Part[] = [];
  const token = RegExp(TOKEN, 'y');
  const text = line.length > MAX_COMMAND_LENGTH ? '' : `${line}\n`;
  const outer: (readonly string[])[] = [];
  let setting: readonly string[] = [];
  let words: string[] = [];
  let hasInput = false;
  let documentEnds: string[] = [];

  while (token.lastIndex < text.length) {
    const [match, redirection, target = '', operator, word] = token.exec(text) ?? [];
    if (!match) break;
    if (word) words.push(word);
    if (redirection?.includes('<')) hasInput = true;
    if (/^<<-?$/.test(redirection ?? '')) documentEnds.push(unquoted(target));
    if (!operator) continue;

    const [first = ''] = words;
    if (/^(if|for|while|until|case|function|pushd|\{)$/.test(first) || (operator === '(' && first)) break;
    if (/^(cd|export)$/.test(first)) setting = [...setting, words.join(' ')];
    else if (first) parts.push({ words, setting, hasInput });
    if (operator === '(') outer.push(setting);
    if (operator === ')') setting = outer.pop() ?? [];
    [words, hasInput] = [[], /^\|&?$/.test(operator)];
    if (operator !== '\n') continue;
    for (const end of documentEnds) {
      const lines = text.slice(token.lastIndex).split('\n');
      const count = lines.findIndex((each) => each.trim() === end) + 1 || lines.length;
      token.lastIndex += lines.slice(0, count).join('\n').length + 1;
    }
    documentEnds = [];
  }
  return parts;
}
