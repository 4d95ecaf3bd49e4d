const CHARACTERS_A_TOKEN = 4;

/** A rough count, for when no tokeniser has given one. */
export const tokensIn = (texts: readonly string[]): number =>
  Math.ceil(texts.reduce((sum, text) => sum + text.length, 0) / CHARACTERS_A_TOKEN);
