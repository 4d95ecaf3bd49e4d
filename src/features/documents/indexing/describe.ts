// `heddle index --describe`: counts the figures, states the cost, asks, and has a model describe each.
import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { basename } from 'node:path';
import {
  type Context,
  currentSecrets,
  HeddleError,
  Meter,
  Models,
  notice,
  Readers,
  renderPrompt,
  type Source,
  seekConsent,
  toFailure,
  warning,
} from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import type { FigurePlace } from '../../../lib/figures.ts';
import { formatCost, plural } from '../../../lib/format.ts';
import { progressOf } from '../../../lib/progress.ts';
import { UsageMeter } from '../ask/usage-meter.ts';
import type { DocumentIndex } from '../document-index.ts';
import { type Facts, HASH, under } from '../indexed-file.ts';
import { DESCRIPTION, PASSED_OVER, pictureKey, placesIn, savedDescriptions } from './descriptions.ts';

export interface Described {
  readonly described: number;
  /** Those that are still to do. */
  readonly remaining: number;
  readonly costUsd: number | null;
  /** Why it ended early. */
  readonly stopped: string | null;
}

interface Options {
  readonly password?: string;
  readonly maxCost?: number;
}

interface Figure {
  readonly source: Source<Facts>;
  readonly place: FigurePlace;
  readonly placeName: string;
  readonly key: string;
}

const USUAL_REQUEST = { inputTokens: 1800, outputTokens: 300 };
const MAX_DESCRIPTION_LENGTH = 1200;
/** Faults of one picture's request. Any other would meet the next picture too. */
const OWN_FAULTS = ['context_overflow', 'request_rejected', 'damaged', 'too_large', 'empty_reply'];

/** The model that would describe figures, if one is set that may take pictures. */
export async function viewerOf(ctx: Context) {
  return (await ctx.require(Models)).viewer?.(USUAL_REQUEST);
}

/** Draws figures, and holds one file at a time. */
function drawer(index: DocumentIndex, readers: Readers, password: string | undefined) {
  let latest: { name: string; bytes: Buffer } | undefined;
  return async ({ name, facts }: Source<Facts>, place: FigurePlace): Promise<Buffer> => {
    if (latest?.name !== name) {
      const bytes = await readFile(index.pathOf(name) ?? '');
      if (hash(HASH, bytes) !== facts.hash) throw new HeddleError('damaged', 'It has changed since it was indexed.');
      latest = { name, bytes };
    }
    const file = { name: basename(name), bytes: latest.bytes, password };
    return Buffer.from(await readers.picture(file, place, index.ctx.signal));
  };
}

type Draw = ReturnType<typeof drawer>;

/** The figures of the files that are here and lack a description. */
async function findFigures(index: DocumentIndex, roots: readonly string[], draw: Draw): Promise<Figure[]> {
  const { isDecoration } = await import('../../../lib/pictures/figure.ts');
  const sources = (await index.store.sources(under(roots))).filter(
    ({ name, facts }) => facts.figures && index.isHere(name),
  );
  const advance = progressOf(index.ctx, 'Finding figures in', { count: sources.length, noun: 'file' });
  const figures: Figure[] = [];
  for (const source of sources) {
    const problems: string[] = [];
    for (const [placeName, place] of placesIn(await index.store.chunksOf([source.name]))) {
      try {
        let key = source.facts.pictures?.[placeName];
        if (key === undefined) {
          const bytes = await draw(source, place);
          key = (await isDecoration(bytes)) ? PASSED_OVER : pictureKey(bytes);
        }
        figures.push({ source, place, placeName, key });
      } catch (error) {
        index.ctx.signal.throwIfAborted();
        problems.push(messageOf(error));
        // Such as a drawing in a format that cannot be shown, which no second try would change.
        if (toFailure(error).code === 'unsupported') figures.push({ source, place, placeName, key: PASSED_OVER });
      }
    }
    if (problems.length > 0)
      index.ctx.emit(
        warning(
          `${plural(problems.length, 'figure')} of ${index.shownName(source.name)} cannot be described. ${problems[0]}`,
        ),
      );
    advance();
  }
  return figures;
}

