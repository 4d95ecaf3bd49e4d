import type { CollectionOwner } from 'heddle/pack';
import { lock, nameOf, type Origin } from './archive.ts';
import { vocabularyOf } from './indexing/pages.ts';

/** "done" sorts before "said", whose marks have no pieces. So, as in indexing, no mark is copied before its pages. */
const KINDS = ['done', 'said'] as const;

export const owner: CollectionOwner = {
  namesFor: (workspace) => KINDS.map((kind) => nameOf(kind, workspace)),
  plan(name, _options, ctx) {
    const kind = KINDS.find((one) => name.startsWith(nameOf(one, null)));
    if (!kind) return undefined;
    const workspace = name.slice(nameOf(kind, null).length) || null;
    return {
      label: `Recall of what was ${kind} in ${workspace ?? 'no workspace'}`,
      noun: 'page',
      begin: () => lock(workspace, ctx),
      vocabulary: ({ text, where }) => vocabularyOf(text, where as Origin),
      runOf: (source) => / (.*?)(?:\/\d{6})?$/s.exec(source)?.[1],
    };
  },
};
