import { stripVTControlCharacters } from 'node:util';
import { failureExcerpt } from '../../lib/failure-excerpt.ts';
import { withoutLineNumbers } from '../../lib/line-numbers.ts';
import { describeCall } from '../../lib/run.ts';
import { withoutUntrustedTags } from '../../lib/untrusted.ts';
import { type EventOf, fieldsOf, HELD, hasFailed } from '../describe.ts';

// A call as a person reads it. Its observation was written for the model, and holds advice that only a model can take.

type Finished = EventOf<'tool.finished'>;

const EDITING_TOOLS = ['edit_file', 'write_file', 'apply_patch'];
const PATCHED_FILE = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;

/** The files that an editing call names, whether as its path, in a list of edits or in a patch. */
export function filesEditedBy(name: string, input: unknown): string[] {
  if (!EDITING_TOOLS.includes(name)) return [];
  const fields = fieldsOf(input);
  const paths = [fields, ...Object.values(fields).filter(Array.isArray).flat()].map((edit) => fieldsOf(edit).path);
  const patch = name === 'apply_patch' ? Object.values(fields).join('\n') : '';
  const patched = Array.from(patch.matchAll(PATCHED_FILE), ([, path]) => path?.trim());
  return [...new Set([...paths, ...patched])].filter((path) => typeof path === 'string');
}

/** An edit is titled by its files, since its diff says the rest. */
export function callTitle(name: string, input: unknown): string {
  const files = filesEditedBy(name, input);
  return describeCall(name, files.length > 0 ? { files: files.join(', ') } : input);
}

/** Tools put their notes to the model after a result, each a line of sentences in brackets. */
const NOTE = /^\[[^[{"'].*\.\]$|^To cite it, write \[/;
/** The line with which an edit's result starts on each file. */
const NAMES_FILE = /^(?:Edited|Added|Updated|Deleted|Moved) /;
/** Advice that names a flag or a command line is for a person. */
const FOR_A_PERSON = /(?:^|[\s"(])(?:--[a-z]|heddle [a-z])/;

/** What a call gave, without notes, tags or line numbers. Of a failure, it is what follows the reason's line. */
export function outputOf({ name, observation, outcome }: Finished): string {
  const lines = stripVTControlCharacters(withoutUntrustedTags(observation)).trimEnd().split(/\r?\n/);
  while (NOTE.test(lines.at(-1) ?? '')) lines.pop();
  const text = lines
    // An edit repeats its lines for the model, and a person has its diff.
    .filter(
      (line, at) => at === 0 || !EDITING_TOOLS.includes(name) || (outcome === 'produced' && NAMES_FILE.test(line)),
    )
    .slice(outcome === 'produced' ? 0 : 1)
    // A progress bar redraws its line after a carriage return.
    .map((line) => line.slice(line.trimEnd().lastIndexOf('\r') + 1))
    .join('\n');
  return (name === 'read_file' ? withoutLineNumbers(text, Number.parseInt(text, 10)) : text).trimEnd();
}

/** Why a call gave no result. A reason states its cause first, and then tells the model what to do about it. */
export function reasonOf({ observation, outcome, code }: Finished): string | undefined {
  if (outcome === 'produced') return undefined;
  if (code === 'held') return HELD;
  const [line = ''] = observation.replace(/^Error: | The schema is \{.*/gs, '').split('\n', 1);
  const [cause, ...advice] = line.split(/(?<=[.?!])\s+(?=[A-Z"])/);
  return [cause, ...advice.filter((sentence) => FOR_A_PERSON.test(sentence))].join(' ');
}

/** The lines that say what failed, if the call ran a program that did. */
export function failureOf(result: Finished, max?: number): string[] {
  const hasRun = result.outcome === 'produced' || result.code === 'timeout';
  return hasRun && hasFailed(result) ? failureExcerpt(outputOf(result), max) : [];
}
