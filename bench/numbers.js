// Measures the check of cited numbers: how many true claims it refuses, and how many wrong figures it catches.
//   node bench/numbers.js DIR
// DIR is SciFact in BEIR's layout. This imports the source, and so needs a Node that runs TypeScript.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { claimedNumbers } from '../src/features/documents/cite/claimed-numbers.ts';
import { checkClaims, problemsOf } from '../src/features/documents/cite/mark-claims.ts';
import { CLAIMS } from '../test/support/number-claims.js';

const CALC = / ?\[calc: (.*?)\]/g;
/** BEIR's copy joins an abstract's sentences, which the evidence counts. */
const SENTENCE_END = /(?<=[.?!])(?<!\b(?:vs|e\.g|i\.e|al|[A-Z])\.)\s+(?=[A-Z0-9(])/;

function fails({ claim, text, title, quotes }) {
  const markers = [
    ...Array.from(claim.matchAll(CALC), ([, quote]) => ({ form: 'calc', cited: 'calc', quote })),
    ...quotes.map((quote) => ({ form: 'quoted', cited: 'P1', quote })),
  ];
  const sources = { lookUp: () => [{ source: 'source', text, title, locate: () => ({}) }] };
  return problemsOf(checkClaims([{ text: claim.replace(CALC, ''), markers }], sources, '').flat()).length > 0;
}

const report = (what, cases) => console.log(`${what}: ${cases.filter(fails).length} of ${cases.length} fail`);

const records = (name) => readFileSync(join(process.argv[2], name), 'utf8').trim().split('\n').map(JSON.parse);
const abstracts = new Map(records('corpus.jsonl').map((record) => [record._id, record]));
const supported = records('queries.jsonl').flatMap(({ text: claim, metadata }) =>
  Object.entries(metadata).flatMap(([id, evidence]) => {
    const { text, title } = abstracts.get(id);
    const sentences = text.split(SENTENCE_END);
    const quotes = [...new Set(evidence.flatMap((one) => one.sentences))].flatMap((at) => sentences[at] ?? []);
    return evidence[0].label === 'SUPPORT' ? { claim, text, title, quotes } : [];
  }),
);
const numeric = supported.filter(({ claim }) => claimedNumbers(claim).length > 0);
report('SciFact, supported', supported);
report(
  '  with a digit',
  supported.filter(({ claim }) => /\d/.test(claim)),
);
report('  with a number to check', numeric);
report(
  '  the same, citing the whole abstract',
  numeric.map((one) => ({ ...one, quotes: [one.text] })),
);

const planted = numeric
  .filter((one) => !fails(one))
  .flatMap((one) => {
    const { text } = claimedNumbers(one.claim).find(({ text }) => /\d/.test(text)) ?? {};
    const wrong = text?.replace(/\d/, (digit) => ((Number(digit) + 2) % 9) + 1);
    return text ? { ...one, claim: one.claim.replace(new RegExp(`(?<![\\w-])${text}`), wrong) } : [];
  });
report('  those that passed, with a digit changed', planted);

const written = (column) =>
  CLAIMS.flatMap((row) => row[column].map((claim) => ({ claim, text: row[0], quotes: [row[1]] })));
report('Model-labelled, true', written(2));
report('Model-labelled, wrong', written(3));
