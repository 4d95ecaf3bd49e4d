/** Markup that the reader adds, or that the model wrote the file with. It is no part of the file's text. */
const MARKUP =
  /^ *(?:#{1,6} |[-*•] |\[\^\w+\]: |\|(?=.*\| *$))|(?<=^ *\|.*)\| *$|~~|\*+|`|[\^_]\((?=[^()\n]*\))|(?<=[\^_]\([^()\n]*)\)/gm;

/** An asterisk between spaces or digits is arithmetic, and one by itself may be a note's sign. */
export const withoutMarkup = (text: string): string =>
  text
    .replace(/\r\n?/g, '\n')
    .replace(MARKUP, (mark, at: number, all: string) =>
      mark === '*' && !/(?<!\w)\*[^\s*](?:[^*\n]*[^\s*])?\*(?!\w)/.test(all.slice(Math.max(0, at - 300), at + 300))
        ? mark
        : '',
    );
