// Secrets that are known by their form. Every pattern starts with a literal, and either bounds its repeats or cannot
// fail after one, so a search takes linear time.

import { parseJson } from '../json.ts';
import type { Span } from './marker.ts';
import { isDistinctive, isExampleValue, isPlaceholder, looksRandom } from './values.ts';

/** Each vendor's prefix, and what follows it. */
const TOKENS: readonly (readonly [prefix: string, rest: string])[] = [
  ['gh[pousr]_', '[A-Za-z\\d]{30,}'],
  ['github_pat_', '\\w{40,}'],
  ['gl(?:pat|dt|rt|ptt)-', '[\\w-]{20,}'],
  ['sk-', '[\\w-]{32,}'],
  ['[sr]k_(?:live|test)_', '[A-Za-z\\d]{20,}'],
  ['whsec_', '[A-Za-z\\d+/]{24,}'],
  ['xox[abeprs]-|xapp-', '[A-Za-z\\d-]{20,}'],
  ['A[KS]IA', '[A-Z\\d]{16}\\b'],
  ['AIza', '[\\w-]{35}(?![\\w+/-])'],
  ['ya29\\.', '[\\w.-]{30,}'],
  ['GOCSPX-', '[\\w-]{24,}'],
  ['npm_|hf_|gsk_|xai-|r8_|pplx-|lin_api_|ntn_|sbp_|dop_v1_|shp(?:at|ca|pa|ss)_', '[A-Za-z\\d]{30,}'],
  ['pypi-AgE|dckr_pat_|sntry[su]_|hv[sb]\\.|sb_secret_|glsa_|tvly-', '[\\w-]{24,}'],
  ['SG\\.', '[\\w-]{22}\\.[\\w-]{43}'],
  ['AGE-SECRET-KEY-1', '[A-Z\\d]{50,}'],
  ['eyJ', '[\\w-]{10,400}\\.eyJ[\\w-]{10,4000}\\.[\\w-]{20,}'],
];
const TOKEN = new RegExp(TOKENS.map(([prefix, rest]) => `(?:${prefix})${rest}`).join('|'), 'g');
const TOKEN_START = new RegExp(`(?<![A-Za-z\\d])(?:${TOKENS.map(([prefix]) => prefix).join('|')})[\\w.+/-]*$`);

/** What comes before a value that is a secret if it looks random. */
const LABELS = [
  `(?:SECRET|TOKEN|PASSWORD|PASSWD|_PASS|_PWD|(?:API|ACCESS|SECRET|PRIVATE)_?KEY)(?:=["']?|["']?: ["']?| = ["'])`,
  '; ?(?:[Pp]assword|[Pp]wd|PWD)=',
  `(?:aws_secret_access_key|aws_session_token|_authToken|_password|AccountKey) ?= ?`,
  `"(?:SecretAccessKey|SessionToken)": ?"`,
  `(?:[Aa]uthorization|AUTHORIZATION)["']?: ?["']?(?:[Bb]earer|[Bb]asic|[Tt]oken) `,
  '[?&](?:access_token|private_token|api_?key|token|password|client_secret|sig|X-Amz-Signature)=',
  String.raw`hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/`,
].join('|');
const LABELLED = new RegExp(String.raw`(?:${LABELS})([\w+/%~.-]{16,}={0,2})`, 'g');
const LABELLED_START = new RegExp(String.raw`(?:${LABELS})([\w+/%~.-]+)$`);

