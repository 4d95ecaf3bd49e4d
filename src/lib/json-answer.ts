import { bracketedSpans, parseJson } from './json.ts';

const FENCED = /^[ \t]*```[\w-]*[ \t]*\r?\n(.*?)\r?\n[ \t]*```[ \t]*\r?$/gms;

const isJson = (text: string) => parseJson(text) !== undefined;

/**
 * The JSON that a reply is, or holds in a fence or on lines of its own. It is the model's own text, so a long number keeps
 * its digits. Of several, none is chosen: one may be an example. Nor are brackets in a sentence, which may mean anything.
 */
export function jsonIn(reply: string): string | undefined {
  const text = reply.trim();
  if (isJson(text)) return text;
  const fenced = Array.from(text.matchAll(FENCED), ([, body = '']) => body.trim()).filter(isJson);
  const lines = `\n${text.replaceAll('\r', '')}\n`;
  const found =
    fenced.length > 0
      ? fenced
      : bracketedSpans(lines)
          .filter(({ start, text: span }) => lines[start - 1] === '\n' && lines[start + span.length] === '\n')
          .map((span) => span.text)
          .filter(isJson);
  return found.length === 1 ? found[0] : undefined;
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(stringsIn) : [];
}

/** The words of a reply that is meant to be JSON, without its brackets and escapes. */
export const proseOfJson = (reply: string): string => stringsIn(parseJson(jsonIn(reply) ?? '')).join('\n\n');
