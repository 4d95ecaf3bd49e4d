// The program that readers run in.
import { Worker } from 'node:worker_threads';
import type { Document, DocumentFile } from 'heddle/pack';
import { oneLine } from '../../../../lib/clip.ts';
import { READ_FAULTS, type Refusal, type Reply, type Request } from './protocol.ts';

type Read = (file: DocumentFile) => Document | Promise<Document>;

function refusalFor(error: unknown): Refusal {
  const fault = READ_FAULTS.find((code) => error instanceof Error && 'code' in error && error.code === code);
  const reason = oneLine(error instanceof Error ? error.message : String(error), 400);
  if (fault && reason.startsWith('It')) return { fault, message: reason };
  const advice = 'If it opens in another program, save a new copy from there.';
  return { fault: fault ?? 'corrupt', message: `It could not be read (${reason.replace(/\.$/, '')}). ${advice}` };
}

const loaded = new Map<string, Read>();

async function answer({ module, file }: Request): Promise<Reply> {
  const read: Read = loaded.get(module) ?? (await import(module)).default;
  if (typeof read !== 'function') throw new Error(`the default export of ${module} is not a function`);
  loaded.set(module, read);
  const document = await read(file);
  if (!Array.isArray(document?.blocks) || !document.blocks.every((block) => typeof block?.text === 'string')) {
    throw new Error(`${module} must give { blocks: [{ text }] }`);
  }
  return { document };
}

// A reply is out before the next file is begun, so the oldest unanswered request is always the one under way.
const send = (reply: Reply) => new Promise((sent) => process.send?.(reply, sent));

new Worker(new URL('watchdog.js', import.meta.url), { workerData: Number(process.argv[2]) });

let turn: Promise<unknown> = Promise.resolve();
process.on('message', (requests: Request[]) => {
  for (const request of requests) {
    turn = turn.then(() =>
      answer(request)
        .then(send)
        .catch((error) => send(refusalFor(error))),
    );
  }
});
