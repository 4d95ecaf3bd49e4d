// What a criterion about looks needs before it can be met, whatever the judge says.
import { basename } from 'node:path';
import type { Check, Criterion, PageView, RunState } from 'heddle/pack';
import { describeMatch } from '../../../lib/receipt.ts';
import type { Action } from '../call-history.ts';

/** The criteria that are about looks, by their numbers, each with the pictures that the result must match. */
export type Looks = NonNullable<NonNullable<RunState['plan']>['looks']>;

const MOCK_UP = /\bmock-?ups?\b/i;
const RESEMBLES = /\b(looks? (\w+ ){0,2}(like|as)|match(es|ing)?|resembles?)\b/i;

const isSameName = (one: string, other: string) => basename(one).toLowerCase() === basename(other).toLowerCase();

/** Adds what a planner has plainly missed. */
export function withPlainLooks(criteria: readonly string[], marked: Looks, pictures: readonly string[]): Looks {
  return criteria.flatMap((text, index) => {
    const given = marked.find(({ criterion }) => criterion === index + 1);
    if (given) return given;
    if (!RESEMBLES.test(text)) return [];
    const named = pictures.filter((name) => text.toLowerCase().includes(basename(name).toLowerCase()));
    if (named.length === 0 && !MOCK_UP.test(text)) return [];
    return { criterion: index + 1, like: named.length > 0 ? named : ['the mock-up'] };
  });
}

export const viewsOf = (checks: readonly Check[]): PageView[] => checks.flatMap(({ views = [] }) => views);

/** The screenshots that the agent's own calls took after its last change. */
export function lateScreenshots(actions: readonly Action[]) {
  const last = actions.findLastIndex(({ files }) => files.length > 0);
  return actions.slice(Math.max(0, last)).flatMap(({ name, step, pictures, isImported }) => {
    const isDesktop = name === 'look' || name === 'screen_act';
    const isScreen = !isImported && (isDesktop || name.startsWith('browser_'));
    return isScreen ? pictures.map((picture) => ({ ...picture, step, isDesktop })) : [];
  });
}

export interface Shown {
  readonly views: readonly PageView[];
  /** The names of the user's pictures. */
  readonly pictures: readonly string[];
  /** What the judge saw of the result. A desktop has no viewport to set, so there its eye must do. */
  readonly seen: 'nothing' | 'page' | 'desktop';
  readonly hasScreenshot: boolean;
}

/** Why no picture shows a criterion to be met, if none does. */
function lackOf(like: readonly string[], { views, pictures, seen, hasScreenshot }: Shown): string | undefined {
  const compared = views.flatMap(({ comparison }) => comparison ?? []);
  const isSound = ({ matches, doubt }: (typeof compared)[number]) => matches && !doubt;
  if (like.length === 0 || (seen === 'desktop' && views.length === 0)) {
    if (seen !== 'nothing' || (compared.length > 0 && compared.every(isSound))) return undefined;
    return hasScreenshot ? 'The judge cannot see pictures.' : 'No screenshot shows the result.';
  }
  for (const wanted of like) {
    const picture = pictures.find((name) => name === wanted) ?? pictures.find((name) => isSameName(name, wanted));
    // A name that is not one of the user's stands for any picture.
    const relevant = compared.filter((each) => !picture || each.picture === picture);
    const [first] = relevant;
    if (!first) return `No page was compared with ${picture ?? wanted}.`;
    const unsound = relevant.find(
      (each) => !relevant.some((other) => other.picture === each.picture && isSound(other)),
    );
    if (unsound) return `The page ${describeMatch(unsound)}.`;
  }
  return undefined;
}

export const heldToPictures = (criteria: readonly Criterion[], looks: Looks, shown: Shown): Criterion[] =>
  criteria.map((found, index) => {
    const marked = found.status === 'met' && looks.find(({ criterion }) => criterion === index + 1);
    const reason = marked && lackOf(marked.like, shown);
    return reason ? { ...found, status: 'unproven', reason, steps: [] } : found;
  });

function withoutProof(check: Check): Check {
  const { proof: _, ...counts } = check.counts ?? {};
  const tests = check.tests?.filter(({ finding }) => finding !== 'proof');
  return { ...check, counts: check.counts && counts, tests, provesNothing: true };
}

/**
 * Any page differs from a screenshot of the next one, so an exercise that rests on such a picture is no proof.
 * `unlisted` are the changed files that no call showed, such as ignored ones, of which an exercise could not know.
 */
export function withoutOwnPictures(check: Check, unlisted: readonly string[]): Check {
  const views = check.views?.map(({ comparison, ...view }) =>
    comparison && unlisted.includes(comparison.picture)
      ? { ...view, comparison: { ...comparison, doubt: `this session made or changed ${comparison.picture}` } }
      : { ...view, comparison },
  );
  return views?.some(({ comparison }) => comparison?.doubt) ? withoutProof({ ...check, views }) : check;
}
