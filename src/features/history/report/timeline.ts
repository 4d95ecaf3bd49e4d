import { isTable, type JournalEntry } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';
import { describeCall } from '../../../lib/run.ts';
import type { Call, Step } from '../run-details.ts';
import { type Facts, picturesIn } from './facts.ts';
import { type Content, html } from './html.ts';
import { aside, badge, block, duration, MAX_TEXT_LENGTH, prose } from './parts.ts';
import { figure } from './pictures.ts';

/** The characters that all of the timeline's texts share. No step is left out, since a criterion may cite any. */
const MAX_TOTAL_LENGTH = 4_000_000;
const MIN_TEXT_LENGTH = 300;

/** Each step's entries, from its decision up to the next. */
function bySteps(entries: readonly JournalEntry[]): JournalEntry[][] {
  const steps: JournalEntry[][] = [];
  for (const entry of entries) {
    if (entry.event.type === 'decided') steps.push([]);
    steps.at(-1)?.push(entry);
  }
  return steps;
}

function timingOf(entries: readonly JournalEntry[], index: number) {
  const [start, end] = ['tool.started', 'tool.finished'].map((type) =>
    entries.findLast(({ event }) => event.type === type && 'index' in event && event.index === index),
  );
  return {
    ms: start && end && end.clock - start.clock,
    evidence: end?.event.type === 'tool.finished' ? end.event.evidence : undefined,
  };
}

type Timing = Partial<ReturnType<typeof timingOf>>;

function stateOf({ outcome }: Call, { evidence }: Timing): Content {
  if (evidence?.kind === 'command') return badge(evidence.exitCode ? 'bad' : 'good', `exit ${evidence.exitCode}`);
  if (evidence) return evidence.passed ? badge('good', 'passed') : badge('bad', 'failed');
  if (outcome === null) return badge('warn', 'unfinished');
  return outcome === 'failed' ? badge('bad', 'failed') : outcome === 'nothing' && badge('plain', 'nothing');
}

/** Strings as they are, since JSON would turn a file's content into one line of escapes. */
function describeInput(input: unknown): string {
  const show = (value: unknown) => (typeof value === 'string' ? value : (JSON.stringify(value, null, 2) ?? ''));
  if (!isTable(input)) return show(input);
  return Object.entries(input)
    .map(([key, value]) => `${key}:${typeof value === 'string' && value.includes('\n') ? '\n' : ' '}${show(value)}`)
    .join('\n');
}

const labelled = (label: string, content: Content) => content && html`<p class="label">${label}</p>${content}`;

function call(one: Call, timing: Timing, length: number): Content {
  const { name, input, observation, delegated = [] } = one;
  const time = timing.ms !== undefined && html`<span class="time">${duration(timing.ms)}</span>`;
  const body = [
    labelled('Input', block(describeInput(input), length)),
    delegated.length > 0 &&
      labelled(
        'Delegated calls',
        delegated.map((child) => call(child, {}, length)),
      ),
    labelled('Result', block(observation ?? '', length)),
  ];
  return html`<details class="card call"><summary><code>${describeCall(name, input)}</code>${stateOf(one, timing)}${time}</summary><div>${body}</div></details>`;
}

function note(text: string, entries: readonly JournalEntry[], length: number): Content {
  const [by] = entries.flatMap(({ event }) => (event.type === 'reviewed' && event.objection === text ? event.by : []));
  const title = by === undefined ? badge('plain', 'Note to the model') : badge('warn', `Objection: ${by}`);
  return html`<details class="card call${by !== undefined && ' objection'}"><summary>${title}<span class="gist">${oneLine(text.trim().replace(/\n.*/s, ''), 90)}</span></summary><div>${block(text, length)}</div></details>`;
}

function pause({ event }: JournalEntry): Content {
  if (event.type === 'run.resumed') return aside(`Resumed with ${event.model}.`);
  return event.type === 'run.stopped' && aside(`Stopped: ${event.stop.replace('_', ' ')}.`);
}

function figures(entries: readonly JournalEntry[], index: number, urls: Facts['pictures']): Content {
  const kept = entries.flatMap(({ event }) => ('index' in event && event.index === index ? picturesIn(event) : []));
  return kept.map(({ name, caption }) => figure(name, caption, urls));
}

function step(
  one: Step,
  before: Step | undefined,
  entries: readonly JournalEntry[],
  length: number,
  urls: Facts['pictures'],
): Content {
  const about = [`at ${duration(entries[0]?.clock ?? 0)}`, one.model !== before?.model && ` · ${one.model}`];
  const body = [
    one.reasoning.trim() &&
      html`<details class="muted"><summary>Reasoning</summary>${prose(one.reasoning, length)}</details>`,
    prose(one.text, length),
    one.calls.map((made, index) => [call(made, timingOf(entries, index), length), figures(entries, index, urls)]),
    one.notes.map((text) => note(text, entries, length)),
    entries.map(pause),
  ];
  return html`<li id="step-${one.step}"><h3>Step ${one.step} <span class="time">${about}</span></h3>${body}</li>\n`;
}

export function timeline({ run: { steps }, entries, pictures }: Facts): Content {
  if (steps.length === 0) return aside('The model has taken no step.');
  const calls = steps.flatMap((one) => one.calls).flatMap((made) => [made, ...(made.delegated ?? [])]);
  const texts =
    2 * calls.length + steps.flatMap((one) => [one.reasoning, one.text, ...one.notes]).filter(Boolean).length;
  const length = Math.max(MIN_TEXT_LENGTH, Math.min(MAX_TEXT_LENGTH, Math.floor(MAX_TOTAL_LENGTH / texts)));
  const own = bySteps(entries);
  return html`<ol class="timeline">${steps.map((one, i) => step(one, steps[i - 1], own[i] ?? [], length, pictures))}</ol>`;
}
