// Files that exist to hold secrets, and which of their values are secret.

import { findKnownFormats } from './known-formats.ts';
import { hasMarker, type Span } from './marker.ts';
import {
  isDistinctive,
  isExampleValue,
  isIdentifier,
  isPlaceholder,
  isSecretName,
  looksRandom,
  looksWritten,
  wordsOf,
} from './values.ts';

const DATA = String.raw`\.(json|ya?ml|toml|ini|cfg|conf|properties|txt)`;
const SECRET_FILE = new RegExp(
  [
    String.raw`\.env([._~-].*|rc(\..*)?)?|.*\.env|\.flaskenv|\.dev\.vars(\..*)?|.*\.tfvars(\.json)?`,
    String.raw`env\.(local|dev(elopment)?|test|staging|prod(uction)?)|local\.settings\.json|key(store)?\.properties`,
    String.raw`.*\.tfstate(\.backup)?`,
    String.raw`\.(npmrc|yarnrc\.yml|pypirc|pgpass|my\.cnf|s3cfg|git-credentials|vault-token)|[._]netrc|pgpass\.conf`,
    `\\.?(secrets?|credentials)|(.*[._-])?(secrets?|credentials)([._-].*)?${DATA}`,
    String.raw`.*\.(key|pem)|id_(rsa|dsa|ecdsa|ed25519)`,
  ]
    .map((names) => `^(${names})$`)
    .join('|'),
  'i',
);
const EXAMPLE = /(^|[._-])(example|sample|template|tmpl|tpl|dist|schema)($|[._~-])/i;
const SOURCE = /\.([cm]?[jt]sx?|py|rb|go|rs|md)$/i;
const IN_SECRET_PLACE = /(^|[/\\])(\.?secrets[/\\][\w-]+(\.txt)?|\.git[/\\]config)$/;

const nameOf = (path: string) => path.slice(Math.max(path.lastIndexOf('/'), path.lastIndexOf('\\')) + 1);

export function isSecretFile(path: string): boolean {
  const name = nameOf(path);
  return (SECRET_FILE.test(name) || IN_SECRET_PLACE.test(path)) && !EXAMPLE.test(name) && !SOURCE.test(name);
}

/** Whether it is there to be copied to a secret file, as `.env.example` is. */
export function isExampleFile(path: string): boolean {
  const name = nameOf(path);
  return EXAMPLE.test(name) && isSecretFile(name.replace(EXAMPLE, '$3'));
}

/** A secret in its file. */
export interface Found extends Span {
  readonly value: string;
  /** For a value that is too ordinary to hide everywhere: the texts after which it is hidden. */
  readonly after?: readonly string[];
  /** For such a value: the name after which it is hidden too, however the two are joined. */
  readonly name?: string;
}

/** Such a name holds a setting or an identifier, though it speaks of a secret or its value looks random. */
const PLAIN_ENDING =
  /^(ids?|arn|user|username|email|file|path|dir|header|prefix|domain|region|bucket|issuer|audience|scopes?|alg|algorithm|driver|store|helper|enabled|required|length|size|rounds|age|ttl|timeout|lifetime|expir\w+|in|seconds|minutes|hours|days|version|sha|commit|digest|checksum|image|tag|port|policy|backend|site|strategy|providers|limit|count|max)$/;
