import { readFileSync, statSync } from 'node:fs';
import { HeddleError } from 'heddle/pack';
import * as z from 'zod';
import { decodeText } from '../../../lib/decode.ts';
import { messageOf } from '../../../lib/errors.ts';
import { formatBytes } from '../../../lib/format.ts';
import { parseJson } from '../../../lib/json.ts';

const MAX_BYTES = 200e6;
/** Questions of the fifth category have no answer in the conversation. */
const CATEGORIES = [1, 2, 3, 4];

const turn = z.object({ speaker: z.string(), dia_id: z.string(), text: z.string() });
const question = z.object({ question: z.string(), evidence: z.array(z.string()).default([]), category: z.number() });
const sample = z.object({
  sample_id: z.string().optional(),
  conversation: z.looseRecord(z.string().regex(/^session_\d+$/), z.array(turn)),
  qa: z.array(question),
});

export interface Conversation {
  readonly name: string;
  /** As `sessions import` takes them. */
  readonly turns: readonly { id: string; role: string; text: string; at?: string }[];
  readonly questions: readonly z.output<typeof question>[];
}

/** From "1:56 pm on 8 May, 2023", in local time. */
function timeOf(written: unknown): string | undefined {
  const time = typeof written === 'string' ? Date.parse(written.replace(/^(.*) on (.*)$/, '$2 $1')) : Number.NaN;
  return Number.isNaN(time) ? undefined : new Date(time).toISOString();
}

function conversationOf({ sample_id, conversation, qa }: z.output<typeof sample>, index: number): Conversation {
  const turns = Object.keys(conversation)
    .filter((key) => /^session_\d+$/.test(key))
    .sort((a, b) => a.length - b.length || (a < b ? -1 : 1))
    .flatMap((key) => {
      const at = timeOf(conversation[`${key}_date_time`]);
      return (conversation[key] ?? []).map(({ dia_id: id, speaker: role, text }) => ({ id, role, text, at }));
    });
  const ids = new Set(turns.map(({ id }) => id));
  const questions = qa.filter(
    ({ category, evidence }) =>
      CATEGORIES.includes(category) && evidence.length > 0 && evidence.every((id) => ids.has(id)),
  );
  return { name: sample_id ?? `Conversation ${index + 1}`, turns, questions };
}

/** The conversations that have a question which can be scored. */
export async function readLocomo(path: string): Promise<Conversation[]> {
  const refuse = (problem: string) =>
    new HeddleError('invalid_input', `${path} ${problem}. Give a file in the format of LoCoMo's locomo10.json.`);
  let text: string | undefined;
  try {
    const stats = statSync(path);
    if (!stats.isFile() || stats.size > MAX_BYTES)
      throw new Error(`it is not a file of ${formatBytes(MAX_BYTES)} or less`);
    text = await decodeText(readFileSync(path));
  } catch (error) {
    throw refuse(`cannot be read: ${messageOf(error)}`);
  }
  const value = parseJson(text ?? '');
  if (value === undefined) throw refuse('is not JSON');
  const { data, error } = z.array(sample).safeParse(value);
  if (error) throw refuse(`has a fault at [${error.issues[0]?.path.join('.')}]: ${error.issues[0]?.message}`);
  const conversations = data.map(conversationOf).filter(({ questions }) => questions.length > 0);
  if (conversations.length === 0) throw refuse('has no question of categories 1 to 4 whose evidence names its turns');
  return conversations;
}