async function stateCostAndAsk(count: number, { maxCost }: Options, ctx: Context): Promise<void> {
  const viewer = await viewerOf(ctx);
  if (!viewer)
    throw new HeddleError(
      'not_ready',
      'The files are indexed, but no model that takes pictures is set. Set HEDDLE_MODEL_VISION to one.',
    );
  const [unpriced] = maxCost ? await (await ctx.require(Models)).unpriced('vision') : [];
  if (unpriced)
    throw new HeddleError(
      'not_ready',
      `A limit in dollars cannot be kept, because the price of ${unpriced} is unknown. Set it under [models.catalog."${unpriced}"].`,
    );
  const cost =
    viewer.costUsd === undefined ? 'whose price is unknown' : `for about ${formatCost(viewer.costUsd * count)}`;
  const limit = maxCost ? ` It stops at ${formatCost(maxCost)}.` : '';
  ctx.emit(
    notice(`Describing ${plural(count, 'figure')} takes ${plural(count, 'request')} to ${viewer.id}, ${cost}.${limit}`),
  );
  const refusal = await seekConsent(ctx, {
    command: 'index',
    input: { describe: true },
    permissions: ['write'],
    summary: `This sends ${plural(count, 'picture')} to ${viewer.id}, ${cost}.`,
  });
  if (refusal)
    throw new HeddleError(
      refusal.code,
      `The files are indexed, but no figure was described. ${refusal.code === 'consent_required' ? 'That cost needs consent.' : ''}`.trim(),
    );
}

async function describeEach(
  figures: readonly Figure[],
  index: DocumentIndex,
  draw: Draw,
  { maxCost }: Options,
): Promise<Described> {
  const { forModel } = await import('../../../lib/pictures/figure.ts');
  await using ctx = index.ctx.scope();
  const meter = new UsageMeter(index.ctx.bound(Meter), maxCost);
  ctx.bind(Meter, meter);
  const [models, secrets] = [await ctx.require(Models), await currentSecrets(ctx)];
  const system = await renderPrompt(ctx, 'figures.describe', {});
  const advance = progressOf(ctx, 'Describing', { count: figures.length, noun: 'figure' });
  let described = 0;
  let stopped: string | null = null;
  for (const { source, place, placeName, key } of figures) {
    const name = `${index.shownName(source.name)}, ${placeName}`;
    try {
      const picture = await forModel(await draw(source, place), name);
      const question = 'page' in place ? 'Describe the figures on this page.' : 'Describe this picture.';
      const answer = await models.look({ system, question, picture });
      if (!answer) throw new HeddleError('empty_reply', 'The model gave an empty reply.');
      await index.store.setNote(
        DESCRIPTION + key,
        oneLine(secrets.hide(answer), MAX_DESCRIPTION_LENGTH).toWellFormed(),
      );
      described++;
    } catch (error) {
      ctx.signal.throwIfAborted();
      const { code, reason } = toFailure(error);
      if (OWN_FAULTS.includes(code)) ctx.emit(warning(`${name} was not described. ${reason}`));
      else stopped = reason;
    }
    if (stopped) break;
    advance();
  }
  return { described, remaining: figures.length - described, costUsd: meter.usage.costUsd ?? null, stopped };
}

/** Has each file that gained a description read again by the next update, which puts it in the text. */
async function markForReading(index: DocumentIndex, figures: readonly Figure[]): Promise<void> {
  const saved = await savedDescriptions(index.store);
  using _lock = await index.lock('reading');
  const settled = figures.filter(({ key }) => key === PASSED_OVER || saved.has(key));
  for (const [{ name, facts: then }, own] of Map.groupBy(settled, ({ source }) => source)) {
    const [now] = await index.store.sources([name]);
    if (!now || now.facts.hash !== then.hash) continue;
    const pictures = {
      ...now.facts.pictures,
      ...Object.fromEntries(own.map(({ placeName, key }) => [placeName, key])),
    };
    await index.store.put([{ name, facts: { ...now.facts, pictures, isDue: true } }]);
  }
}

export async function describeFigures(
  index: DocumentIndex,
  roots: readonly string[],
  options: Options,
): Promise<Described> {
  using _lock = await index.lock('describing');
  const draw = drawer(index, await index.ctx.require(Readers), options.password);
  const figures = await findFigures(index, roots, draw);
  const saved = await savedDescriptions(index.store);
  const lacking = figures.filter(({ key }) => key !== PASSED_OVER && !saved.has(key));
  const toDo = [...Map.groupBy(lacking, ({ key }) => key).values()].flatMap((copies) => copies[0] ?? []);
  if (toDo.length > 0) await stateCostAndAsk(toDo.length, options, index.ctx);
  const result =
    toDo.length > 0
      ? await describeEach(toDo, index, draw, options)
      : { described: 0, remaining: 0, costUsd: 0, stopped: null };
  await markForReading(index, figures);
  return result;
}
