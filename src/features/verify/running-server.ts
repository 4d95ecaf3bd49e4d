// An exercise against a server that was already running. That shows the live files, and so cannot be asked about the original.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Check, isTable, verifying } from 'heddle/pack';
import { oneLine } from '../../lib/clip.ts';
import { tryRead } from '../../lib/file-system.ts';
import { parseJson } from '../../lib/json.ts';
import type { Action } from './call-history.ts';
import type { Owner } from './exercise/camera.ts';
import { exerciseInput } from './exercise/input.ts';
import { runningPorts } from './exercise/plan.ts';
import { checkOf } from './experiment/compare.ts';
import type { Trial } from './experiment/lab.ts';
import { exerciseTrial } from './trials.ts';

/** These take no notice of `PORT`. */
const TAKES_PORT_FLAG = /(^|\s)(vite|astro|ng|webpack|webpack-dev-server|vue-cli-service|eleventy)\b[^&|;]*$/;

export interface Exercised extends Omit<Action, 'name'> {
  readonly name: string;
  readonly passed: boolean;
}

export const portsOf = (input: unknown): number[] => runningPorts(exerciseInput().safeParse(input).data?.steps ?? []);

/** What serves the project on `$PORT`: its own script, or for plain files, Python. */
function devCommand(root: string): string | undefined {
  const manifest = parseJson(tryRead(() => readFileSync(join(root, 'package.json'), 'utf8')) ?? '');
  const scripts = isTable(manifest) && isTable(manifest.scripts) ? manifest.scripts : {};
  const name = ['dev', 'serve', 'start'].find((each) => typeof scripts[each] === 'string');
  if (name) return `npm run ${name}${TAKES_PORT_FLAG.test(String(scripts[name])) ? ' -- --port $PORT' : ''}`;
  return existsSync(join(root, 'index.html')) ? 'python3 -m http.server --bind 127.0.0.1 $PORT' : undefined;
}

/** The same exercise with a server of its own, on another port, so that the running one cannot answer for it. */
export function withServer(input: unknown, command: string): unknown {
  const { name, steps } = exerciseInput().parse(input);
  const [old = 0] = runningPorts(steps);
  const port = 20_000 + ((old + 1) % 10_000);
  // A command that names its port would otherwise listen on the old one.
  const serve = command.replace(new RegExp(`\\b${old}\\b`, 'g'), String(port));
  return { name, steps: [{ serve, port }, ...steps.map((step) => (step.port === old ? { ...step, port } : step))] };
}

/** The command with which the agent started its server, if it did. */
function startedWith(port: number, actions: readonly Action[]): string | undefined {
  const started = actions.flatMap(({ name, input }) =>
    name === 'shell' && isTable(input) && input.background === true ? String(input.command) : [],
  );
  return started.findLast((command) => command.includes(String(port)));
}

/** The agent's own call will do if no file has changed since. Undefined if the server has gone. */
async function liveCheck(exercise: Exercised, isFresh: boolean, owner: Owner): Promise<Check | undefined> {
  const { name, passed, observation: output, input, evidence } = exercise;
  const views = evidence?.kind === 'exercise' ? evidence.views : undefined;
  if (isFresh) return { kind: 'exercise', name, chosenBy: 'model', passed, output, views };
  owner.ctx.emit(verifying(`Running the exercise "${oneLine(name, 80)}" on the running server`));
  const trial = exerciseTrial(name, input, owner);
  try {
    return checkOf(trial, await trial.run({ seconds: Infinity }, owner.ctx));
  } catch {
    owner.ctx.signal.throwIfAborted();
    return undefined;
  }
}

/** Other failures may come of a server's data, which no file holds. A page's looks before the first edit are the original's. */
function mismatchedBefore({ input }: Exercised, actions: readonly Action[]): boolean {
  const stepsOf = (raw: unknown) => JSON.stringify(exerciseInput().safeParse(raw).data?.steps);
  const firstChange = actions.findIndex(({ files }) => files.length > 0);
  return actions
    .slice(0, Math.max(0, firstChange))
    .some(
      ({ evidence, input: earlier }) =>
        evidence?.kind === 'exercise' &&
        evidence.views?.some(({ comparison }) => comparison?.matches === false) &&
        stepsOf(earlier) === stepsOf(input),
    );
}

export interface OnRunningServer {
  /** The exercise with a server of its own, for the copies. */
  readonly trial?: Trial;
  /** Gives its check, from what the copies showed, if anything. */
  settle(onCopies: Check | undefined): Check | undefined;
}

export async function onRunningServer(
  exercise: Exercised,
  actions: readonly Action[],
  owner: Owner,
): Promise<OnRunningServer> {
  const { name, input, evidence } = exercise;
  const at = actions.findIndex((action) => action.evidence === evidence);
  const live = await liveCheck(exercise, at >= actions.findLastIndex(({ files }) => files.length > 0), owner);
  const [port = 0, ...others] = portsOf(input);
  const isWorthTrying = (live?.passed ?? exercise.passed) && others.length === 0;
  const server = isWorthTrying
    ? (startedWith(port, actions) ?? devCommand(owner.ctx.place.workspace ?? ''))
    : undefined;
  return {
    trial: server ? exerciseTrial(name, withServer(input, server), owner) : undefined,
    settle(onCopies) {
      // A failure there may only mean that the guess at the command was wrong.
      if (onCopies?.passed && !onCopies.counts?.unsteady && !onCopies.isPartial) return { ...onCopies, server };
      if (!live?.passed) return live;
      if (!mismatchedBefore(exercise, actions)) return { ...live, live: 'untried', provesNothing: true };
      return { ...live, live: 'failedBefore', counts: { passed: 0, proof: 1 }, tests: [{ name, finding: 'proof' }] };
    },
  };
}
