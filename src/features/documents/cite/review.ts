import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Context, CurrentRun, type Finishing, isTable, type Review, renderPrompt, Workspace } from 'heddle/pack';
import { withoutLineNumbers } from '../../../lib/line-numbers.ts';
import { countBreaks } from '../location.ts';
import { Citations, type Shown, shownPassage } from './check.ts';
import { type Citable, listCitations, markOf, passageKey } from './format.ts';
import { type Marker, replaceMarkers } from './markers.ts';

const PLACE_LINE = /^\[(?:Page (?<page>\d+)|Slide (?<slide>\d+)|Sheet (?<sheet>.+))\]$/gm;
/** What `read_file` adds after a file's own text. */
const FOOTERS =
  /(?:\n(?:\[(?:Lines \d|This line is too long|Not shown:|The file is saved).*\]|To cite it, write .*)){1,4}$/;

const DOCUMENT = /\.(pdf|docx|pptx|xlsx|epub|csv|md|txt|html?)$/i;

const isPassage = (cited: string) => /^P\d+$/.test(cited);

/** Models add a place, as in "a.md:3" or "a.pdf, page 2". Code works the true one out. */
const withoutPlace = (cited: string) =>
  cited.replace(/:[\d:-]+$|,? \(?(?:pp?\.|(?:page|line|slide|sheet|row)s?\b).*$/i, '');

/** What one `read_file` call showed. A packed document's lines are the tool's own, so its place is a page or the like. */
function shownFile(source: string, firstLine: number, observation: string): Shown {
  const body = observation.replace(FOOTERS, '');
  const isPacked = observation.slice(body.length).includes('To cite it');
  const text = isPacked ? body : withoutLineNumbers(body, firstLine);
  return {
    source,
    text,
    locate({ start, end }) {
      if (!isPacked) return { lines: [firstLine + countBreaks(text, 0, start), firstLine + countBreaks(text, 0, end)] };
      const { page, slide, sheet } = [...text.slice(0, start).matchAll(PLACE_LINE)].at(-1)?.groups ?? {};
      return { ...(page && { page: Number(page) }), ...(slide && { slide: Number(slide) }), ...(sheet && { sheet }) };
    },
  };
}

/** Checks the citations in a run's answer against what the run's own calls showed the model. */
export async function reviewCitations(
  { answer, calls, objections }: Finishing,
  ctx: Context,
): Promise<Review | undefined> {
  const workspace = ctx.place.workspace === null ? undefined : await ctx.require(Workspace);
  const sourceAt = (path: string) => {
    try {
      return workspace?.display(workspace.resolve(path, 'read')) ?? path;
    } catch {
      return path;
    }
  };
  const passage = (id: string | undefined): Shown[] => {
    const stored = ctx.bound(CurrentRun)?.recall(passageKey(Number(id)));
    return stored ? [shownPassage(JSON.parse(stored) as Citable)] : [];
  };
  const shown = calls.toReversed().flatMap(({ name, input, observation }): Shown[] => {
    if (name === 'search') return [...observation.matchAll(/^\[P(\d+)\]/gm)].flatMap(([, id]) => passage(id));
    const isRead = name === 'read_file' && isTable(input) && typeof input.path === 'string';
    return isRead ? [shownFile(sourceAt(String(input.path)), Number(input.offset) || 1, observation)] : [];
  });
  const filesNamed = (name: string) => shown.filter(({ source }) => source === sourceAt(name));
  const lookUp = (cited: string) =>
    isPassage(cited) ? passage(cited.slice(1)) : [...new Set([cited, withoutPlace(cited)])].flatMap(filesNamed);

  // Elsewhere "[1]" and "[P1]" have their own meanings, such as an index or a bug's priority.
  const searched = calls.some(({ name }) => name === 'search');
  const usedDocuments = searched || calls.some(({ observation }) => observation.includes('\nTo cite it'));
  function isCitation({ form, cited }: Marker): boolean {
    if (form !== 'quoted') return form === 'loose' ? searched : usedDocuments;
    const path = withoutPlace(cited);
    const exists = ctx.place.workspace !== null && existsSync(join(ctx.place.workspace, path));
    return isPassage(cited) || DOCUMENT.test(path) || exists || lookUp(cited).length > 0;
  }
  const prose = replaceMarkers(answer, (marker) => (isCitation(marker) ? '' : undefined));
  const citations = new Citations(lookUp, prose);
  const marked = replaceMarkers(answer, (marker) =>
    isCitation(marker) ? markOf(citations.add(marker.cited, marker.quote)) : undefined,
  );
  if (citations.all.length === 0) return undefined;

  const problems = citations.all.flatMap((citation) => (citation.supported ? [] : `- ${citation.problem}`));
  const mayObject = problems.length > 0 && objections === 0;
  return {
    answer: `${marked}\n\n${listCitations(citations.all)}`,
    citations: citations.all,
    objection: mayObject
      ? await renderPrompt(ctx, 'citations.failed', { problems: [...new Set(problems)].join('\n') })
      : undefined,
  };
}
