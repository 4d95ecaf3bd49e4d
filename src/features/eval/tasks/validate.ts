import { readFileSync } from 'node:fs';
import { type Context, notice, shellArgv } from 'heddle/pack';
import { chooseTasks } from './choose-tasks.ts';
import { withFlags } from './conditions.ts';
import type { EvalInput } from './options.ts';
import type { Task } from './read-task.ts';
import { endOf, execute, isSandboxed, makeScratch, runChecker, scopeIn } from './sandbox.ts';

export interface Validation {
  readonly valid: boolean;
  readonly tasks: readonly (Pick<Task, 'name' | 'level' | 'kind'> & { readonly problem: string | null })[];
}

async function problemAtStart(task: Task, ctx: Context): Promise<string | undefined> {
  using work = makeScratch(ctx, [task.files]);
  const judgement = await runChecker(task, work, '', ctx);
  if ('reason' in judgement) return `On the starting files: ${judgement.reason}`;
  return judgement.passed ? 'The checker passes on the starting files, with no answer.' : undefined;
}

async function problemWithSolution(task: Task, ctx: Context): Promise<string | undefined> {
  const { files, answer } = task.solution;
  using work = makeScratch(ctx, [task.files, files]);
  // A visible check that the solution fails would have every right trial rejected.
  for (const check of task.checks) {
    await using there = scopeIn(ctx, work.folder);
    const { exitCode, output } = await execute({ argv: shellArgv(check), seconds: task.checker_seconds }, there);
    if (exitCode !== 0) return `The check "${check}" fails on the solution. ${endOf(output)}`.trim();
  }
  const judgement = await runChecker(task, work, answer ? readFileSync(answer, 'utf8') : '', ctx);
  if ('reason' in judgement) return `On the solution: ${judgement.reason}`;
  return judgement.passed ? undefined : `The checker fails on the solution. ${endOf(judgement.output)}`.trim();
}

export async function validate(input: EvalInput, outer: Context): Promise<Validation> {
  const chosen = await chooseTasks(input, outer);
  await using ctx = withFlags(input, outer);
  {
    using empty = makeScratch(ctx);
    await using there = scopeIn(ctx, empty.folder);
    await isSandboxed(there);
  }
  const tasks = [];
  for (const [index, task] of chosen.entries()) {
    const { name, level, kind } = task;
    const problems = await Promise.all([problemAtStart(task, ctx), problemWithSolution(task, ctx)]);
    const problem = problems.find(Boolean) ?? null;
    ctx.emit(notice(`[${index + 1}/${chosen.length}] ${name}: ${problem ? 'not valid' : 'valid'}`));
    tasks.push({ name, level, kind, problem });
  }
  return { valid: tasks.every(({ problem }) => !problem), tasks };
}
