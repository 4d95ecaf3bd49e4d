import { oneLine } from '../../lib/clip.ts';
import { MARKS, receiptLines } from '../../lib/receipt.ts';
import type { Criterion, Evidence, Receipt } from '../../protocol/index.ts';
import { dim, green, oneRow, red, safe, wrap, yellow } from './style.ts';

const MAX_EVIDENCE = 3;

const painted = (mark: string) => (mark === MARKS.met ? green : mark === MARKS.unmet ? red : yellow)(mark);

export const receiptRows = (receipt: Receipt, width: number): string[] =>
  receiptLines(receipt).flatMap((entry) => {
    const [line = '', ...reasons] = safe(entry).split('\n');
    return [
      ...wrap(line.slice(2), width, `${painted(line.slice(0, 1))} `),
      ...reasons.flatMap((reason) => wrap(dim(reason.trim()), width, '  ')),
    ];
  });

/** A run's criteria, and the evidence that has come since its last change to a file. */
export class Checklist {
  #criteria: readonly Pick<Criterion, 'text' | 'status'>[] = [];
  readonly #evidence = new Map<string, boolean>();

  set(criteria: readonly Pick<Criterion, 'text' | 'status'>[]): void {
    this.#criteria = criteria;
  }

  add(evidence: Evidence): void {
    const [name, passed] =
      evidence.kind === 'command' ? [evidence.command, evidence.exitCode === 0] : [evidence.name, evidence.passed];
    this.#evidence.delete(name);
    this.#evidence.set(name, passed);
  }

  /** What was seen before a change says nothing of the files as they are now. */
  outdate(): void {
    this.#evidence.clear();
    this.set(this.#criteria.map(({ text, status }) => ({ text, status: status === 'met' ? 'unproven' : status })));
  }

  rows(width: number): string[] {
    if (this.#criteria.length === 0) return [];
    const criteria = this.#criteria.map(
      ({ text, status }) => `${status === 'unproven' ? dim('○') : painted(MARKS[status] ?? '')} ${safe(text)}`,
    );
    const seen = [...this.#evidence]
      .slice(-MAX_EVIDENCE)
      .map(([name, passed]) => `${passed ? green('✓') : red('✗')} ${dim(safe(oneLine(name, 40)))}`);
    const rows = [
      dim('Done when'),
      ...criteria,
      ...(seen.length > 0 ? [`${dim('Evidence:')} ${seen.join('  ')}`] : []),
    ];
    return rows.map((row) => oneRow(row, width));
  }
}