const ID_ENDING = /^(ids?|arn|version|sha|commit|digest|checksum)$/;
const PASSWORD_ENDING = /(pass(word|wd|phrase)?|pwd?|secret)s?$/i;
const PUBLIC_WORD = /^(public|publishable|pub)$/;
const PLAIN_VALUE = /^(true|false|yes|no|on|off|null|none|nil|undefined|[01]|[|>][+-]?|[[{]([\s"'].*)?)$/i;
const PATH = /^(~|\.\.?)?\/[\w./-]*$/;
const LIST_ITEM = /["']([^"'\s]{8,})["']/dg;
const PUBLIC_BLOCK = /-----BEGIN (?:[A-Z]+ )?(?:PUBLIC KEY|CERTIFICATE)-----[^-]*/g;
/** Under a name that only may be a secret's, such as SESSION_COOKIE, plain words are more likely a setting. */
const SURE_NAME = /pass|pw|secret|token|mnemonic|(api|access|private|signing|encryption|master)_?key/i;
const PASSWORD_WORD = /pass|pw|secret/i;
const WORDS = /^(?:[A-Z]?[a-z_.,: -])+$/;
const FILE_NAME = /^[\w./-]+\.(json|pem|key|p8|p12|crt|ya?ml)$/;

const ENTRY =
  /(?<![\w.-])([A-Za-z_][\w.-]{0,99})["']?[ \t]{0,40}[=:](?!\/\/)[ \t]{0,40}(?:(?:"((?:[^"\\]|\\.){0,8000})"|'([^']{0,8000})'|`([^`]{0,8000})`)(?=[\s,;#&)}\]]|\/?>|$)|["']?()(?=[^\s"']))/dgs;
/** Entries of YAML whose value is on another line than their name. The first group is the name, and the last the value. */
const SPLIT_ENTRIES = [
  /(?<![\w.-])([\w.-]{1,100}): {1,40}[|>][+-]?\r?\n(?=( {1,80})\S)(\2[^\n]*(?:\n\2[^\n]*){0,200})/dg,
  /(?<![\w.-])([\w.-]{1,100}):\r?\n {1,80}["']?([^\s:"'#-][^\s:"']{0,300})["']?\r?$/dgm,
  /\bname: ["']?([\w.-]{1,100})["']?\r?\n {0,80}value: ["']?([^\r\n]{1,8000}?)["']?\r?$/dgm,
];
/** A bare value ends at a comment, or with its line. In "Server=a;Password=b" or in a query, it ends before the next. */
const [BARE_VALUE, NESTED_VALUE] = [/(?:(?![ \t]#)[^\r\n])*/y, /[^;&=\s"']{0,300}={0,2}/y];
const NETRC_PASSWORD = /\b(password)[ \t]+(\S+)/dg;
const PGPASS_LINE = /^(?!#)((?:(?:[^:\\\n]|\\.){0,200}:){4})([^\r\n]+)/dgm;
/** Unlike in other text, a password here may have characters that should have been escaped. */
const ADDRESS_PASSWORD = /(:\/\/[^\s/:@]{0,200}:)(?!\d{1,5}\/)(\S{1,300})@/dg;
const GO_DSN_PASSWORD = /(?<![^\s="'])[\w.-]{1,100}:(\S{1,300})@(?:tcp|unix)\(/dg;
const ADDRESS_PART = /(?<=[/=:])(?<!:\/\/)[\w-]{20,}/g;
const BARE_LINE = /^[ \t]{0,40}(?:- )?["']?([\w+/.~-]{8,}={0,2})["',]{0,2}\r?$/dgm;

const isGenerated = (value: string) => looksRandom(value, 20) && /[a-z\d]{12}/i.test(value);
const isPublicName = (name: string) =>
  wordsOf(name).some((word) => PUBLIC_WORD.test(word)) && !PASSWORD_WORD.test(name);

export function isSecretEntry(name: string, value: string): boolean {
  if (isPlaceholder(value) || PLAIN_VALUE.test(value) || (PATH.test(value) && !looksRandom(value))) return false;
  if (FILE_NAME.test(value)) return false;
  if (isPublicName(name)) return false;
  const ending = wordsOf(name).at(-1) ?? '';
  if (PLAIN_ENDING.test(ending) && !/secret_?id$/i.test(name))
    return isSecretName(name) && !ID_ENDING.test(ending) && value.split(' ').some(isGenerated);
  if (!isSecretName(name)) return /^[\w+/=.~-]+$/.test(value) && isGenerated(value);
  return PASSWORD_WORD.test(name) || !/^\d{1,6}[a-z]?$/.test(value);
}

/** A value that runs over several lines is a secret on each. */
function linesOf(text: string, start: number, end: number, after: readonly string[]): Found[] {
  const lines = [...text.slice(start, end).matchAll(/\S(?:[^\r\n]*\S)?/g)];
  return lines
    .filter(([line]) => !hasMarker(line) && !/^-----[A-Z\d ]+-----$/.test(line))
    .map(({ 0: value, index }) => ({
      value,
      start: start + index,
      end: start + index + value.length,
      ...(!isDistinctive(value) && { after }),
    }));
}

const isPlainWords = (name: string, value: string) =>
  !SURE_NAME.test(name) && !looksRandom(value, 8) && WORDS.test(value.slice(0, 200));

/** Whether an entry's secret value may well be a word of the source too. */
export const isOrdinary = (name: string, value: string): boolean =>
  !isDistinctive(value) || (isIdentifier(value) && !PASSWORD_ENDING.test(name)) || isPlainWords(name, value);

/** With an example's value, other spellings are the source's own, as in `password: password`. */
const onlyAfter = (found: Found, name: string, after: readonly string[]): Found => ({
  ...found,
  after,
  ...(!isExampleValue(found.value) && { name }),
});

function inSplitEntries(text: string): Found[] {
  return SPLIT_ENTRIES.flatMap((pattern) => [...text.matchAll(pattern)]).flatMap(({ 1: name = '', index, indices }) => {
    const [start = 0, end = 0] = indices?.at(-1) ?? [];
    const after = [text.slice(index, start)];
    return linesOf(text, start, end, after)
      .filter(({ value }) => isSecretName(name) && isSecretEntry(name, value))
      .map((line) => (isOrdinary(name, line.value) ? onlyAfter(line, name, after) : line));
  });
}

function inEntries(text: string): Found[] {
  const found: Found[] = [];
  const harmless = new Set<string>();
  const leads = new Map<Found, readonly [name: string, after: string[]]>();
  let [done, bareEnd] = [0, 0];
  for (const match of text.matchAll(ENTRY)) {
    const group = [2, 3, 4, 5].find((i) => match[i] !== undefined) ?? 5;
    const name = match[1] ?? '';
    const [start = 0] = match.indices?.[group] ?? [];
    if (start < done) continue;
    const bare = start < bareEnd || /[;&?]/.test(text[match.index - 1] ?? '') ? NESTED_VALUE : BARE_VALUE;
    bare.lastIndex = start;
    const value = group < 5 ? (match[group] ?? '') : (bare.exec(text)?.[0] ?? '').trimEnd();
    if (group === 5 && bare === BARE_VALUE) bareEnd = start + value.length;
    const after = [text.slice(match.index, start), `${name}=`];
    if (/^[a-z][\w+.-]{0,30}:\/\//i.test(value)) {
      const isSecret = /hook|dsn/i.test(name) || isSecretName(name);
      if (!isSecret && isPublicName(name)) continue;
      for (const { 0: part, index } of value.matchAll(ADDRESS_PART))
        if (isSecret ? looksRandom(part) : isGenerated(part))
          found.push(...linesOf(text, start + index, start + index + part.length, after));
    } else if (/^\[ ?["']/.test(value) && isSecretName(name)) {
      found.push(...byPattern(value, LIST_ITEM).map((item) => shifted(item, start)));
    } else if (value && isSecretEntry(name, value)) {
      done = start + value.length;
      const isProse =
        isPlainWords(name, value) && /(^|\n)# [^\n]*: $/.test(text.slice(Math.max(0, start - 200), start));
      for (const line of isProse ? [] : linesOf(text, start, done, after)) leads.set(line, [name, after]);
    } else {
      harmless.add(value);
      if (group < 5) found.push(...inEntries(value).map((inner) => shifted(inner, start)));
    }
  }
  // A password that is also the project's name must not take that name out of every text.
  const settled = [...leads].map(([line, [name, after]]) =>
    isOrdinary(name, line.value) || (harmless.has(line.value) && !looksRandom(line.value))
      ? onlyAfter(line, name, after)
      : line,
  );
  return [...found, ...settled];
}

export const shifted = (found: Found, by: number): Found => ({
  ...found,
  start: found.start + by,
  end: found.end + by,
});

/** For a pattern whose last group is the secret. */
export function byPattern(text: string, pattern: RegExp, accepts = (value: string) => !isPlaceholder(value)): Found[] {
  return [...text.matchAll(pattern)].flatMap((match) => {
    const [start = 0, end = 0] = match.indices?.at(-1) ?? [];
    return accepts(text.slice(start, end)) ? linesOf(text, start, end, [text.slice(match.index, start)]) : [];
  });
}

/** The secrets in the text of a file for which `isSecretFile` holds. They may overlap. */
export function secretsInFile(path: string, whole: string): Found[] {
  const name = nameOf(path);
  const text = whole.replace(PUBLIC_BLOCK, (block) => ' '.repeat(block.length));
  const shaped = findKnownFormats(text).flatMap(({ start, end }) => linesOf(text, start, end, []));
  if (/\.(pem|key)$|^id_/i.test(name) && whole.includes('-----')) return shaped;
  const isOneValue = !/\s|=[^=]/.test(text.trim()) && !/env|rc$/i.test(name);
  return [
    ...shaped,
    ...byPattern(text, ADDRESS_PASSWORD),
    ...(/@(tcp|unix)\(/.test(text) ? byPattern(text, GO_DSN_PASSWORD) : []),
    ...inSplitEntries(text),
    ...byPattern(text, BARE_LINE, (value) => looksRandom(value, 20) || (isOneValue && isDistinctive(value))),
    ...(/netrc$/i.test(name) ? byPattern(text, NETRC_PASSWORD) : []),
    ...(/pgpass/i.test(name) ? byPattern(text, PGPASS_LINE) : inEntries(text)),
  ];
}

/** The values of an example file that are no secret. One that looks random may have been copied there by mistake. */
export const defaultsInFile = (path: string, text: string): string[] =>
  secretsInFile(path, text).flatMap(({ value }) => (looksWritten(value) ? value : []));
