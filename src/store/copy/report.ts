import { formatCount, plural } from '../../lib/format.ts';

export interface RunCounts {
  added: number;
  /** Those that had gone on here since an earlier copy. */
  extended: number;
  present: number;
}

export interface CollectionCounts {
  readonly label: string;
  /** What `added` and `present` count. */
  readonly noun: string;
  added: number;
  present: number;
  vectors: number;
}

export interface CopyReport {
  readonly runs: RunCounts;
  readonly collections: readonly CollectionCounts[];
  /** Each is a sentence or two: what was not copied, why, and the way forward. */
  readonly leftOut: readonly string[];
}

const MAX_LISTED = 30;

const line = (label: string, parts: readonly (string | false)[]) =>
  `${label}: ${parts.filter(Boolean).join(', ') || 'none copied'}.`;
const already = (present: number) => present > 0 && `${formatCount(present)} already there`;

export function renderReport({ runs, collections, leftOut }: CopyReport): string {
  return [
    line('Runs', [
      runs.added > 0 && `${formatCount(runs.added)} copied`,
      runs.extended > 0 && `${formatCount(runs.extended)} brought up to date`,
      already(runs.present),
    ]),
    ...collections.map(({ label, noun, added, present, vectors }) =>
      line(label, [
        added > 0 && `${plural(added, noun)} copied`,
        vectors > 0 && `${plural(vectors, 'vector')} copied`,
        already(present),
      ]),
    ),
    leftOut.length > 0 && '\nLeft out:',
    ...leftOut.slice(0, MAX_LISTED).map((reason) => `  ${reason}`),
    leftOut.length > MAX_LISTED && `  With --json, all ${formatCount(leftOut.length)} are listed.`,
    '\nThe local store keeps all that it had. Snapshots for undo, pictures and evaluations stay on this machine only.',
  ]
    .filter(Boolean)
    .join('\n');
}