const USER = /:\/\/([^\s/:@"'`<>\\]{0,200})(?::([^\s/"'`<>\\]{1,300}))?@([\w.[\]-]{0,200})/g;
const USER_START = /:\/\/[^\s/:@"'`<>\\]{0,200}:(?!\d{1,5}$)([^\s/@"'`<>\\]+)$/;
const EXAMPLE_HOST = /^(127\.|0\.0\.|\[|[^.]*$)|(^|\.)(example|test|invalid|localhost|domain|host)(\.\w+)?$/i;

const ARMOR = /-----(BEGIN|END) [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----/g;
/** The line goes on as code that only names the armor does. */
const CODE_AFTER_ARMOR = /^["'`] ?[);]/;
const BASE64 = /\\[nr]|[A-Za-z\d+/]+={0,2}/g;
const MIN_KEY_LINE = 40;
/** Room for an encrypted key's headers, or for what a program puts before each line. */
const MAX_KEY_GAP = 160;

/** The most text on either side that decides whether something is a secret. */
export const MAX_CONTEXT = 8000;

/** A token that has run out, or that claims nothing about who holds it, is a test's. */
function isHarmlessJwt(token: string): boolean {
  const claims = parseJson(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString());
  if (typeof claims !== 'object' || claims === null) return false;
  const { exp, sub, iss, iat } = claims as Record<string, unknown>;
  return typeof exp === 'number' ? exp * 1000 < Date.now() : sub === '1234567890' || !(sub || iss || iat);
}

function* tokens(text: string): Generator<Span> {
  for (const { 0: token, index: start } of text.matchAll(TOKEN)) {
    // An escape or a colour before it ends in a letter too.
    const isInWord = /(?<!\\)[A-Za-z\d]$/.test(text.slice(Math.max(0, start - 2), start).replace(/\dm$/, ''));
    if (isInWord || isPlaceholder(token)) continue;
    const isReal = token.startsWith('eyJ')
      ? !isHarmlessJwt(token)
      : !token.startsWith('sk-') || looksRandom(token.slice(3));
    if (isReal && new Set(token.slice(-16)).size > 3) yield { start, end: start + token.length };
  }
}

function* labelled(text: string): Generator<Span> {
  for (const { 0: whole, 1: value = '', index } of text.matchAll(LABELLED)) {
    const end = index + whole.length;
    // Short words change case as often as random text does, as in env.S3_API_KEY.
    const isCode = /^[\w.]+$/.test(value) && /[_.]/.test(value) && !/[a-z\d]{10}/i.test(value);
    if (looksRandom(value) && !isCode && !isPlaceholder(value) && !value.startsWith('eyJ'))
      yield { start: end - value.length, end };
  }
}

function* passwords(text: string): Generator<Span> {
  for (const { 1: user = '', 2: password, 3: host = '', index } of text.matchAll(USER)) {
    const start = index + '://'.length;
    if (looksRandom(user, 20) && !isPlaceholder(user)) yield { start, end: start + user.length };
    if (!password || isPlaceholder(password) || isExampleValue(password) || password === 'x-oauth-basic') continue;
    if (EXAMPLE_HOST.test(host) && !isDistinctive(password)) continue;
    yield { start: start + user.length + 1, end: start + user.length + 1 + password.length };
  }
}

const isMixed = (run: string) => /[a-z]/.test(run) && /[A-Z]/.test(run);

/** The lines of a key that follow its first line, or that lead up to its last. Either may have been cut away. */
function keyLines(text: string, from: number, to: number, isForward: boolean, isAdded: boolean): Span[] {
  const runs = [...text.slice(from, to).matchAll(BASE64)]
    .filter(([run]) => run[0] !== '\\')
    .map(({ 0: run, index }) => {
      const isDiffMark = isAdded && run[0] === '+' && text[from + index - 1] === '\n';
      return { start: from + index + Number(isDiffMark), end: from + index + run.length };
    });
  const lines: Span[] = [];
  let edge = isForward ? from : to;
  for (const run of isForward ? runs : runs.toReversed()) {
    if ((isForward ? run.start - edge : edge - run.end) > MAX_KEY_GAP) break;
    if (run.end - run.start < MIN_KEY_LINE || !isMixed(text.slice(run.start, run.end))) continue;
    lines.push(run);
    edge = isForward ? run.end : run.start;
  }
  const last = isForward ? undefined : lines[0];
  const short = last && runs.findLast(({ start, end }) => start > last.end && end - start >= 4);
  return short ? [...lines, short] : lines;
}

/** Only the lines of base64 are hidden, so code that merely names the armor stays as it is. */
export function privateKeyLines(text: string): Span[] {
  const armors = [...text.matchAll(ARMOR)];
  return armors.flatMap(({ 0: armor, 1: kind, index }, i) => {
    const [before, after] = [armors[i - 1], armors[i + 1]];
    const [isAdded, end] = [text[index - 1] === '+', index + armor.length];
    if (kind === 'BEGIN' && CODE_AFTER_ARMOR.test(text.slice(end, end + MIN_KEY_LINE))) return [];
    return kind === 'BEGIN'
      ? keyLines(text, end, Math.min(after?.index ?? text.length, end + MAX_CONTEXT), true, isAdded)
      : keyLines(
          text,
          Math.max(before ? before.index + before[0].length : 0, index - MAX_CONTEXT),
          index,
          false,
          isAdded,
        );
  });
}

export const findKnownFormats = (text: string): Span[] => [
  ...tokens(text),
  ...labelled(text),
  ...passwords(text),
  ...privateKeyLines(text),
];

const MAX_UNFINISHED = 600;

/** How many characters at the end of a text may be the start of a secret whose rest has yet to come. */
export function unfinishedKnownFormat(text: string): number {
  const end = text.slice(-MAX_UNFINISHED);
  const isInKey = [...text.slice(-MAX_CONTEXT).matchAll(ARMOR)].at(-1)?.[1] === 'BEGIN';
  const parts = [
    TOKEN_START.exec(end)?.[0],
    LABELLED_START.exec(end)?.[1],
    USER_START.exec(end)?.[1],
    isInKey ? /(?<![A-Za-z\d+/=])[A-Za-z\d+/=]+$/.exec(end)?.[0] : undefined,
  ];
  return Math.max(...parts.map((part) => part?.length ?? 0));
}
