import { type ChatRole, type Context, Models, textOf } from 'heddle/pack';
import { clip } from '../../../lib/clip.ts';
import type { WorkflowJob } from './job.ts';

const ASSUMED_WINDOW = 32_000;

/** How many characters each part of a request may take. Together they are about half of the model's window. */
export async function roomOf(ctx: Context, role: ChatRole) {
  const { contextTokens = ASSUMED_WINDOW } = await (await ctx.require(Models)).prepare(role);
  const share = (ofWindow: number, most: number) => Math.max(200, Math.min(most, Math.floor(contextTokens * ofWindow)));
  return {
    goal: share(0.5, 100_000),
    earlier: share(0.2, 20_000),
    findings: share(0.4, 24_000),
    outline: share(0.3, 12_000),
    ledger: share(0.3, 12_000),
    before: share(0.1, 1200),
    draft: share(0.6, 20_000),
    /** In words: what one reply can hold. */
    section: share(0.125, 1500),
  };
}

export type Room = Awaited<ReturnType<typeof roomOf>>;

/** What every request says of the job. */
export function backgroundOf(job: WorkflowJob, findings: readonly string[], room: Room) {
  const said = job.earlier.flatMap((message) => {
    const text = textOf(message.parts);
    return text ? `${message.role}: ${text}` : [];
  });
  const each = Math.max(100, Math.floor(room.findings / findings.length));
  return {
    goal: clip(job.goal, room.goal),
    criteria: job.criteria.map((criterion) => `- ${criterion}`).join('\n'),
    earlier: clip(said.join('\n'), room.earlier),
    findings: findings.map((finding) => clip(finding, each)).join('\n\n'),
  };
}
