import {
  type Context,
  type Criterion,
  currentSecrets,
  type FileVersion,
  Models,
  outputLimitOf,
  type Part,
  patches,
  Readers,
  renderPrompt,
  toFailure,
  unjudged,
  warning,
} from 'heddle/pack';
import * as z from 'zod';
import { clip, oneLine } from '../../lib/clip.ts';
import { messageOf } from '../../lib/errors.ts';
import { indent, numbered } from '../../lib/format.ts';
import { isPictureName } from '../../lib/pictures/formats.ts';
import { lineOf, receiptRows } from '../../lib/receipt.ts';
import type { Action } from './call-history.ts';
import { isTest } from './classify-files.ts';
import { requestOf } from './criteria.ts';
import type { Observed } from './experiment/experiment.ts';
import { heldToPictures, type Looks, viewsOf } from './looks/criteria.ts';
import { partsOf, picturesToJudge } from './looks/judge-pictures.ts';
import type { Reference } from './looks/references.ts';
import { decideVerdict } from './verdict.ts';

const MAX_REASON_LENGTH = 500;
const MIN_CALL_LENGTH = 300;
const MAX_CALL_LENGTH = 2000;
const MIN_PATCH_LENGTH = 400;

const finding = z.object({
  reason: z.string().meta({ description: 'What shows it, in a sentence', ifLocal: { maxLength: 200 } }),
  status: z.enum(['met', 'unmet', 'blocked']),
  steps: z.array(z.int()).meta({ description: 'The steps that show it, if any do', ifLocal: { maxItems: 4 } }),
});

/** All that the judge is told. It has none of the agent's reasoning. */
export interface Work {
  readonly words: readonly string[];
  readonly criteria: readonly string[];
  readonly looks?: Looks;
  readonly files: readonly { readonly path: string; readonly before?: FileVersion; readonly after?: FileVersion }[];
  readonly observed: Observed;
  /** For a run's work. */
  readonly run?: {
    readonly id: string;
    readonly actions: readonly Action[];
    readonly answer: string;
    readonly step: number;
    /** The user's. */
    readonly pictures: readonly Reference[];
  };
}

/** The last calls that fit, each with an even share of the room. What the file tools wrote is in the diff. */
function describeActions(actions: readonly Action[], room: number): string {
  const shown = actions.slice(-Math.floor(room / MIN_CALL_LENGTH));
  const share = Math.min(MAX_CALL_LENGTH, room / shown.length);
  const lines = shown.map(({ step, name, input, observation, files, evidence }) => {
    if (files.length > 0 && !evidence) return `Step ${step}: ${name} ${oneLine(files.join(', '), share)}`;
    const call = clip(JSON.stringify(input), share / 2).replaceAll('\n', ' ');
    // Indented, so that nothing in a result can pass for a step.
    return `Step ${step}: ${name} ${call}\n${indent(clip(observation, share - call.length), '    ')}`;
  });
  const left = actions.length - shown.length;
  return [left > 0 && `(${left} earlier calls are left out.)`, ...lines].filter(Boolean).join('\n');
}

/** A Word file or a PDF as its text, since its bytes tell a judge nothing. */
async function readable(version: FileVersion | undefined, name: string, ctx: Context) {
  const readers = await ctx.require(Readers);
  if (version?.kind !== 'file' || !version.content || isPictureName(name) || !readers.isPacked(name)) return version;
  const document = await readers.read({ name, bytes: version.content }, ctx.signal).catch(() => undefined);
  const lines = document?.blocks.map(({ text }) => `${text}\n`);
  return lines ? { ...version, content: Buffer.from(lines.join('')) } : version;
}

