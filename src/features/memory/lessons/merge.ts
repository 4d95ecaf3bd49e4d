import { stem } from 'porter2';
import { type Lesson, type LessonSource, MAX_SOURCES, newId } from './lesson.ts';

/** The only words in which two lessons may differ. Any other might be the one that turns the meaning round. */
const FILLER = new Set(
  `a an the this that these it its is are be do does to of in for with via by as and so you your please always remember
  should must need just here project repo repository workspace codebase command run use execute`
    .split(/\s+/)
    .map(stem),
);

const NEGATION = /\b(?:don['’]t|never|avoid|instead of|rather than)\b/gi;

/** Flags, paths, numbers and operators stay as they are, since their case and punctuation matter. */
function gist(text: string): string[] {
  return text
    .normalize('NFKC')
    .replace(NEGATION, 'not')
    .replace(/\b(?:make|be) sure\b/gi, '')
    .split(/\s+/)
    .map((word) => word.replace(/^[`"'“‘(]+|[`"'”’).,;:!。]+$/g, ''))
    .map((word) => (/^\p{L}+$/u.test(word) ? stem(word.toLowerCase()) : word))
    .filter((word) => word && !FILLER.has(word));
}

/** Order counts, as in "pnpm, not npm". A clause may still move from one end to the other. */
function saySame(a: readonly string[], b: readonly string[]): boolean {
  return a.length === b.length && (a.length === 0 || ` ${[...a, ...a].join(' ')} `.includes(` ${b.join(' ')} `));
}

/** Past the limit, the first source stays with the latest ones. */
function joinSources(all: readonly LessonSource[]): LessonSource[] {
  const distinct = all.filter(({ runId }, i) => all.findIndex((other) => other.runId === runId) === i);
  return distinct
    .sort((a, b) => Date.parse(a.at) - Date.parse(b.at))
    .filter((_, i) => i === 0 || i > distinct.length - MAX_SOURCES);
}

/** Adds lessons to those that are known. One that says the same as another only adds its sources to that. */
export function merge(known: readonly Lesson[], coming: readonly Lesson[]): Lesson[] {
  const all = known.map((lesson) => ({ lesson, words: gist(lesson.text) }));
  for (const lesson of coming) {
    const words = gist(lesson.text);
    const twin = all.find((other) => saySame(other.words, words));
    if (twin) twin.lesson = { ...twin.lesson, sources: joinSources([...twin.lesson.sources, ...lesson.sources]) };
    else {
      const isTaken = all.some((other) => other.lesson.id === lesson.id);
      all.push({ lesson: isTaken ? { ...lesson, id: newId() } : lesson, words });
    }
  }
  return all.map(({ lesson }) => lesson);
}
