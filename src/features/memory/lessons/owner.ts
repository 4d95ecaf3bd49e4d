import type { CollectionOwner } from 'heddle/pack';
import { IMPORTERS } from './forget.ts';
import { shelfName } from './lesson.ts';
import { lock } from './store.ts';

const PREFIX = shelfName('');

export const owner: CollectionOwner = {
  namesFor: (workspace) => [workspace === null ? IMPORTERS : shelfName(workspace)],
  plan(name, _options, ctx) {
    if (name === IMPORTERS) return { label: name, noun: 'workspace', isUnlisted: true };
    if (!name.startsWith(PREFIX)) return undefined;
    return { label: `Lessons of ${name.slice(PREFIX.length)}`, noun: 'lesson', begin: () => lock(ctx) };
  },
};
