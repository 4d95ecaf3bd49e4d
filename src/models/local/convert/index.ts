import { open, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, systemCode } from '../../../kernel/index.ts';
import { oneLine } from '../../../lib/clip.ts';
import { sum } from '../../../lib/statistics.ts';
import type { Purpose } from '../purposes.ts';
import { sidecarOf } from '../weights.ts';
import { ggufPlanner } from './gguf/llama.ts';
import { onnxPlanner } from './onnx/encoder.ts';
import { type Plan, type Planner, unconvertible } from './plan.ts';
import { listTensors, readFloats } from './safetensors.ts';

interface Watch {
  readonly signal: AbortSignal;
  onBytes(done: number, total: number): void;
}

/** Reads a model's small files, and throws if it cannot be converted for the purpose. */
export const plannerFor = (folder: string, { kind }: Purpose): Promise<Planner> =>
  kind === 'chat' ? ggufPlanner(folder) : onnxPlanner(folder, kind);

async function write(weights: string, { header, steps }: Plan, path: string, watch: Watch): Promise<void> {
  await using input = await open(weights);
  await using output = await open(path, 'w', 0o600);
  await output.appendFile(header);
  const total = sum(steps, ({ stored }) => stored.bytes);
  let done = 0;
  for (const { stored, encode } of steps) {
    watch.signal.throwIfAborted();
    for (const piece of encode(await readFloats(input, stored))) await output.appendFile(piece);
    done += stored.bytes;
    watch.onBytes(done, total);
  }
  await output.sync();
}

/** Writes a model that is published only as safetensors in a form that a runtime can load. */
export async function convert(folder: string, purpose: Purpose, target: string, watch: Watch): Promise<void> {
  const planner = await plannerFor(folder, purpose);
  const weights = join(folder, 'model.safetensors');
  const partial = `${target}.partial`;
  try {
    const plan = planner(await listTensors(weights));
    await write(weights, plan, partial, watch);
    if (plan.sidecar) await writeFile(sidecarOf(target), JSON.stringify(plan.sidecar), { flush: true });
  } catch (error) {
    await rm(partial, { force: true });
    watch.signal.throwIfAborted();
    if (systemCode(error) === 'ENOSPC') throw error;
    throw unconvertible(folder, oneLine(messageOf(error), 120));
  }
  await rename(partial, target);
}
