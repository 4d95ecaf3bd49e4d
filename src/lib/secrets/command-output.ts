// The lines of secret files as git and grep print them. The file itself may be gone.

import { byPattern, type Found, isOrdinary, isSecretEntry, isSecretFile, secretsInFile, shifted } from './files.ts';
import { hasMarker, type Span } from './marker.ts';
import { isSecretName } from './values.ts';

type Printed = Found & { readonly path: string };

const FILE_HEADER = /^diff --(?:git|cc) ([^\n]{1,2000})$/gm;

/** The path that a header names last, less the prefix that git's settings gave it, if any. */
function pathIn(header: string): string {
  const names = header.replaceAll('"', '').trimEnd();
  const middle = (names.length - 1) / 2;
  if (names.slice(0, middle) === names.slice(middle + 1)) return names.slice(0, middle);
  return / [a-z\d]\/(.*)/.exec(names)?.[1] ?? names.slice(names.lastIndexOf(' ') + 1);
}

/** The secrets in the parts of a patch that change secret files, old values included. */
function inPatch(text: string): Printed[] {
  const headers = text.includes('diff --') ? [...text.matchAll(FILE_HEADER)] : [];
  return headers.flatMap(({ 1: header = '', index }, i) => {
    const path = pathIn(header);
    if (!isSecretFile(path)) return [];
    const part = text.slice(index, headers[i + 1]?.index);
    const binary = part.indexOf('\nGIT binary patch\n');
    const lines =
      binary === -1
        ? [...part.matchAll(/^(?!--- |\+\+\+ )[-+ ]([^\n]*)/gm)].flatMap(({ 1: line = '', index: at }) =>
            // A hunk may start or end inside a value of several lines, so each line is judged alone.
            secretsInFile(path, line).map((found) => shifted(found, at + 1)),
          )
        : byPattern(part.slice(binary), /^([A-Za-z]\S{5,})$/dgm, () => true).map((found) => shifted(found, binary));
    return lines.map((found) => ({ ...shifted(found, index), path }));
  });
}

/** An entry after `[revision:]path:[line:]`. */
const MATCHED_LINE =
  /^(?:[^\s:]{1,300}:)??([^\s:]{1,300}):(?<=[./][^\s:]{1,100}:)(?:\d{1,9}:)?(?=[ \t#]{0,40}(?:export )?["']?[\w.-]{1,100}["']? ?[=:])([^\n]*)/gm;

function inMatches(text: string): Printed[] {
  return [...text.matchAll(MATCHED_LINE)].flatMap(({ 0: whole, 1: first = '', 2: rest = '', index }) => {
    // A revision with a dot or a slash, such as origin/main, reads as a path.
    const [lead = '', path = first] = isSecretFile(first)
      ? []
      : (/^([^\s:]*[./][^\s:]*):(?:\d+:)?/.exec(rest.slice(0, 300)) ?? []);
    if (!isSecretFile(path) || /(process|meta)\.env$/.test(path)) return [];
    const start = index + whole.length - rest.length + lead.length;
    return secretsInFile(path, rest.slice(lead.length)).map((found) => ({ ...shifted(found, start), path }));
  });
}

/** The secrets in the lines that a text itself says are from secret files. */
export const secretsInOutput = (text: string): Printed[] => [...inPatch(text), ...inMatches(text)];

const NAME = String.raw`^[-+ ]?(?:export )?([A-Z][A-Z\d_]{0,99})=`;
const ASSIGNMENT = new RegExp(
  String.raw`${NAME}(?:"([^"\n]{1,500})"|'([^'\n]{1,500})'|([^\s"']{1,500}))(?: {1,40}#[^\n]*)?\r?$`,
  'dgm',
);
const ASSIGNMENT_START = new RegExp(`${NAME}(.*)$`);
/** An expansion, a call, an index, a member, or a line that goes on. */
const CODE = /^[$`[({]|\$[{(]|[/:_-]\$\w|^[\w.]+[[(].*[\])]$|^[a-z_]+(\.[a-z_]+)+$|[,;\\([{]$/i;

/** The values of whole lines such as `DB_PASSWORD=value`, where nothing says what file they are from. */
export function assignedSecrets(text: string): Span[] {
  return [...text.matchAll(ASSIGNMENT)].flatMap(({ 1: name = '', indices }) => {
    const [start = 0, end = 0] = indices?.slice(2).find(Boolean) ?? [];
    const value = text.slice(start, end);
    const isSecret = isSecretName(name) && !CODE.test(value) && !value.includes('://') && isSecretEntry(name, value);
    return isSecret && !hasMarker(value) && !isOrdinary(name, value) ? { start, end } : [];
  });
}

/** How many characters at the end of a text may be the start of such a value. */
export function unfinishedAssignment(text: string): number {
  const [, name = '', value = ''] = ASSIGNMENT_START.exec(text.slice(text.lastIndexOf('\n') + 1)) ?? [];
  return value.length <= 500 && isSecretName(name) ? value.length : 0;
}
