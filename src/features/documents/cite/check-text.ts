import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Finishing, type Review, type Run, renderPrompt } from 'heddle/pack';
import { listCitations } from './format.ts';
import { type CheckedText, type Marking, markClaims } from './mark-claims.ts';
import { type Marker, replaceMarkers } from './markers.ts';
import { callsIn, isPassage, sourcesOf, withoutPlace } from './run-sources.ts';

const DOCUMENT = /\.(pdf|docx|pptx|xlsx|epub|ipynb|csv|md|txt|html?)$/i;

/** Checks the citations and the cited numbers in any text of a run, against all that the run may cite. */
export async function checkText(text: string, run: Run, { mark }: Pick<Marking, 'mark'> = {}): Promise<CheckedText> {
  // Elsewhere "[1]" and "[P1]" have their own meanings, such as an index or a bug's priority.
  const calls = callsIn(run.state);
  const searched = calls.some(({ name }) => name === 'search');
  const usedDocuments = searched || calls.some(({ observation }) => observation.includes('\nTo cite it'));
  const markers: Marker[] = [];
  replaceMarkers(text, (marker) => {
    markers.push(marker);
    return undefined;
  });
  const isBare = ({ form }: Marker) => form === 'loose' || form === 'number';
  const mayCite = (marker: Marker) => !isBare(marker) || (marker.form === 'loose' ? searched : usedDocuments);
  if (!markers.some(mayCite)) return { text, citations: [], problems: [] };

  const sources = await sourcesOf(run);
  const { workspace } = run.ctx.place;
  function namesSource({ form, cited }: Marker): boolean {
    if (form !== 'quoted' && form !== 'figure') return false;
    const path = withoutPlace(cited);
    const exists = workspace !== null && existsSync(join(workspace, path));
    return (
      isPassage(cited) ||
      DOCUMENT.test(path) ||
      exists ||
      sources.lookUp(cited).some(({ computed }) => usedDocuments || !computed)
    );
  }
  const citesAny = usedDocuments || markers.some(namesSource);
  const isCitation = (marker: Marker) =>
    marker.form === 'calc' ? citesAny : isBare(marker) ? mayCite(marker) : namesSource(marker);
  return markClaims(text, sources, isCitation, { asked: sources.asked, mark });
}

/** A run's answer goes back once if its citations fail. */
export async function reviewCitations({ answer, objections }: Finishing, run: Run): Promise<Review | undefined> {
  const { text, citations, problems } = await checkText(answer, run);
  if (citations.length === 0) return text === answer ? undefined : { answer: text };
  const listed = problems.map((problem) => `- ${problem}`).join('\n');
  return {
    answer: `${text}\n\n${listCitations(citations)}`,
    citations,
    objection:
      listed && objections === 0 ? await renderPrompt(run.ctx, 'citations.failed', { problems: listed }) : undefined,
  };
}
