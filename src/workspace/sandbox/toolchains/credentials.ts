// Tells credentials from the settings around them, by the names of keys and the shapes of values.

export const HIDDEN = 'hidden';

/** A client's certificate often has its private key in the same file. */
const SECRET_WORD =
  /token|passw|passphrase|secret|credential|auth(?!or(?!iz))|bearer|cookie|header|webhook|(api|access|private|ssl|signing)[-_.]?key|client[-_.]?cert|sslcert|certfile/i;
/** These are parts of innocent words too, so they count only as a whole part of a name. */
const SECRET_PART = /(^|[^a-z])(key(file)?|pass|pwd?|pat|otp)($|[^a-z])/i;
/** These give the address of a registry, whatever that or its scope is called. */
const REGISTRY_NAME = /^((npm_config_)?@[\w.-]+(:registry)?|CARGO_REGISTRIES_\w+_INDEX)$/i;

export const isSecretName = (name: string): boolean =>
  !REGISTRY_NAME.test(name) && (SECRET_WORD.test(name) || SECRET_PART.test(name.replace(/([a-z])([A-Z])/g, '$1-$2')));

/** The ways to put a user before a host, in the order in which they are taken out. */
const USERS = [
  // Over HTTP the user's name may itself be a token. Over SSH it is only a name.
  /(?<=\b(?:https?|socks\w*)\\?:\/\/)[^\s/"]*@|(?<=:\/\/)[^\s/":]*:[^\s/"]*@/gi,
  // A password with characters that should have been escaped. A port is not one.
  /(?<=:\/\/)[^\s/:@"'[]+:(?!\d+[/"',]|\$)[^\s@]*@/g,
  // With no scheme, as a proxy may be written. Gradle's `group:name:1@jar` is not one.
  /(?<=^|[\s="'])[^\s/:@="']+:(?!\/\/)(?:\S+@(?=[\w-]+[.:]\w|\[)|[^\s:]+@(?=[\w-]+\/?(?:$|[\s"'])))/g,
];
const ARGUMENT = String.raw`"[^"]*"|'[^']*'|[^\s"']\S*`;
/** As in `curl -u name:password`. */
const USER_OPTION = new RegExp(
  String.raw`(?<!\S)(-[a-z]*u *|--(?:proxy-)?user[ =]+)(?="[^"]*:|'[^']*:|[^\s"']*:)(?:${ARGUMENT})`,
  'gi',
);
const OPTION = new RegExp(String.raw`(?<!\S)(--[\w-]+|sshpass +-p) +(?!-)(?:${ARGUMENT})`, 'g');
/** As in a query, or in `-Dhttp.proxyPassword=…`. */
const ASSIGNMENT = /(?<![\w.-])([\w.-]+)=("[^"]*"|'[^']*'|[^\s&"']+)/g;
const HEADER = /\b(Bearer|Basic|Authorization: *token) +[\w.~+/=-]{8,}/g;
const QUOTED_HEADER = /(?<=["'])([\w-]+): +[^"'\n]+/g;

const ADDRESS_PATH = /(?<=\bhttps?\\?:\/\/[^\s/"']+\/)[^\s"',]+/gi;
/** Where services are known to put a token in an address. */
const TOKEN_IN_PATH =
  /(?<=\/\/(?:dl\.cloudsmith\.io\/(?!public\/|basic\/)|packagecloud\.io\/priv\/|conda\.anaconda\.org\/t\/|[\w.]*myget\.org\/F\/[^/]+\/auth\/))[^\s/"']+|(?<=\/\/(?:hooks\.slack\.com|discord(?:app)?\.com\/api\/webhooks)\/)[^\s"']+/gi;
const MIN_WORD_LENGTH = 3;

/** Random text changes between capitals, small letters and digits more often than a name does. */
const looksRandom = (text: string): boolean =>
  text.length / (text.match(/[A-Z]?[a-z]+|[A-Z]+|\d+/g)?.length ?? 1) < MIN_WORD_LENGTH;

const hideIfSecret = (separator: string) => (whole: string, name: string) =>
  isSecretName(name) || name.startsWith('sshpass') ? name + separator + HIDDEN : whole;

/** A value less the credentials that are written into it. */
export const withoutCredentials = (value: string): string =>
  USERS.reduce((text, user) => text.replace(user, ''), value.replace(USER_OPTION, `$1${HIDDEN}`))
    .replace(TOKEN_IN_PATH, HIDDEN)
    .replace(ADDRESS_PATH, (path) => path.replace(/[a-z\d]{16,}/gi, (part) => (looksRandom(part) ? HIDDEN : part)))
    .replace(HEADER, `$1 ${HIDDEN}`)
    .replace(QUOTED_HEADER, hideIfSecret(': '))
    .replace(OPTION, hideIfSecret(' '))
    .replace(ASSIGNMENT, hideIfSecret('='));

export const withoutPrivateKeys = (pem: string): string =>
  pem.replace(/-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(-----END [A-Z ]*-----|$)/g, '');

export const mayHoldCredentials = (text: string): boolean => isSecretName(text) || withoutCredentials(text) !== text;

const BUILD_TOOL_KEY = /^(org\.gradle|systemProp|kotlin|android|maven|project)\./;
const PLAIN_VALUE = /^(true|false|[\d.]{1,5}|\w+\\?:\/\/\S+|\/\S*\/[\w.-]+\/?|\$\{[\w.]+\}\S*)?$/;

/**
 * A build's properties have names of the user's choosing, so only what is plainly no secret keeps its value. The rest
 * keep their names, since a build fails on a property that is missing.
 */
export const publicProperty = (name: string, value: string): string =>
  !isSecretName(name) && (BUILD_TOOL_KEY.test(name) || PLAIN_VALUE.test(value)) ? value : HIDDEN;
