import { checkOut, ignored } from './checkout.ts';
import { areAsAt, resolveRevision } from './revision.ts';
import type { Repositories } from './types.ts';

export const repositories: Repositories = { resolve: resolveRevision, areAsAt, checkOut, ignored };
