// How `heddle store copy` treats the indexes of documents.

import { basename } from 'node:path';
import type { CollectionOwner, Context, CopyPlan } from 'heddle/pack';
import { termsOf } from '../../lib/terms.ts';
import { CATALOGUE, enterInCatalogue, NAMED, OF_WORKSPACE } from './collections.ts';
import { lockIndex, ROOT } from './document-index.ts';
import { checkoutOf, type Facts, portableName, withCopy } from './indexed-file.ts';
import { DESCRIPTION } from './indexing/descriptions.ts';

function planFor(name: string, label: string, ctx: Context): CopyPlan {
  return {
    label,
    noun: 'file',
    remedy: '"heddle index" brings the index up to date.',
    async begin() {
      if (name.startsWith(NAMED)) await enterInCatalogue(name.slice(NAMED.length), ctx);
      return lockIndex(name, 'reading', ctx);
    },
    vocabulary: ({ context, text }, source) => termsOf([basename(source), context, text].join('\n')),
    gist: (facts) => (facts as Facts).hash,
  };
}

/** This workspace's documents, as though they had been indexed into a collection. Saved answers stay behind. */
function intoCollection(collection: string, ctx: Context): CopyPlan {
  const { workspace } = ctx.place;
  const checkout = checkoutOf(ctx);
  const name = NAMED + collection;
  return {
    ...planFor(name, `Documents of ${workspace}, as the collection ${collection}`, ctx),
    into: {
      name,
      source(source) {
        const portable = portableName(source.name, workspace);
        return portable ? { name: portable, facts: withCopy(source.facts as Facts, undefined, checkout) } : undefined;
      },
      note(key, value) {
        if (key.startsWith(DESCRIPTION)) return [key, value];
        const root = key.startsWith(ROOT) ? portableName(value, workspace) : undefined;
        return root ? [ROOT + root, root] : undefined;
      },
    },
  };
}

export const owner: CollectionOwner = {
  namesFor: (workspace) => (workspace === null ? [] : [OF_WORKSPACE + workspace]),
  plan(name, { collection }, ctx) {
    if (collection && name === OF_WORKSPACE + ctx.place.workspace) return intoCollection(collection, ctx);
    if (name.startsWith(OF_WORKSPACE)) return planFor(name, `Documents of ${name.slice(OF_WORKSPACE.length)}`, ctx);
    if (name.startsWith(NAMED)) return planFor(name, `The ${name}`, ctx);
    // A collection enters the catalogue as it is copied.
    return name === CATALOGUE || name.startsWith('eval ')
      ? { label: name, noun: 'source', staysLocal: true }
      : undefined;
  },
};
