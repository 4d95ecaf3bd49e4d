import { type CallPart, callsOf, isTable, type JournalEntry, type JournalEvent } from 'heddle/pack';
import { oneLine } from '../../../../lib/clip.ts';
import { parseJson } from '../../../../lib/json.ts';

// What may be told of a run's calls to the model that writes lessons.

const MAX_SUBJECT_LENGTH = 200;

/** The only tools, and the only argument of each, that the model that writes lessons may see. It sees the result of none. */
const SUBJECTS = new Map([
  ['shell', 'command'],
  ['edit_file', 'path'],
  ['write_file', 'path'],
]);

const SHELL_OPTIONS = ['network', 'unsandboxed', 'background', 'timeoutSeconds'];

/** Output can hold any document's words, so a failure is told in these fixed ones. */
const CAUSES = [
  [/command not found|: not found$/im, 'a program was not found'],
  [/missing script|no rule to make target|unknown command/i, 'there is no such script or target'],
  [/cannot find (?:module|package)|no module named/i, 'a module was not found'],
  [/(?:unknown|unrecognized|invalid|bad) (?:option|argument|flag)/i, 'an option is not known'],
  [/permission denied|read-only file system|EACCES/i, 'permission was denied'],
  [/address already in use|EADDRINUSE/i, 'the port was in use'],
  [/connection refused|ECONNREFUSED|could not resolve|ENOTFOUND|EAI_AGAIN/i, 'a connection failed'],
  [/no such file|ENOENT/i, 'a file was not found'],
] as const;

/** A finished call, with nothing of its result but what Heddle or the user said. */
export interface CallSummary {
  readonly seq: number;
  readonly tool: string;
  /** The command or the path. Empty for a tool that is not listed. */
  readonly subject: string;
  readonly options: readonly string[];
  readonly passed: boolean;
  readonly exitCode?: number;
  readonly code?: string;
  readonly cause?: (typeof CAUSES)[number][1];
  /** Set if the user refused it: their reason, which may be empty. */
  readonly refusal?: string;
  readonly changedFiles: boolean;
}

type Finished = Extract<JournalEvent, { type: 'tool.finished' }>;

function summarise(seq: number, { name, args }: CallPart, finished: Finished): CallSummary {
  const { outcome, code, evidence, observation, files } = finished;
  const parsed = parseJson(args);
  const field = SUBJECTS.get(name);
  const input = field && isTable(parsed) ? parsed : {};
  // A patch names its files only among their contents.
  const subject = name === 'apply_patch' ? files?.join(', ') : field && input[field];
  const exitCode = evidence?.kind === 'command' ? evidence.exitCode : undefined;
  const refused = `Error: The user refused "${name}"`;
  const isRefused = code === 'consent_refused' && observation.startsWith(refused);
  return {
    seq,
    tool: name,
    subject: typeof subject === 'string' ? oneLine(subject, MAX_SUBJECT_LENGTH) : '',
    options: SHELL_OPTIONS.flatMap((key) =>
      input[key] === true || typeof input[key] === 'number' ? `${key}: ${input[key]}` : [],
    ),
    passed: outcome !== 'failed' && !exitCode,
    exitCode,
    code,
    cause: exitCode ? CAUSES.find(([sign]) => sign.test(observation))?.[1] : undefined,
    refusal: isRefused ? observation.slice(refused.length + 1).trim() : undefined,
    changedFiles: files !== undefined,
  };
}

export function callsIn(entries: readonly JournalEntry[]): CallSummary[] {
  const calls: CallSummary[] = [];
  let made: CallPart[] = [];
  for (const { seq, event } of entries) {
    if (event.type === 'decided') made = callsOf(event.parts);
    const call = event.type === 'tool.finished' && made[event.index];
    if (call) calls.push(summarise(seq, call, event));
  }
  return calls.filter(({ subject, refusal }) => subject || refusal !== undefined);
}

function outcomeOf({ passed, exitCode, code, cause, refusal }: CallSummary): string {
  if (refusal) return `refused by the user, who said: ${oneLine(refusal, 2 * MAX_SUBJECT_LENGTH)}`;
  if (refusal !== undefined) return 'refused by the user';
  if (passed) return 'passed';
  return exitCode ? `failed with exit code ${exitCode}${cause ? ` (${cause})` : ''}` : `failed (${code})`;
}

export function describeCall(call: CallSummary): string {
  const { tool, subject, options } = call;
  return `- ${tool}${subject && ` \`${subject}\``}${options.map((option) => `, ${option}`).join('')}: ${outcomeOf(call)}`;
}
