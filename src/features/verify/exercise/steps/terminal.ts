import {
  expectsAny,
  expectsOnlyAbsence,
  quote,
  STEADY_MS,
  StepFailure,
  steadyMsOf,
  TEXT_FIELDS,
  unmetExit,
  unmetText,
} from '../expectations.ts';
import type { Harness, Program } from '../harness.ts';
import type { Step } from '../input.ts';
import type { StepKind } from './step-kind.ts';
import { keyCode } from './terminal-keys.ts';

type Session = NonNullable<Harness['terminal']>;

const FIELDS = ['exitCode', ...TEXT_FIELDS] as const;
/** Many programs take whatever one read gives them as one key, and Escape with the next key as Alt. */
const CHARACTER_MS = 10;
const KEY_MS = 60;
/** How long keys are held back from a program that has drawn nothing, and may not be in raw mode yet. */
const FIRST_DRAW_SECONDS = 3;

const expectsSomething = (step: Step) => expectsAny(step, FIELDS);

const failure = (message: string, { screen }: Session) => new StepFailure(message, { 'The screen': screen.read()[0] });

function unmetNow(step: Step, { program, screen }: Session): string | undefined {
  // A crash lacks everything, and its stack trace may quote the very text that is expected.
  if (program.exitCode && step.exitCode === undefined)
    return 'Expected the program not to fail. If it should, give this step an "exitCode".';
  const exit = step.exitCode === undefined ? undefined : unmetExit(step.exitCode, program.exitCode);
  const unmet = exit ?? unmetText(step, 'the screen', ...screen.read());
  if (unmet || !expectsOnlyAbsence(step)) return unmet;
  return screen.drawnAt === undefined ? 'Expected the program to show something.' : undefined;
}

async function watch(step: Step, session: Session, harness: Harness, seconds: number): Promise<void> {
  if (!expectsSomething(step)) return;
  const { program, screen } = session;
  const look = () => {
    if (screen.flooded) throw failure('The program wrote faster than a terminal can draw.', session);
    return unmetNow(step, session);
  };
  const isOver = () => (program.exitCode === undefined ? undefined : !screen.isDrawing);
  const { inTime, unmet } = await harness.watch({ seconds, steadyMs: steadyMsOf(step) }, look, isOver);
  if (inTime && !unmet) return;
  const ended = step.exitCode === undefined ? ` It ended with exit code ${program.exitCode}.` : '';
  const why = program.exitCode === undefined ? ` Waited ${seconds} s.` : ended;
  throw failure((unmet ?? 'Expected the screen to stay as it should be.') + why, session);
}

export const terminal: StepKind = {
  actions: ['terminal'],
  fields: FIELDS,
  seconds: 10,
  canFail: expectsSomething,
  describe: ({ terminal }) => `terminal ${terminal}`,
  async perform(step, harness, seconds) {
    const { Screen, SIZE } = await import('./terminal-screen.ts');
    let program: Program | undefined;
    const screen = new Screen((reply) => program?.process.write(reply));
    await harness.terminal?.program.process.kill();
    harness.terminal?.screen.close();
    program = await harness.start(step.terminal ?? '', {
      terminal: SIZE,
      env: { TERM: 'xterm-256color' },
      onOutput: (data) => screen.draw(data),
    });
    harness.terminal = { program, screen };
    await watch(step, harness.terminal, harness, seconds);
    if (expectsSomething(step)) return;
    const isReady = () => performance.now() - (screen.drawnAt ?? Number.POSITIVE_INFINITY) >= STEADY_MS;
    await harness.until(FIRST_DRAW_SECONDS, () => program.exitCode !== undefined || isReady());
  },
};

export const interact: StepKind = {
  actions: ['type', 'keys'],
  fields: FIELDS,
  seconds: 5,
  check({ keys = [] }, earlier) {
    if (!earlier.some(({ terminal }) => terminal)) {
      throw new Error(
        'it needs an earlier "terminal" step. In a page, use "fill" or "press". What a "run" or "request" must give goes in that same step.',
      );
    }
    for (const key of keys) keyCode(key, false);
  },
  canFail: expectsSomething,
  describe: ({ type, keys }) =>
    [type && `type ${quote(type)}`, keys && `press ${keys.join(' ')}`].filter(Boolean).join(', ') || 'look',
  async perform(step, harness, seconds) {
    const session = harness.terminal;
    if (!session) throw new StepFailure('No terminal program has been started.');
    const { program, screen } = session;
    if ((step.type || step.keys) && program.exitCode !== undefined)
      throw failure(`Expected the program to take keys, but it ended with exit code ${program.exitCode}.`, session);
    for (const character of step.type?.replace(/\r?\n/g, '\r') ?? '') {
      program.process.write(character);
      await harness.pause(CHARACTER_MS);
    }
    for (const key of step.keys ?? []) {
      program.process.write(keyCode(key, screen.applicationCursor));
      await harness.pause(KEY_MS);
    }
    await watch(step, session, harness, seconds);
  },
};
