import {
  Cleanup,
  type Context,
  CurrentRun,
  defineCommand,
  definePack,
  defineSettings,
  produced,
  provide,
  RunHooks,
  StandingConsent,
  surfacesOf,
} from 'heddle/pack';
import * as z from 'zod';
import { columns, plural } from '../../../lib/format.ts';
import { covers, mentions, parseRule, rulesFor } from './rules.ts';
import { keepOnly, readSaved, save } from './saved.ts';

const consentSettings = defineSettings({
  section: 'consent',
  schema: z.strictObject({
    allow: z.array(z.string()).default([]).describe('Rules that give consent ahead of time, as --allow does'),
  }),
  pinned: true,
  joined: ['allow'],
  needsTrust: () => true,
});

async function standingConsent(ctx: Context): Promise<StandingConsent> {
  const isTool = (name: string) =>
    [ctx.command(name) ?? []].flat().some((command) => surfacesOf(command).includes('model'));
  const given = (await ctx.settings(consentSettings)).allow.map((text) => parseRule(text, isTool));
  const { workspace } = ctx.place;
  const sessionId = () => ctx.bound(CurrentRun)?.sessionId;
  const rules = () => [
    ...given,
    ...readSaved(ctx).filter(
      (rule) => rule.workspace === workspace && [undefined, sessionId()].includes(rule.sessionId),
    ),
  ];
  return {
    covers: (request) => covers(rules(), request),
    mentions: (command) => mentions(rules(), command),
    named: () => given.flatMap(({ command }) => command ?? []),
    remember(request, extent) {
      if (extent === 'session' && !sessionId()) return;
      save(
        ctx,
        rulesFor(request).map((rule) => ({
          ...rule,
          workspace,
          sessionId: extent === 'session' ? sessionId() : undefined,
        })),
      );
    },
  };
}

/** Reading the rules at the start also refuses a bad one before anything is spent. */
const briefing: Required<RunHooks>['instructions'] = async (ctx) => {
  await ctx.require(StandingConsent);
  const { allow } = await ctx.settings(consentSettings);
  return allow.length > 0
    ? `The user has consented ahead of time to: ${allow.map((rule) => JSON.stringify(rule)).join(', ')}.`
    : undefined;
};

/** They quote the session's calls, and a later session of the same name must not inherit them. */
const forgetSession: Required<Cleanup>['session'] = async ({ id }, ctx) => {
  const saved = readSaved(ctx);
  const others = saved.filter(({ sessionId }) => sessionId !== id);
  if (others.length < saved.length) keepOnly(ctx, others);
};

const approvals = defineCommand({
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
    const rows = approvals.map((rule) => [
      rule.command ?? '',
      String(rule.permissions),
      rule.sessionId ? `session ${rule.sessionId}` : 'always',
      rule.words?.join(' ') ?? rule.input ?? '',
    ]);
    return rows.length > 0
      ? columns([['TOOL', 'CLASS', 'FOR', 'CALL'], ...rows])
      : 'No approvals are saved for this workspace.';
  },
});

export const consentPack = definePack({
  name: 'consent',
  settings: [consentSettings],
  commands: [approvals],
  provides: [
    provide(StandingConsent, standingConsent, { lifetime: 'run' }),
    provide(RunHooks, () => ({ instructions: briefing }), { name: 'consent' }),
    provide(Cleanup, () => ({ session: forgetSession }), { name: 'consent' }),
  ],
});
