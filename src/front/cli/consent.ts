import type { FrontEnd } from '../../kernel/index.ts';
import { oneAtATime } from '../../lib/async.ts';
import { indent } from '../../lib/format.ts';
import { describeQuestion } from '../../lib/run.ts';
import type { Approval, ApprovalRequest, Approve } from '../../protocol/index.ts';
import { speaksForItself } from '../describe.ts';
import { commandLineOf, headlineOf, keeping, waysToKeep } from '../describe-consent.ts';
import type { Screen } from './screen.ts';

export const isAttended = ({ process }: Screen): boolean => process.stderr.isTTY && process.stdin.isTTY;

/** Reads a line at the terminal. Undefined if the input ends first. */
async function askLine({ process }: Screen, prompt: string, signal: AbortSignal): Promise<string | undefined> {
  const { createInterface } = await import('node:readline/promises');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // The interface takes Ctrl-C as a key, so it is passed on as the signal that it would have been.
  terminal.on('SIGINT', () => process.emit('SIGINT', 'SIGINT'));
  try {
    const ended = new Promise<undefined>((resolve) => terminal.once('close', () => resolve(undefined)));
    return await Promise.race([terminal.question(prompt, { signal }), ended]);
  } catch {
    signal.throwIfAborted();
    return undefined;
  } finally {
    terminal.close();
  }
}

function describe(request: ApprovalRequest): string {
  const { input, summary } = request;
  if (speaksForItself(request)) return summary;
  const line = commandLineOf(request);
  const shown = line?.includes('\n') ? line.replace(/^/gm, '│ ') : (line ?? JSON.stringify(input, null, 2));
  return `${headlineOf(request)}\n${indent(`${shown}\n${summary}`)}`;
}

async function askApproval(screen: Screen, request: ApprovalRequest, signal: AbortSignal): Promise<Approval> {
  screen.say(describe(request));
  const ways = waysToKeep(request);
  for (const { value, text } of ways) screen.say(`${value[0]}: yes, and ${text}`);
  const prompt = `Go ahead? [${['y', ...ways.map(({ value }) => value[0]), 'N'].join('/')}] `;
  const answer = (await askLine(screen, prompt, signal))?.trim().toLowerCase() ?? '';
  const kept = ways.find(({ value }) => answer === value || answer === value[0]);
  return kept ? keeping(kept.value) : /^y(es)?$/.test(answer);
}

/**
 * Consent for a command that a person typed. `--yes` answers for that command alone. A command that drives
 * a model gets no callback from it, so that the model is not offered tools that would only be refused.
 */
export function consentFor(screen: Screen, options: { yes: boolean; drivesModel: boolean }): Approve | undefined {
  const attended = isAttended(screen);
  if (!attended && (!options.yes || options.drivesModel)) return undefined;
  const ask = oneAtATime(askApproval);

  return (request, { signal }) => {
    if (options.yes && request.caller === 'cli') return true;
    return attended && ask(screen, request, signal);
  };
}

/** Puts a run's question to the person. No answer leaves the run waiting. */
export function askerFor(screen: Screen): FrontEnd['ask'] {
  return async (question, signal) => {
    screen.say(describeQuestion(question));
    const hint = question.choices.length > 0 ? 'A number or your own answer' : 'Your answer';
    return (await askLine(screen, `${hint} (or Enter to answer later): `, signal))?.trim() || undefined;
  };
}
