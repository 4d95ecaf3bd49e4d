import { type Command, type Event, FrontEnd, systemCode, toFailure } from '../../kernel/index.ts';
import { type Failed, failed, type LiveEvent, type Outcome } from '../../protocol/index.ts';
import type { Program, Start } from '../program.ts';
import { divertStdout, writeStdout } from '../stdio.ts';
import { askerFor, consentFor, isAttended } from './consent.ts';
import { EXIT_CODES, exitCodeOf, explain, renderValue } from './explain.ts';
import { needsSetUp } from './first-start.ts';
import { type Invocation, NoSuchCommand, parse } from './parse.ts';
import { progressFor } from './progress.ts';
import type { Screen } from './screen.ts';
import { withStdin } from './stdin.ts';

/** How long an interrupted command gets to stop before the process ends without it. */
const GRACE_MS = 900;
/** A server may have many runs to stop. */
const SERVER_GRACE_MS = 5000;

function interruption({ process }: Screen, graceMs = GRACE_MS): AbortSignal {
  const controller = new AbortController();
  const interrupt = () => {
    if (!controller.signal.aborted && graceMs < Infinity)
      setTimeout(() => process.exit(EXIT_CODES.cancelled), graceMs).unref();
    controller.abort();
  };
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, interrupt);
  // A reader that has seen enough, such as `head`, closes the pipe.
  process.stdout.on('error', (error) => (systemCode(error) === 'EPIPE' ? controller.abort() : interrupt()));
  process.stderr.on('error', () => {});
  return controller.signal;
}

/** One line, so that it serves as a document and as a stream's last event alike. */
const asJson = (outcome: Outcome) =>
  JSON.stringify(outcome.kind === 'failed' ? { type: 'error', ...outcome } : outcome);

async function invoke({ command, input, shared }: Invocation, program: Program, screen: Screen): Promise<number> {
  const signal = interruption(screen);
  const { process } = screen;
  // What a pack prints, then or later, is no part of the JSON.
  if (shared.json) divertStdout(process);
  const streams = command.cli?.events === true;
  const show = progressFor(screen, shared.quiet === true || (shared.json === true && streams));
  let result: Event | undefined;
  const onEvent = (event: Event) => {
    if (shared.json && streams) screen.print(JSON.stringify(event));
    const live = event as LiveEvent;
    if (live.type === 'answer.delta' && !shared.json) screen.printPart(live.text);
    if (live.type === 'text.discarded') screen.abandonPart();
    // A run's summary comes after its answer.
    if (event.type === 'result') result = event;
    else show(event);
  };

  let outcome: Outcome;
  await using host = program.open({
    workspace: shared.workspace,
    trust: shared.trust,
    approve: consentFor(screen, { yes: shared.yes === true, drivesModel: streams }),
  });
  try {
    const whole = await withStdin(command, input, screen, signal);
    await using scope = host.scope({ signal, onEvent });
    scope.bind(FrontEnd, { inPerson: true, ask: isAttended(screen) ? askerFor(screen) : undefined });
    outcome = await scope.invoke(command.name, whole);
  } catch (error) {
    outcome = signal.aborted ? failed('cancelled', 'Interrupted.') : toFailure(error);
  }

  if (outcome.kind === 'produced') {
    const { value } = outcome;
    if (!shared.json && command.cli?.verbatim && !process.stdout.isTTY)
      writeStdout(process, `${renderValue(command, value)}\n`);
    else if (!shared.json) screen.print(renderValue(command, value));
    else if (!streams) screen.print(JSON.stringify(value ?? null, null, 2));
    if (streams && result) show(result);
    const summary = !shared.quiet && command.cli?.summary?.(value);
    if (summary) screen.say(summary, 'dim');
    return exitCodeOf(outcome, command, input);
  }
  screen.abandonPart();
  if (shared.json) screen.print(asJson(outcome));
  if (outcome.kind === 'failed') return fail(outcome, screen, command);
  if (!shared.json) screen.say(outcome.reason);
  return 0;
}

/** Each runs until a signal or the end of its input, and gives the exit code. */
async function startFrontEnd(name: string, start: Start, screen: Screen): Promise<number> {
  const { process } = screen;
  if (name === 'chat' || name === 'terminal') {
    const canDraw = name === 'terminal' && isAttended(screen) && process.stdout.isTTY && process.env.TERM !== 'dumb';
    return canDraw ? (await import('../tui/main.ts')).tui(start) : (await import('../chat/main.ts')).chat(start);
  }
  // A worker takes as long as it needs to stop.
  const signal = interruption(screen, name === 'worker' ? Infinity : SERVER_GRACE_MS);
  if (name === 'worker') return (await import('../worker.ts')).serve(start, signal);
  if (name === 'serve') return (await import('../http/main.ts')).serve(start, signal);
  // These speak on stdout, and a pack's timer may print while their code is still loading.
  divertStdout(process);
  return (await (name === 'mcp' ? import('../mcp/main.ts') : import('../acp/main.ts'))).serve(start, signal);
}

/** A person who has no model chooses one first. */
async function invokeWithModel(request: Invocation, program: Program, screen: Screen): Promise<number> {
  if (await needsSetUp(request, program, screen)) {
    const code = await startFrontEnd(
      'terminal',
      { program, shared: request.shared, input: { setUpOnly: true } },
      screen,
    );
    if (code !== 0) return code;
    if (await needsSetUp(request, program, screen))
      return fail(failed('not_ready', 'No model is set, so nothing was run.'), screen);
  }
  return invoke(request, program, screen);
}

function fail(failure: Failed, screen: Screen, command?: Command): number {
  screen.say(explain(failure, command), 'red');
  return exitCodeOf(failure);
}

export async function runCli(argv: readonly string[], screen: Screen, program: Program): Promise<number> {
  try {
    const request = await parse(argv, program, isAttended(screen));
    if (request.kind === 'invoke') return await invokeWithModel(request, program, screen);
    if (request.kind === 'start') return await startFrontEnd(request.frontEnd, { ...request, program }, screen);
    screen.print(request.text);
    return 0;
  } catch (error) {
    const failure = toFailure(error instanceof NoSuchCommand ? (program.fault ?? error) : error);
    if (argv.includes('--json')) screen.print(asJson(failure));
    return fail(failure, screen);
  } finally {
    screen.clearStatus();
  }
}
