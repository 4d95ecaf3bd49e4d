// The program that readers run in.
import { Worker } from 'node:worker_threads';
import type { Document, DocumentFile } from 'heddle/pack';
import { oneLine } from '../../../../lib/clip.ts';
import type { FigurePlace } from '../../../../lib/figures.ts';
import { fault, READ_FAULTS, type Refusal, type Reply, type Request } from './protocol.ts';

interface ReaderModule {
  default?(file: DocumentFile): Document | Promise<Document>;
  picture?(file: DocumentFile, place: FigurePlace): Uint8Array | Promise<Uint8Array>;
}

function refusalFor(error: unknown): Refusal {
  const known = READ_FAULTS.find((code) => error instanceof Error && 'code' in error && error.code === code);
  const reason = oneLine(error instanceof Error ? error.message : String(error), 400);
  if (known && reason.startsWith('It')) return { fault: known, message: reason };
  const advice = 'If it opens in another program, save a new copy from there.';
  return { fault: known ?? 'corrupt', message: `It could not be read (${reason.replace(/\.$/, '')}). ${advice}` };
}

const loaded = new Map<string, ReaderModule>();

async function answer({ module, file, place }: Request): Promise<Reply> {
  const reader: ReaderModule = loaded.get(module) ?? (await import(module));
  loaded.set(module, reader);
  const { default: read, picture } = reader;
  if (place) {
    if (!picture) throw fault('unsupported', 'It has no pages or pictures that can be shown.');
    const bytes = await picture(file, place);
    if (!(bytes instanceof Uint8Array)) throw new Error(`picture() of ${module} must give bytes`);
    return { result: bytes };
  }
  if (typeof read !== 'function') throw new Error(`the default export of ${module} is not a function`);
  const document = await read(file);
  if (!Array.isArray(document?.blocks) || !document.blocks.every((block) => typeof block?.text === 'string')) {
    throw new Error(`${module} must give { blocks: [{ text }] }`);
  }
  return { result: document };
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
