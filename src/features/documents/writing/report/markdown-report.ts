// Gives a Markdown file that the agent has written its footnotes, its sources and the pictures of its charts.
import { isUtf8 } from 'node:buffer';
import { existsSync, readFileSync } from 'node:fs';
import { posix } from 'node:path';
import { type Command, type Context, type Run, remember, vetoOf, Workspace } from 'heddle/pack';
import { oneLine } from '../../../../lib/clip.ts';
import { lineEndOf, toLineFeeds } from '../../../../lib/line-ends.ts';
import { ownWords } from '../../../../lib/piped.ts';
import { contentKey, digestOf } from '../../../../lib/seen-files.ts';
import { sourcesOf } from '../../cite/run-sources.ts';
import { WRITING_GROUP } from '../../commands/write-document.ts';
import { drawnChart, parseChart, replaceChartBlocks, replaceDrawnCharts } from '../chart.ts';
import { CHART_SIGNATURE, chartSvg } from '../chart-svg.ts';
import { citesDocument, markersIn, toFootnotes, withNotes } from './footnotes.ts';
import { DOUBT } from './formats.ts';
import { checkSaved, saveFile, type Target } from './save-report.ts';

/** A project's own pages are never taken for reports, whatever examples they hold. */
const PROJECT_PAGE = /^(readme|changelog|contributing|agents|claude|skill)\b/i;

/** Gives the text with a picture for each chart, and what the model is told of them. */
async function drawCharts(markdown: string, { shown }: Target, ctx: Context) {
  const workspace = await ctx.require(Workspace);
  const { dir, name } = posix.parse(shown);
  const at = (file: string) => workspace.resolve(posix.join(dir, file), 'write');
  const stored = (file: string) => (existsSync(at(file)) ? readFileSync(at(file), 'utf8') : undefined);
  const isOurs = (file: string) => stored(file)?.includes(CHART_SIGNATURE) ?? true;
  const told: string[] = [];
  let number = 0;
  const text = replaceChartBlocks(markdown, (block) => {
    const chart = parseChart(block);
    if (typeof chart === 'string') return void told.push(`The chart "${oneLine(block, 40)}" stays as code: ${chart}.`);
    let file: string;
    do file = `${name.replace(/[^\p{L}\p{N}_.-]+/gu, '-')}-chart-${++number}.svg`;
    while (markdown.includes(file) || !isOurs(file));
    return drawnChart(chart, file);
  });
  const pictures = new Map<string, string>();
  replaceDrawnCharts(text.replace(DOUBT, ''), (block, file) => {
    const chart = parseChart(block);
    if (typeof chart === 'string') told.push(`${file} could not be drawn again: ${chart}.`);
    else if (isOurs(file) && stored(file) !== chartSvg(chart)) pictures.set(file, chartSvg(chart));
    return undefined;
  });
  for (const [file, content] of pictures) {
    const path = posix.join(dir, file);
    const command = ctx.command('write_file') as Command | undefined;
    const veto = command && (await vetoOf({ command, input: { path, content }, permissions: ['write'] }, ctx));
    if (!veto) await saveFile({ real: at(file), shown: path }, Buffer.from(content), ctx);
    told.push(veto ? `${path} was not drawn. ${veto.reason}` : `Drew ${path} from the table below it in the report.`);
  }
  return { text, told };
}

/** Gives what the model is told. A file that is no report is left exactly as it is. */
export async function finishMarkdown(
  file: Target,
  { isKnown, isWhole }: { isKnown: boolean; isWhole: boolean },
  run: Run,
  ctx: Context,
): Promise<string[]> {
  const bytes = readFileSync(file.real);
  if (!isUtf8(bytes) || PROJECT_PAGE.test(posix.basename(file.shown))) return [];
  const markdown = toLineFeeds(bytes.toString());
  const sources = await sourcesOf(run);
  const isCited = isKnown || markersIn(markdown).some((marker) => citesDocument(marker, sources));
  if (!isCited && !(isWhole && WRITING_GROUP.cue.test(ownWords(run.state.start.goal)))) return [];

  const footnoted = isCited ? toFootnotes(markdown, sources) : undefined;
  const { text, told } = await drawCharts(footnoted ? withNotes(footnoted) : markdown, file, ctx);
  if (text !== markdown) {
    const finished = Buffer.from(text.replaceAll('\n', lineEndOf(bytes.toString()) ?? '\n'));
    await saveFile(file, finished, ctx);
    if (isWhole) remember(ctx, contentKey(file.real), digestOf(finished));
  }
  if (!footnoted) return told;
  if (footnoted.notes.size > 0) told.unshift(`The citations in ${file.shown} are now footnotes, such as "words.[^1]".`);
  return [...told, (await checkSaved(file, { isWhole, failed: footnoted.problems }, run, ctx)) ?? ''];
}
