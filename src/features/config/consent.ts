import { appendFileSync, existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import {
  type Cleanup,
  type Context,
  CopiedFrom,
  CurrentRun,
  defineCommand,
  defineSettings,
  isTable,
  produced,
  StandingConsent,
  surfacesOf,
} from 'heddle/pack';
import * as z from 'zod';
import { readBounded } from '../../lib/bounded-file.ts';
import { columns, plural } from '../../lib/format.ts';
import { parseJson } from '../../lib/json.ts';
import { replaceFile } from '../../lib/write-file.ts';
import { covers, describeRule, mentions, offerFor, parseRule, type Rule, rulesFor } from './consent-rules.ts';

// Consent that was given ahead of time: the rules in the settings, and the approvals that a person asked to keep.

export interface SavedRule extends Rule {
  readonly workspace: string | null;
  /** Absent from a rule that holds for every session. */
  readonly sessionId?: string;
}

const MAX_MEGABYTES = 100;

const fileOf = (ctx: Context) => join(ctx.home, 'approvals.jsonl');
const asLines = (rules: readonly SavedRule[]) => rules.map((rule) => `${JSON.stringify(rule)}\n`).join('');

export function readSaved(ctx: Context): SavedRule[] {
  if (!existsSync(fileOf(ctx))) return [];
  const rules = readBounded(fileOf(ctx), MAX_MEGABYTES).toString().split('\n').map(parseJson);
  return rules.filter((rule): rule is SavedRule => isTable(rule) && typeof rule.command === 'string');
}

const keepOnly = (ctx: Context, rules: readonly SavedRule[]) =>
  replaceFile(fileOf(ctx), Buffer.from(asLines(rules)), { mode: 0o600, keepLinks: false });

export const consentSettings = defineSettings({
  section: 'consent',
  schema: z.strictObject({
    allow: z.array(z.string()).default([]).describe('Rules that give consent ahead of time, as --allow does'),
  }),
  pinned: true,
  joined: ['allow'],
  needsTrust: () => true,
});

/** A host is allowed for the project, and so for its copies too. */
const workspaceFor = ({ host }: Rule, ctx: Context) => (host && ctx.bound(CopiedFrom)?.root) || ctx.place.workspace;

/** `all` adds the saved approvals to the rules `given` in the settings, and reads them afresh each time. */
export async function rulesInForce(ctx: Context) {
  const isTool = (name: string) =>
    [ctx.command(name) ?? []].flat().some((command) => surfacesOf(command).includes('model'));
  const given = (await ctx.settings(consentSettings)).allow.map((text) => parseRule(text, isTool));
  const all = (): Rule[] => [
    ...given,
    ...readSaved(ctx).filter(
      (rule) =>
        rule.workspace === workspaceFor(rule, ctx) &&
        [undefined, ctx.bound(CurrentRun)?.sessionId].includes(rule.sessionId),
    ),
  ];
  return { given, all };
}

export async function standingConsent(ctx: Context): Promise<StandingConsent> {
  const { given, all: rules } = await rulesInForce(ctx);
  const sessionId = () => ctx.bound(CurrentRun)?.sessionId;
  return {
    covers: (request) => covers(rules(), request),
    mentions: (command) => mentions(rules(), command),
    named: () => given.flatMap(({ command, host }) => (host ? [] : (command ?? []))),
    hosts: () => rules().flatMap(({ host }) => host ?? []),
    offer: offerFor,
    remember(request, extent) {
      if (extent === 'session' && !sessionId()) return;
      const scope = { sessionId: extent === 'session' ? sessionId() : undefined };
      const kept = rulesFor(request).map((rule) => ({ ...rule, workspace: workspaceFor(rule, ctx), ...scope }));
      mkdirSync(ctx.home, { recursive: true, mode: 0o700 });
      appendFileSync(fileOf(ctx), asLines(kept), { mode: 0o600 });
    },
  };
}

/** Reading the rules at the start also refuses a bad one before anything is spent. */
export async function consentInstructions(ctx: Context): Promise<string | undefined> {
  await ctx.require(StandingConsent);
  const { allow } = await ctx.settings(consentSettings);
  return allow.length > 0
    ? `The user has consented ahead of time to: ${allow.map((rule) => JSON.stringify(rule)).join(', ')}.`
    : undefined;
}

/** They quote the session's calls, and a later session of the same name must not inherit them. */
export const forgetSession: Required<Cleanup>['session'] = async ({ id }, ctx) => {
  const saved = readSaved(ctx);
  const others = saved.filter(({ sessionId }) => sessionId !== id);
  if (others.length < saved.length) keepOnly(ctx, others);
};

export const approvals = defineCommand({
  name: 'approvals',
  description: 'List the approvals that were saved for this workspace, or forget them.',
  permissions: ['write'],
  input: () => z.strictObject({ forget: z.boolean().default(false).describe('Forget them all') }),
  run({ forget }, ctx) {
    const { true: here = [], false: others = [] } = Object.groupBy(readSaved(ctx), (rule) =>
      String(rule.workspace === ctx.place.workspace),
    );
    if (forget && here.length > 0) keepOnly(ctx, others);
    return produced({ approvals: here, forgotten: forget });
  },
  render({ approvals, forgotten }) {
    if (forgotten) return `Forgot ${plural(approvals.length, 'approval')}.`;
    const rows = approvals.map((rule) => [rule.sessionId ? `session ${rule.sessionId}` : 'always', describeRule(rule)]);
    return rows.length > 0 ? columns([['FOR', 'ALLOWED'], ...rows]) : 'No approvals are saved for this workspace.';
  },
});
