// Writes the sections of an outline in turn, and checks each for its length, repetition and structure.

import { renderPrompt } from 'heddle/pack';
import * as z from 'zod';
import { oneLine, tail } from '../../../lib/clip.ts';
import { formatCount } from '../../../lib/format.ts';
import { toLineFeeds } from '../../../lib/line-ends.ts';
import type { Sources } from '../cite/check.ts';
import type { Checked, WritingJob } from './job.ts';
import { lengthOf, showLength, TOLERANCE, wordsOf } from './length.ts';
import { contained, openBlock, plainText, topHeadings, withoutEcho } from './markdown.ts';
import type { Outline } from './outline.ts';
import { toFootnotes } from './report/footnotes.ts';

const PHRASE_WORDS = 8;
/** The share of a section's phrases that may have been used before. */
const MAX_REPEATED = 0.3;

export interface Section extends Checked {
  readonly heading: string;
  readonly text: string;
  readonly facts: readonly string[];
  readonly length: number;
  readonly target: number;
  readonly phrases: ReadonlySet<string>;
  /** The problems that are still in `text`, since code cannot fix them. */
  readonly shortfalls: readonly string[];
}

function phrasesOf(text: string): string[] {
  const words = wordsOf(text.toLowerCase());
  return words.slice(PHRASE_WORDS - 1).map((_, i) => words.slice(i, i + PHRASE_WORDS).join(' '));
}

function repetition(phrases: readonly string[], earlier: readonly Section[]): string[] {
  const limit = phrases.length * MAX_REPEATED;
  const sources = phrases.flatMap((phrase) => earlier.find((section) => section.phrases.has(phrase))?.heading ?? []);
  const [main] = [...Map.groupBy(sources, (heading) => heading)].sort((a, b) => b[1].length - a[1].length);
  if (main && sources.length > limit) return [`It repeats much of the section "${main[0]}".`];
  // Padding is the easiest way to reach a length.
  return phrases.length - new Set(phrases).size > limit ? ['It repeats itself.'] : [];
}

function structure(text: string): string[] {
  const [stray] = topHeadings(text);
  const open = openBlock(text);
  return [
    stray && `It has a top-level heading, "${oneLine(stray.text, 80)}", where only subheadings (###) belong.`,
    open && `It leaves ${open.type === 'html' ? 'an HTML block' : 'a code fence'} open.`,
  ].filter((problem) => problem !== undefined);
}

function checkSection(
  draft: Pick<Section, 'text' | 'facts'>,
  { heading, length: target }: Outline['sections'][number],
  { title, unit }: Outline,
  earlier: readonly Section[],
  sources: Sources,
): Section {
  const given = withoutEcho(toLineFeeds(draft.text), [title, heading]);
  const text = contained(given);
  const footnoted = toFootnotes(text, sources);
  const misquoted = footnoted.problems.map((problem) => `A citation fails: ${problem}.`);
  const plain = plainText(footnoted.text.replace(/\[\^\w+\]/g, ''));
  const length = lengthOf(plain, unit);
  const phrases = phrasesOf(plain);

  const [min, max] = [Math.ceil(target * (1 - TOLERANCE)), Math.floor(target * (1 + TOLERANCE))];
  const fits = length >= min && length <= max;
  const misfit = `It is too ${length < min ? 'short' : 'long'}: ${showLength(length, unit)}, where ${formatCount(min)} to ${formatCount(max)} are wanted.`;
  const repeats = repetition(phrases, earlier);
  const shortfalls = [...(fits ? [] : [misfit]), ...repeats];
  return {
    heading,
    text,
    facts: draft.facts,
    length,
    target,
    phrases: new Set(phrases),
    shortfalls,
    problems: [...shortfalls, ...misquoted, ...structure(given)],
    badness: repeats.length + Math.sign(misquoted.length) / 2 + Math.abs(length - target) / Math.max(length, target),
  };
}

const MAX_FACTS_PER_SECTION = 8;
const MAX_FACT_LENGTH = 240;

/**
 * The facts of the sections so far, as a list of at most `room` characters. Each section's first fact is taken
 * before any section's second, so that neither the start of a long document nor its latest part is forgotten.
 */
function settledFacts(sections: readonly { readonly facts: readonly string[] }[], room: number): string {
  const lines = sections.map(({ facts }) =>
    facts.filter((fact) => fact.trim()).map((fact) => `- ${oneLine(fact, MAX_FACT_LENGTH)}`),
  );
  const kept = new Set<string>();
  let used = 0;
  for (let rank = 0; rank < MAX_FACTS_PER_SECTION; rank++) {
    for (const line of lines.flatMap((facts) => facts[rank] ?? [])) {
      if (kept.has(line) || used + line.length >= room) continue;
      kept.add(line);
      used += line.length + 1;
    }
  }
  return [...new Set(lines.flat())].filter((line) => kept.has(line)).join('\n');
}

const Draft = z.object({ text: z.string(), facts: z.array(z.string()).meta({ ifLocal: { maxItems: 4 } }) });

/** Every heading, with as much of its brief as there is room for. */
function showOutline({ sections }: Outline, room: number): string {
  const each = Math.floor(room / sections.length);
  return sections
    .map(({ heading, brief }, i) => oneLine(`${i + 1}. ${heading}: ${brief}`, Math.max(each, heading.length + 6)))
    .join('\n');
}

export async function writeSections(
  job: WritingJob,
  outline: Outline,
  findings: readonly string[],
): Promise<Section[]> {
  const room = await job.roomFor('agent');
  const system = await renderPrompt(job.ctx, 'document.section.system');
  const shared = {
    ...job.background(findings, room),
    title: outline.title,
    outline: showOutline(outline, room.outline),
  };
  const sources = await job.sources();
  const written: Section[] = [];
  for (const [i, planned] of outline.sections.entries()) {
    const { heading, brief } = planned;
    const number = String(i + 1);
    const length = showLength(planned.length, outline.unit);
    const ledger = settledFacts(written, room.ledger);
    const before = tail(written.at(-1)?.text ?? '', room.before);
    const values = { ...shared, ledger, before, number, heading, sectionBrief: brief, length };
    const section = await job.revise({
      key: `section ${number}`,
      role: 'agent',
      progress: `Writing section ${number} of ${outline.sections.length}: ${heading} (${length}).`,
      system,
      request: await renderPrompt(job.ctx, 'document.section', values),
      schema: Draft,
      check: (draft) => checkSection(draft, planned, outline, written, sources),
      retry: (problems) => renderPrompt(job.ctx, 'document.section.retry', { problems, length }),
    });
    written.push(section);
  }
  return written;
}
