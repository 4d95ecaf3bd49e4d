/** What a read or the nearest lines put before a line. A blank line may have lost the space after its number. */
const NUMBER = /^ *(\d+)(?:\t|→|: |:?$)/;

/** The edit without the line numbers that were copied along with its text, if they were. */
export function withoutPastedNumbers<Edit extends Record<'old' | 'new', string>>(
  edit: Edit,
  text: string,
): Edit | undefined {
  const lines = edit.old.replace(/\n$/, '').split('\n');
  // A copy often starts after the first line's number.
  const numbers = lines
    .slice(lines.length > 1 && !NUMBER.test(lines[0] ?? '') ? 1 : 0)
    .map((line) => Number(NUMBER.exec(line)?.[1]));
  if (!numbers.every((number, i) => number === (numbers[0] ?? 0) + i)) return undefined;
  // In a table whose rows start with numbers, they may be meant.
  if (/^ *\d+(?:\t|→|: )/m.test(text)) return undefined;
  const strip = (pasted: string, number: RegExp) =>
    pasted
      .split('\n')
      .map((line) => line.replace(number, ''))
      .join('\n');
  const old = strip(edit.old, NUMBER);
  const isNumbered = edit.new.split('\n').some((line) => /^ *\d+(?:\t|→|: )/.test(line));
  return old.trim() ? { ...edit, old, new: isNumbered ? strip(edit.new, NUMBER) : edit.new } : undefined;
}
