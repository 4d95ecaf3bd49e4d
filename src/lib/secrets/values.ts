// What a name or a value says about being a secret.

const SECRET_WORD =
  /^((api|access|secret|private)?keys?|.*(token|secret|password|passwd)s?|(?!(by|com|sur|low|high|multi|old)p).*(pass|pwd)|passphrase|mnemonic|o?auth|authorization|bearer|credentials?|cookie|session(id)?|sig(nature)?|pat|dsn|pw|salt|pepper)$/;
/** A name that ends so, as AUTH_MODE does, says something about a secret and holds none. */
const PLAIN_ENDING = /^(name|mode|type|method|provider|host|endpoint|ur[il]|model)$/;
/** Beside such a word, tokens are a model's. */
const COUNT_WORD = /^(max|min|num|total|input|output|context|budget|limit)$/;

export const wordsOf = (name: string): string[] =>
  name.split(/[^a-zA-Z]+|(?<=[a-z])(?=[A-Z])/).flatMap((word) => word.toLowerCase() || []);

export function isSecretName(name: string): boolean {
  const words = wordsOf(name);
  if (words[0] === 'no' && SECRET_WORD.test(words[1] ?? '')) return false;
  const isCount = words.some((word) => COUNT_WORD.test(word));
  const isSecretWord = (word: string) => SECRET_WORD.test(word) && !(isCount && word.endsWith('tokens'));
  return words.some(isSecretWord) && !PLAIN_ENDING.test(words.at(-1) ?? '');
}

const MIN_WORD_LENGTH = 3.2;

/** Random text changes between capitals, small letters and digits more often than a name does. */
export function looksRandom(text: string, minLength = 16): boolean {
  const characters = text.replace(/[^a-zA-Z\d]+/g, '');
  if (characters.length < minLength || !/[a-z]/i.test(characters) || new Set(characters).size < 6) return false;
  if (/[a-z\d]{16}/i.test(text) && (characters.match(/\d+/g)?.length ?? 0) >= 3) return true;
  return characters.length / (text.match(/[A-Z]?[a-z]+|[A-Z]+|\d+/g)?.length ?? 1) < MIN_WORD_LENGTH;
}

/** Whether it could be words that a person put together, as `refreshToken` is and a generated value is not. */
export const looksWritten = (value: string): boolean =>
  (!looksRandom(value, 8) || /^[a-z]{4,}\d{1,3}[a-z]{0,3}$/.test(value)) && !/[a-z]{16}|[A-Z]{16}|\d{10}/.test(value);

export const isIdentifier = (value: string): boolean => /^[A-Za-z_][\w.:/-]*$/.test(value) && looksWritten(value);

const PLACEHOLDER =
  /^your[-_ ]|^(insert|enter|replace|paste|put)[-_ ](me$|.{0,60}(your|this|with|key|token|secret|pass|value))|([-_ ]|goes)here$|^(change[-_ ]?(me|this|it)|todo|tbd|placeholder|redacted|hidden)$|x{6}|^x+$|\*{3}|\.{3}|…|EXAMPLE(KEY)?$/i;
const REFERENCE =
  /^\$[A-Z_][A-Z\d_]*$|^\$[a-z_]+$|^\$\(|[$#%]\{[\w.:? -]{1,80}\}|\{\{[\w.|() -]{1,80}\}\}|^\{[\w.]*\}$|^<.*>$|^\[.*\]$|^%\w+%$|^%(\(\w+\))?[sv]$/;

/** Whether it only stands where a secret will be, as `your-key-here` and `${TOKEN}` do. */
export const isPlaceholder = (value: string): boolean => PLACEHOLDER.test(value) || REFERENCE.test(value);

const EXAMPLE_WORDS =
  /postgres(ql)?|mysql|mariadb|redis|mongo(db)?|rabbit(mq)?|minio|p[a@]ss(w[o0]r?d|phrase)?|secret|token|admin|root|user(name)?|guest|test(ing)?|dev(elopment)?|prod(uction)?|local(host)?|default|example|sample|dummy|fake|demo|super|change|docker|database|access|key|api|app|jwt|some|foo|bar|baz|my|db|abc(def?)?|0?123(4(5(6(7(8(90?)?)?)?)?)?)?|%[\da-f]{2}|[-_. ]/gi;

/** Whether it is made only of the words that people put in examples, as `password123` is. */
export const isExampleValue = (value: string): boolean => value.replace(EXAMPLE_WORDS, '').length < 3;

/** Shorter ones, such as "none" or "lm-studio", also occur in ordinary text. */
export const isLongEnough = (value: string): boolean => value.length >= (/[\d!#$%&*+@^]/.test(value) ? 8 : 12);

/** Whether a value can be hidden wherever it turns up, without taking an ordinary word with it. */
export const isDistinctive = (value: string): boolean => isLongEnough(value) && !isExampleValue(value);
