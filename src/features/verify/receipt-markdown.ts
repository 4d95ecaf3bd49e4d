import type { Receipt, Verdict } from 'heddle/pack';
import { type Row, receiptRows, verdictRow } from '../../lib/receipt.ts';

/** As code, a test's name can make no link, picture or mention. */
function asCode(text: string): string {
  const longest = Math.max(0, ...Array.from(text.matchAll(/`+/g), ([ticks]) => ticks.length));
  const fence = '`'.repeat(longest + 1);
  return `${fence} ${text.replace(/\s+/g, ' ')} ${fence}`;
}

/** A host reads "@name" and "#12" even where they are escaped, but not across a word joiner. */
const asText = (text: string) =>
  text
    .replace(/\s+/g, ' ')
    .replace(/[\\`*_[\]<>&|~$]/g, '\\$&')
    .replace(/[@#]|:(?=\/\/)/g, '$&\u2060');

const item = ({ label, text }: Row) => `- **${label}** ${asCode(text)}`;

/** A receipt for a pull request: what needs a look, and then all the rest, folded. */
export function toMarkdown(assessed: { verdict: Verdict; receipt: Receipt }): string {
  const { label, text } = verdictRow(assessed);
  const notable = receiptRows(assessed.receipt).map(item);
  const all = receiptRows(assessed.receipt, { isFull: true }).map(item);
  const rest = all.filter((line) => !notable.includes(line));
  const folded = rest.length > 0 && `<details><summary>What it rests on</summary>\n\n${rest.join('\n')}\n\n</details>`;
  return [`### ${label}`, asText(text), notable.join('\n'), folded].filter(Boolean).join('\n\n');
}
