// The verdict on changes that git shows, whoever made them.

import {
  type Context,
  currentSecrets,
  gitChanges,
  isRemote,
  notice,
  type Receipt,
  type RunInput,
  servedFlags,
  settingsFiles,
  settingsOf,
  type Verdict,
} from 'heddle/pack';
import { isByProduct } from './classify-files.ts';
import { writeCriteria } from './criteria.ts';
import { experiment, type Observed } from './experiment/experiment.ts';
import { judge, unjudgedCriteria } from './judge.ts';
import { toMarkdown } from './receipt-markdown.ts';
import { verifySettings } from './settings.ts';
import { commandTrial } from './trials.ts';
import { refusalToClient, vetChecks } from './untrusted-requests.ts';
import { decideVerdict, type VerdictInput } from './verdict.ts';

interface VerifyInput extends Pick<RunInput, 'check' | 'requireVerified' | 'sandbox' | 'sandboxNetwork'> {
  readonly base?: string;
  readonly goal?: string;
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

export async function verifyDiff(input: VerifyInput, outer: Context): Promise<DiffVerdict> {
  const served = isRemote(outer.caller) ? servedFlags(outer) : undefined;
  if (served) await vetChecks(input.check, served, outer);
  const base = (await outer.require(gitChanges)).findBase(input.base, outer);
  await using ctx = outer.scope({
    settings: [settingsOf(served ?? input)],
    guards: { noNetwork: served && !served.network },
  });
  // A branch must not choose how it is verified. The base's checks run where its tests do, and so need no more trust.
  if (input.base !== undefined)
    ctx.bind(settingsFiles, (await outer.require(settingsFiles)).withWorkspaceText(base.read('heddle.toml'), 'verify'));

  const commands = [
    ...new Set([...(await ctx.settings(verifySettings)).checks, ...(served?.check ?? []), ...input.check]),
  ];
  const files = (await base.changes()).map((file) => ({ ...file, isOutput: isByProduct(file.path) }));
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
    criteria: unjudgedCriteria(criteria),
  };
  if (goal && plan && decideVerdict(all).verdict !== 'rejected') {
    ctx.emit(notice('Judging the change against its goal'));
    all = { ...all, ...(await judge({ words: [goal], criteria, files: work, observed: all }, ctx)) };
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
