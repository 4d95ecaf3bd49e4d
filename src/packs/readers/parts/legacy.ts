import { analyse } from 'chardet';
import iconv from 'iconv-lite';

const WESTERN = 'windows-1252';
const LATIN = /^(windows-125[02478]|iso-8859-[129])$/i;
const UNLIKELY = /^(utf|iso-8859-6)/;
const SUPERSETS: Readonly<Record<string, string>> = {
  'iso-8859-1': WESTERN,
  latin1: WESTERN,
  'us-ascii': WESTERN,
  'iso-8859-9': 'windows-1254',
};
const SAMPLE_BYTES = 16_000;

const widened = (name: string) => SUPERSETS[name.toLowerCase()] ?? name.toLowerCase();

/** The detector's guesses, best first. It says little of a short sample, so one is repeated. */
function guesses(sample: string) {
  const bytes = Buffer.from(`${sample} `.repeat(Math.ceil(2000 / (sample.length + 1))), 'latin1');
  return analyse(bytes)
    .map(({ name, confidence }) => ({ name: widened(name), confidence }))
    .filter(({ name }) => !UNLIKELY.test(name) && iconv.encodingExists(name));
}

function fits(sample: string, name: string): boolean {
  const text = iconv.decode(Buffer.from(`${sample} `, 'latin1'), name).replace(/\uFFFD ?$/, '');
  // Half-width katakana alone are no evidence, because almost any byte decodes as one.
  return !/[\p{Co}\u0080-\u009f\uFFFD]/u.test(text) && /[^\p{ASCII}\uFF61-\uFF9F]/u.test(text);
}

/** Accented letters come in ones and twos among plain ones. Other scripts come in runs, or use bytes that those do not. */
function isLatin(sample: string): boolean {
  const runs = sample.match(/[\x80-\xff]+/g) ?? [];
  const foreign = runs.filter(
    (run) => (run.length > 2 && new Set(run).size > 1) || /[\x81-\x83\x88\x89\x90]/.test(run),
  );
  return foreign.join('').length < runs.join('').length / 2;
}

/** The encoding of text that is not Unicode. */
export function legacyEncoding(bytes: Buffer, declared?: string): string {
  if (declared && !/^utf/i.test(declared) && iconv.encodingExists(declared)) return widened(declared);
  // Markup, numbers and code would drown the few words that tell.
  const start = Math.max(0, bytes.findIndex((byte) => byte > 127) - 40);
  const lines = bytes.toString('latin1', start, start + SAMPLE_BYTES * 20).split(/[\r\n]/);
  const telling = lines.filter((line) => /[\x80-\xff]/.test(line));
  const sample = telling.join(' ').slice(0, SAMPLE_BYTES);

  if (!isLatin(sample)) {
    const words = (sample.match(/[\x80-\xff][\x40-\x7e\x80-\xff]*/g) ?? []).join(' ');
    const best = guesses(words).find(({ name }) => !LATIN.test(name) && fits(words, name));
    if (best) return best.name;
  }
  // Western text is by far the commonest, and a few words say little, so another guess must be clearly better.
  const latin = guesses(sample).filter(({ name }) => LATIN.test(name) && fits(sample, name));
  const western = latin.find(({ name }) => name === WESTERN)?.confidence ?? 0;
  const [best] = latin;
  const accents = sample.match(/[\x80-\xff]/g)?.length ?? 0;
  return best && accents >= 6 && best.confidence > Math.max(western * 1.3, 20) ? best.name : WESTERN;
}
