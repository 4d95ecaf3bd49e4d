import { HeddleError } from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { parseViewport } from '../looks/viewport.ts';
import { checkPattern, expectsAny, PICTURE_FIELDS } from './expectations.ts';
import type { Step } from './input.ts';
import { command } from './steps/command.ts';
import { request, serve } from './steps/http.ts';
import { PAGE_KINDS, pageLook } from './steps/page.ts';
import type { StepKind } from './steps/step-kind.ts';
import { interact, terminal } from './steps/terminal.ts';

const KINDS = [command, serve, request, terminal, interact, ...PAGE_KINDS];

export interface Planned {
  readonly kind: StepKind;
  readonly step: Step;
}

const quoted = (fields: readonly string[]) => fields.map((field) => `"${field}"`).join(', ');

function kindOf(step: Step, earlier: readonly Step[]): StepKind {
  const given = Object.keys(step);
  const named = KINDS.filter(({ actions }) => actions.some((action) => given.includes(action)));
  if (named.length > 1) {
    const actions = named.flatMap(({ actions }) => actions).filter((action) => given.includes(action));
    throw new Error(`it mixes ${quoted(actions)}. A step does one thing, so split it.`);
  }
  // A step that only expects something looks at the terminal or the page, whichever was used last.
  const isAmong = (kinds: readonly StepKind[], other: Step) =>
    kinds.some(({ actions }) => actions.some((action) => action in other));
  const last = earlier.findLast((other) => isAmong([terminal, interact, ...PAGE_KINDS], other));
  const [kind = last && isAmong(PAGE_KINDS, last) ? pageLook : interact] = named;
  const allowed: readonly string[] = [...kind.actions, ...kind.fields, 'timeoutSeconds'];
  const stray = given.filter((field) => !allowed.includes(field));
  if (
    named.length === 0 &&
    (stray.length > 0 || !(interact.canFail(step) || expectsAny(step, [...PICTURE_FIELDS, 'viewport'])))
  ) {
    throw new Error(`it does nothing. Give it one of ${quoted(KINDS.flatMap(({ actions }) => actions))}.`);
  }
  if (stray.length > 0) {
    throw new Error(`${quoted(stray)} cannot go with "${kind.actions[0]}". Such a step takes ${quoted(allowed)}.`);
  }
  return kind;
}

/** The ports of the servers that an exercise uses and does not start. */
export function runningPorts(steps: readonly Step[]): number[] {
  const isStarted = (port: number, index: number) =>
    steps.slice(0, index + 1).some((step) => step.serve && step.port === port);
  const ports = steps.flatMap(({ port, page = '/' }, index) =>
    port && page.startsWith('/') && !isStarted(port, index) ? port : [],
  );
  return [...new Set(ports)];
}

/** Finds what each step is, and refuses a faulty exercise before any of it runs. */
export function plan(steps: readonly Step[]): Planned[] {
  const planned = steps.map((step, index) => {
    try {
      const kind = kindOf(step, steps.slice(0, index));
      kind.check?.(step, steps.slice(0, index));
      if (step.viewport !== undefined) parseViewport(step.viewport);
      if (step.matches) checkPattern(step.matches);
      return { kind, step };
    } catch (error) {
      throw new HeddleError('invalid_input', `Nothing was run, because of step ${index + 1}: ${messageOf(error)}`);
    }
  });
  if (planned.some(({ kind, step }) => kind.canFail(step))) return planned;
  throw new HeddleError(
    'invalid_input',
    'Nothing was run, because the exercise only shows that something starts. Add a "request" for a server, or "contains" for what a screen must show.',
  );
}