/** Source comes first. A short patch is given whole, and the long ones share what is left. */
async function describeFiles(files: Work['files'], room: number, ctx: Context): Promise<string> {
  const { toPatch } = await ctx.require(patches);
  const ordered = files.toSorted((a, b) => Number(isTest(a.path)) - Number(isTest(b.path)));
  const shown = ordered.slice(0, Math.floor(room / MIN_PATCH_LENGTH));
  const secrets = await currentSecrets(ctx);
  const texts: string[] = [];
  for (const { path, ...file } of shown) {
    const [before, after] = [await readable(file.before, path, ctx), await readable(file.after, path, ctx)];
    texts.push(secrets.hide(toPatch({ before, after }, path), path));
  }
  let share = room;
  for (const [index, { length }] of texts.toSorted((a, b) => a.length - b.length).entries()) {
    share = room / (texts.length - index);
    if (length > share) break;
    room -= length;
  }
  const left = ordered.slice(shown.length).map(({ path }) => path);
  const rest = left.length > 0 ? [`(Also changed: ${oneLine(left.join(', '), 1000)})`] : [];
  return indent([...texts.map((patch) => clip(patch, share).trimEnd()), ...rest].join('\n'), '    ');
}

async function ask(
  { words, criteria, files, observed, run }: Work,
  pictures: readonly Part[],
  ctx: Context,
): Promise<Criterion[]> {
  const models = await ctx.require(Models);
  const room = Math.max(2000, Math.min(outputLimitOf(ctx), (await models.prepare('judge')).contextTokens ?? Infinity));
  const { reason } = decideVerdict({ ...observed, criteria: [] });
  const text = await renderPrompt(ctx, 'judge.case', {
    goal: requestOf(words, room / 4),
    diff: await describeFiles(files, room * 1.5, ctx),
    steps: run ? describeActions(run.actions, room / 2) : '',
    answerStep: String(run?.step ?? ''),
    answer: indent(clip(run?.answer ?? '', room / 4), '    '),
    facts: clip(
      [reason, ...receiptRows({ ...observed, criteria: [] }, { isFull: true }).map(lineOf)].join('\n'),
      room / 4,
    ),
    criteria: numbered(criteria),
  });
  const { value } = await models.structured('judge', {
    system: await renderPrompt(ctx, 'judge.system'),
    messages: [{ role: 'user', parts: [...pictures, { type: 'text', text }] }],
    schema: z.object({ findings: z.array(finding).length(criteria.length) }),
  });
  const exists = (step: number) => step === run?.step || run?.actions.some((action) => action.step === step);
  return value.findings.map(({ status, reason, steps }, index) => ({
    text: criteria[index] ?? '',
    status,
    reason: oneLine(reason, MAX_REASON_LENGTH),
    steps: [...new Set(steps)].filter(exists).sort((a, b) => a - b),
  }));
}

/** A judge that takes no pictures is asked in words, and its word on looks then counts only against. */
async function askWithPictures(work: Work, ctx: Context): Promise<Criterion[]> {
  const { looks = [], run } = work;
  const views = viewsOf(work.observed.checks);
  const all = run && looks.length + views.length > 0 ? picturesToJudge(run, views, ctx) : [];
  const { seesPictures } = await (await ctx.require(Models)).prepare('judge');
  let sent = seesPictures === false ? [] : all;
  const found = await ask(work, await partsOf(sent), ctx).catch((error: unknown) => {
    if (sent.length === 0 || !['pictures_unsupported', 'request_rejected'].includes(toFailure(error).code)) throw error;
    sent = [];
    return ask(work, [], ctx);
  });
  const seen = (['page', 'desktop'] as const).find((kind) => sent.some(({ of }) => of === kind)) ?? 'nothing';
  const pictures = run?.pictures.map(({ name }) => name) ?? [];
  return heldToPictures(found, looks, { views, pictures, seen, hasScreenshot: all.length > 0 });
}

/** Asks a model with a fresh context, once, about each criterion. If it gives no findings, that is the obstacle. */
export async function judge(work: Work, ctx: Context): Promise<{ criteria: Criterion[]; obstacle?: string }> {
  try {
    return { criteria: await askWithPictures(work, ctx) };
  } catch (error) {
    ctx.signal.throwIfAborted();
    const obstacle = `The judge failed: ${oneLine(messageOf(error), 300)}`;
    ctx.emit(warning(obstacle));
    return { criteria: unjudged(work.criteria), obstacle };
  }
}
