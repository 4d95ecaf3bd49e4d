const TOKEN =
  /[ \t]+|(&&|\|\||[;|\n])|2>&1(?=\s|$|[;|])|((?:[\p{L}\p{N}_@%+=:,./-]|'[^']*'|"[^"$`\\!]*")+)(?=[\s;|&]|$)/uy;

/**
 * The words of each simple command in a shell line. It knows only plain words, quotes and the operators that join
 * commands. Anything else, such as a substitution, a glob or a redirection, gives undefined, and is asked about.
 */
export function parseCommand(line: string): string[][] | undefined {
  const parts: string[][] = [[]];
  const token = new RegExp(TOKEN);
  while (token.lastIndex < line.length) {
    const match = token.exec(line);
    if (!match) return undefined;
    const [, operator, word] = match;
    if (operator) parts.push([]);
    if (word) parts.at(-1)?.push(word.replace(/'([^']*)'|"([^"]*)"/g, '$1$2'));
  }
  const commands = parts.filter((words) => words.length > 0);
  return commands.length > 0 ? commands : undefined;
}
