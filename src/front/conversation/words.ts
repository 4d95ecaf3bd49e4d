/** Quotes group words only at a word's start, so an apostrophe is just a letter. */
export const wordsOf = (line: string): string[] =>
  Array.from(
    line.matchAll(/"([^"]*)"(?=\s|$)|'([^']*)'(?=\s|$)|\S+/g),
    ([all, double, single]) => double ?? single ?? all,
  );
