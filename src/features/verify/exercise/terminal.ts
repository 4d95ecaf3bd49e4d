import { expectsOnlyAbsence, quote, STEADY_MS, steadyMsOf, TEXT_FIELDS, unmetExit, unmetText } from './expect.ts';
import type { Step } from './input.ts';
import { keyCode } from './keys.ts';
import { type Kind, Unmet } from './kind.ts';
import type { Program, Stage } from './stage.ts';

type Session = NonNullable<Stage['terminal']>;

const FIELDS = ['exitCode', ...TEXT_FIELDS] as const;
/** Many programs take whatever one read gives them as one key, and Escape with the next key as Alt. */
const CHARACTER_MS = 10;
const KEY_MS = 60;
/** How long keys are held back from a program that has drawn nothing, and may not be in raw mode yet. */
const FIRST_DRAW_SECONDS = 3;

const expectsSomething = (step: Step) => FIELDS.some((field) => step[field] !== undefined);

const failure = (message: string, { screen }: Session) => new Unmet(message, { 'The screen': screen.read()[0] });

function unmetNow(step: Step, { program, screen }: Session): string | undefined {
  // A crash lacks everything, and its stack trace may quote the very text that is expected.
  if (program.exitCode && step.exitCode === undefined)
    return 'Expected the program not to fail. If it should, give this step an "exitCode".';
  const exit = step.exitCode === undefined ? undefined : unmetExit(step.exitCode, program.exitCode);
  const unmet = exit ?? unmetText(step, 'the screen', ...screen.read());
  if (unmet || !expectsOnlyAbsence(step)) return unmet;
  return screen.drawnAt === undefined ? 'Expected the program to show something.' : undefined;
}

async function watch(step: Step, session: Session, stage: Stage, seconds: number): Promise<void> {
  if (!expectsSomething(step)) return;
  const { program, screen } = session;
  const steadyMs = steadyMsOf(step);
  let unmet: string | undefined;
  let wrongAt = performance.now();
  const settled = await stage.until(seconds + steadyMs / 1000, () => {
    if (screen.flooded) throw failure('The program wrote faster than a terminal can draw.', session);
    unmet = unmetNow(step, session);
    if (unmet) wrongAt = performance.now();
    if (program.exitCode !== undefined) return !screen.isDrawing;
    return performance.now() - wrongAt >= steadyMs;
  });
  if (settled && !unmet) return;
  const ended = step.exitCode === undefined ? ` It ended with exit code ${program.exitCode}.` : '';
  const why = program.exitCode === undefined ? ` Waited ${seconds} s.` : ended;
  throw failure((unmet ?? 'Expected the screen to stay as it should be.') + why, session);
}

export const terminal: Kind = {
  actions: ['terminal'],
  fields: FIELDS,
  seconds: 10,
  canFail: expectsSomething,
  describe: ({ terminal }) => `terminal ${terminal}`,
  async perform(step, stage, seconds) {
    const { Screen, SIZE } = await import('./screen.ts');
    let program: Program | undefined;
    const screen = new Screen((reply) => program?.process.write(reply));
    stage.atEnd(() => screen.close());
    await stage.terminal?.program.process.kill();
    program = await stage.start(step.terminal ?? '', {
      terminal: SIZE,
      env: { TERM: 'xterm-256color' },
      onOutput: (data) => screen.draw(data),
    });
    stage.terminal = { program, screen };
    await watch(step, stage.terminal, stage, seconds);
    if (expectsSomething(step)) return;
    const isReady = () => performance.now() - (screen.drawnAt ?? Number.POSITIVE_INFINITY) >= STEADY_MS;
    await stage.until(FIRST_DRAW_SECONDS, () => program.exitCode !== undefined || isReady());
  },
};

export const interact: Kind = {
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
  async perform(step, stage, seconds) {
    const session = stage.terminal;
    if (!session) throw new Unmet('No terminal program has been started.');
    const { program, screen } = session;
    if ((step.type || step.keys) && program.exitCode !== undefined)
      throw failure(`Expected the program to take keys, but it ended with exit code ${program.exitCode}.`, session);
    for (const character of step.type?.replace(/\r?\n/g, '\r') ?? '') {
      program.process.write(character);
      await stage.pause(CHARACTER_MS);
    }
    for (const key of step.keys ?? []) {
      program.process.write(keyCode(key, screen.applicationCursor));
      await stage.pause(KEY_MS);
    }
    await watch(step, session, stage, seconds);
  },
};
