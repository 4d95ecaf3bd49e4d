import { join } from 'node:path';
import type { Context } from 'heddle/pack';
import { oneLine, tail } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import { execute } from './execute.ts';
import { makeScratch, type Scratch, scopeIn } from './scratch.ts';
import type { Task } from './task.ts';

type Judgement = { readonly passed: boolean; readonly output: string } | { readonly reason: string };

export const lastWords = (output: string): string => oneLine(tail(output, 200), 200);

/**
 * Judges the files in `work`, and an answer. The checker is copied only now, when every process of the run has ended,
 * into a new sandbox that holds it read-only.
 */
export async function runChecker(task: Task, work: Scratch, answer: string, outer: Context): Promise<Judgement> {
  const { folders, interpreter, script } = task.checker;
  try {
    using checker = makeScratch(outer, folders);
    // With the parent as the workspace, a heddle.toml that the run left behind is not read.
    await using ctx = scopeIn(outer, work.parent, [checker.folder]);
    const argv = [interpreter, join(checker.folder, script)];
    const seconds = task.checker_seconds;
    const { exitCode, output } = await execute({ argv, cwd: work.folder, input: answer, seconds }, ctx);
    if (exitCode === 0 || exitCode === 1) return { passed: exitCode === 0, output };
    if (exitCode === undefined) return { reason: `The checker was stopped after ${seconds} s, its checker_seconds.` };
    return { reason: `The checker exited with ${exitCode}, not 0 or 1. ${lastWords(output)}`.trim() };
  } catch (error) {
    outer.signal.throwIfAborted();
    return { reason: `The checker could not start: ${messageOf(error)}` };
  }
}
