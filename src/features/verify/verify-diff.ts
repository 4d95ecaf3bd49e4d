// The verdict on changes that git shows, whoever made them.

import {
  type Check,
  type Context,
  currentSecrets,
  frontEndOf,
  gitChanges,
  isRemote,
  type Receipt,
  type RunInput,
  servedFlags,
  settingsFiles,
  settingsOf,
  unjudged,
  type Verdict,
  verifying,
} from 'heddle/pack';
import { isByProduct } from './classify-files.ts';
import { writeCriteria } from './criteria.ts';
import { experiment, type Observed } from './experiment/experiment.ts';
import { judge } from './judge.ts';
import { toMarkdown } from './receipt-markdown.ts';
import { workspaceTestCommands } from './runners/workspace-commands.ts';
import { verifySettings } from './settings.ts';
import { commandTrial } from './trials.ts';
import { refusalToClient, vetChecks } from './untrusted-requests.ts';
import { decideVerdict, type VerdictInput } from './verdict.ts';

interface VerifyInput extends Pick<RunInput, 'check' | 'requireVerified' | 'sandbox' | 'sandboxNetwork'> {
  readonly base?: string;
  readonly goal?: string;
  readonly dryRun?: boolean;
  readonly markdown?: boolean;
}

export interface DiffVerdict {
  readonly verdict: Verdict;
  readonly receipt: Receipt;
  /** The commit that the files were compared with. */
  readonly base: string | null;
  readonly files: readonly string[];
  readonly requireVerified?: true;
  readonly markdown?: string;
}

/** What a dry run gives. */
export interface PlannedChecks {
  readonly checks: readonly Pick<Check, 'name' | 'chosenBy'>[];
}

async function plannedChecks(commands: readonly string[], ctx: Context): Promise<PlannedChecks> {
  if (commands.length > 0) return { checks: commands.map((name) => ({ name, chosenBy: 'user' })) };
  return { checks: (await workspaceTestCommands(ctx)).map((name) => ({ name, chosenBy: 'project' })) };
}

export async function verifyDiff(input: VerifyInput, outer: Context): Promise<DiffVerdict | PlannedChecks> {
  const served = isRemote(outer.caller) ? servedFlags(outer) : undefined;
  // It can take as long as a run, and so counts as one among those that a server allows at once.
  using _slot = frontEndOf(outer).takeSlot?.();
  const { findBase } = await outer.require(gitChanges);
  const named = input.base === undefined ? undefined : findBase(input.base, outer);
  await using ctx = outer.scope({
    settings: [settingsOf(served ?? input)],
    guards: { noNetwork: served && !served.network },
  });
  // A branch must not choose how it is verified. The base's checks run where its tests do, and so need no more trust.
  if (named)
    ctx.bind(
      settingsFiles,
      (await outer.require(settingsFiles)).withWorkspaceText(named.read('heddle.toml'), 'verify'),
    );

  const { checks: configured } = await ctx.settings(verifySettings);
  const commands = [...new Set([...configured, ...(served?.check ?? []), ...input.check])];
  // A client that names the base chooses that commit's checks too.
  const clientsOwn = [...(named ? configured : []), ...input.check];
  if (served && clientsOwn.length > 0) await vetChecks(clientsOwn, served, outer);
  if (input.dryRun) return plannedChecks(commands, ctx);

  const base = named ?? findBase(undefined, outer);
  const { files: changed, submodules } = await base.changes();
  const files = changed.map((file) => ({ ...file, isOutput: isByProduct(file.path) }));
  const work = files.filter(({ isOutput }) => !isOutput);
  const { goal } = input;
  // A model that is not set up should say so before the tests take their time.
  const plan = goal && work.length > 0 ? await writeCriteria([goal], [], ctx) : undefined;
  const observed: Observed =
    work.length + commands.length === 0
      ? { checks: [], altered: [] }
      : await experiment(
          {
            changes: files,
            since: base.time,
            submodules,
            isBuilt: base.isIgnored,
            checks: commands.map((command) => commandTrial(command, 'user')),
            refusal: async (command) => served && refusalToClient(command, outer),
            keepsBehaviour: async () => (plan ? plan.intent === 'refactor' && 'asked' : 'assumed'),
          },
          ctx,
        );

  const criteria = plan?.criteria ?? [];
  let all: VerdictInput = {
    ...observed,
    subject: work.length > 0 ? observed.subject : undefined,
    criteria: unjudged(criteria),
  };
  if (goal && plan && decideVerdict(all).verdict !== 'rejected') {
    ctx.emit(verifying('Judging the change against its goal'));
    all = { ...all, ...(await judge({ words: [goal], criteria, looks: plan.looks, files: work, observed: all }, ctx)) };
  }
  const { verdict, reason } = decideVerdict(all);
  const { checks, altered, lines, specialCases } = all;
  const receipt = (await currentSecrets(ctx)).hideAll({
    reason,
    criteria: all.criteria,
    checks,
    commands: [],
    altered,
    lines,
    specialCases,
  });
  return {
    verdict,
    receipt,
    base: base.commit ?? null,
    files: work.map(({ path }) => path),
    requireVerified: input.requireVerified || served?.requireVerified || undefined,
    markdown: input.markdown ? toMarkdown({ verdict, receipt }) : undefined,
  };
}
