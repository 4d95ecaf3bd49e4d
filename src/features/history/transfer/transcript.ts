import { hash } from 'node:crypto';
import { HeddleError, isTable, type JournalEvent, type PastMessage, type Place, type WholeSession } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import type { Line } from './json-lines.ts';
import { toIso } from './parse-time.ts';

const USER = /^(user|human|me|you|prompter)$/i;
const ASSISTANT = /^(assistant|ai|bot|chatbot|model|agent|gpt|chatgpt|llm)$/i;
/** These keep their label, and are never the user: what the user said may be taken as an instruction. */
const NOT_A_PERSON =
  /^(system|developer|(tool|function)([ _-]?(call|use|result|response|output))?s?|observation|ipython)$/i;
const MAX_LABEL_LENGTH = 200;

type Said = Omit<PastMessage, 'role' | 'speaker'> & { readonly role: string };

const shown = (value: unknown) => oneLine(JSON.stringify(value), 60);

/** The first of these fields that the line has, in any letter case. */
function field({ value }: Line, ...names: string[]): unknown {
  const found = names.flatMap((name) => Object.keys(value).filter((key) => key.trim().toLowerCase() === name));
  return found.map((key) => value[key]).find((given) => given !== null) ?? (found.length > 0 ? null : undefined);
}

const isBlank = (value: unknown) =>
  value === undefined || value === null || (typeof value === 'string' && value.trim() === '');

function label(line: Line, name: string, value: unknown): string {
  // A larger number has lost digits by the time that it is parsed.
  const isExact = typeof value === 'number' && Math.abs(value) <= Number.MAX_SAFE_INTEGER;
  const text = typeof value === 'string' || isExact ? String(value).trim().normalize() : '';
  if (text && text.length <= MAX_LABEL_LENGTH && !/\p{Cc}/u.test(text)) return text;
  return line.refuse(
    `"${name}" is ${shown(value)}. Make it a string of up to ${MAX_LABEL_LENGTH} printable characters.`,
  );
}

function textOf(line: Line): string {
  const given = field(line, 'text', 'content');
  if (typeof given === 'string' || typeof given === 'number' || given === null) return String(given ?? '');
  if (!Array.isArray(given)) return line.refuse('it has no "text" or "content" that is a string.');
  // Parts with no text of their own are images, calls and their results.
  const texts = given.map((part) => (isTable(part) ? part.text : part));
  return texts.filter((text) => typeof text === 'string').join('\n');
}

function timeOf(line: Line): string | undefined {
  const given = field(line, 'at', 'timestamp');
  if (isBlank(given)) return undefined;
  const time = typeof given === 'string' || typeof given === 'number' ? toIso(given) : undefined;
  return time ?? line.refuse(`"at" is ${shown(given)}, which is not clearly a time. Write it as 2025-01-31T09:30:00Z.`);
}

function saidIn(lines: readonly Line[]): Said[] {
  const seen = new Map<string, number>();
  return lines.map((line) => {
    const [givenId, role] = [field(line, 'id'), field(line, 'role', 'speaker')];
    if (isBlank(role)) line.refuse('it has no "role". Give "user", "assistant" or the name of the speaker.');
    const id = isBlank(givenId) ? undefined : label(line, 'id', givenId);
    if (id && seen.has(id)) line.refuse(`the id ${shown(id)} is also on line ${seen.get(id)}. Give each its own.`);
    if (id) seen.set(id, line.number);
    return { id, role: label(line, 'role', role), text: textOf(line), at: timeOf(line) };
  });
}

/** The named speaker who is the user: the one chosen, or else the first, unless the user has lines already. */
function userAmong(roles: readonly string[], chosen: string | undefined): string | undefined {
  const names = roles.filter((role) => ![USER, ASSISTANT, NOT_A_PERSON].some((kind) => kind.test(role)));
  if (chosen === undefined) return roles.some((role) => USER.test(role)) ? undefined : names[0];
  if (names.some((name) => name.toLowerCase() === chosen.toLowerCase())) return chosen;
  const choices = oneLine([...new Set(names)].join(', '), 200) || 'none';
  throw new HeddleError('invalid_input', `No speaker is named "${chosen}". The names in the file are: ${choices}.`);
}

export function messagesIn(lines: readonly Line[], chosenUser?: string): PastMessage[] {
  const said = saidIn(lines);
  const user = userAmong([...new Set(said.map(({ role }) => role))], chosenUser)?.toLowerCase();
  return said.map(({ role, ...message }): PastMessage => {
    if (USER.test(role)) return { role: 'user', ...message };
    if (ASSISTANT.test(role)) return { role: 'assistant', ...message };
    if (NOT_A_PERSON.test(role)) return { role: 'assistant', speaker: role.toLowerCase(), ...message };
    return { role: role.toLowerCase() === user ? 'user' : 'assistant', speaker: role, ...message };
  });
}

/** The ids come from the messages and the workspace, which is how a second import is known for what it is. */
export function sessionOf(
  history: readonly PastMessage[],
  { name, title, place }: { name?: string; title: string; place: Place },
): WholeSession {
  const said = history.map(({ id, role, speaker, text, at }) => [id, role, speaker, text, at]);
  const digest = hash('sha256', JSON.stringify([place.workspace, said]));
  const sessionId = name ?? digest.slice(12, 24);
  const terms = { model: 'none', guards: {}, limits: { maxSteps: 0, maxCalls: 0 } };
  const events: JournalEvent[] = [
    { type: 'run.started', sessionId, goal: title, system: '', place, history, imported: true, ...terms },
    { type: 'run.stopped', stop: 'answered' },
  ];
  const at = Date.now();
  const entries = events.map((event, index) => ({ seq: index + 1, at, clock: 0, event }));
  return { id: sessionId, title, runs: [{ id: digest.slice(0, 12), entries }] };
}
