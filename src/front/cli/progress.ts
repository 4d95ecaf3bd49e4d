import type { Event } from '../../kernel/index.ts';
import { oneLine, tail } from '../../lib/clip.ts';
import { indent, numbered } from '../../lib/format.ts';
import { lineOf, type Row, showsVerdict, verdictRow, verdictRows } from '../../lib/receipt.ts';
import { describeQuestion, describeUsage, withoutAdvice } from '../../lib/run.ts';
import {
  isAccepted,
  type QueuedResult,
  type RunEvent,
  type RunResult,
  showsFailure,
  TASKS_TOOL,
} from '../../protocol/index.ts';
import { callTitle, failureOf, reasonOf } from '../conversation/calls.ts';
import { Checklist } from '../conversation/tallies.ts';
import { describeTaskChange } from '../conversation/tasks.ts';
import { describeCompaction, describeObjection, progressBar, VERIFYING } from '../describe.ts';
import { type Screen, wasAnnounced } from './screen.ts';

const STYLES = { plain: undefined, good: 'green', error: 'red', warning: 'yellow', dim: 'dim' } as const;

const sayRow = (row: Row, screen: Screen) => screen.say(lineOf(row), STYLES[row.tone]);

function summarise(result: RunResult, isQueued: boolean, screen: Screen): void {
  if (showsVerdict(result)) {
    screen.say('');
    for (const row of verdictRows(result)) sayRow(row, screen);
  }
  if (result.files.length > 0)
    screen.say(
      `Changed: ${oneLine(result.files.join(', '), 300)}. ${isQueued ? 'For the patch: heddle runs diff' : 'To take that back: heddle runs undo'} ${result.runId}`,
      'dim',
    );
  const stop = result.stop.replace('_', ' ');
  screen.say(`${stop} · ${describeUsage(result.usage)} · run ${result.runId}`, 'dim');
  const isPaused = result.question || result.stop === 'cancelled' || result.cause?.code === 'rate_limited';
  if (isPaused || (result.stop !== 'answered' && result.usage.inputTokens > 0)) {
    const raise = result.stop === 'budget_exhausted' ? ` --${result.cause?.code.replace('_', '-')} N` : '';
    screen.say(`To go on: heddle resume ${result.runId}${result.question ? ' --answer "…"' : raise}`);
  }
}

/** Shows events on stderr as they come. When `quiet`, only what went wrong is shown. */
export function progressFor(screen: Screen, quiet: boolean): (event: Event) => void {
  let streamed = '';
  let lastQuarter = '';
  let isQueued = false;
  let criteria = '';
  const checklist = new Checklist();
  /** Whether a screen with no status line has been told that this answer is being verified. */
  let isVerifying = false;

  return (raw) => {
    const event = raw as RunEvent;
    if (event.type === 'notice' && event.level === 'warning' && !wasAnnounced(event.message))
      screen.say(event.message, 'yellow');
    // The summary ends with the very command that raises a limit.
    if (event.type === 'result' && event.cause)
      screen.say(quiet ? event.cause.message : withoutAdvice(event.cause), 'red');
    if (event.type === 'result' && event.question && !event.answer.includes(event.question.text))
      screen.say(describeQuestion(event.question));
    if (quiet && event.type === 'result' && !isAccepted(event)) sayRow(verdictRow(event), screen);
    if (quiet) return;

    const { tasks } = checklist;
    checklist.see(raw as RunEvent);
    if (checklist.tasks !== tasks) screen.say(describeTaskChange(tasks, checklist.tasks), 'dim');

    switch (event.type) {
      case 'notice':
        if (event.verifying) {
          if (screen.isLive) screen.status(`${event.message}…`);
          else screen.say(`${isVerifying ? '' : `${VERIFYING}\n`}  ${event.message}`);
          isVerifying = true;
        } else if (event.level === 'info') screen.say(event.message);
        break;
      case 'progress': {
        const quarter = `${event.label} ${Math.floor((4 * event.doneBytes) / event.totalBytes)}`;
        if (screen.isLive) screen.status(progressBar(event));
        else if (quarter !== lastQuarter) screen.say(progressBar(event));
        lastQuarter = quarter;
        break;
      }
      case 'run.started':
      case 'run.resumed':
        criteria = '';
        if (event.worker) screen.say(`Taken by ${event.worker}.`, 'dim');
        if (event.withheld) screen.say(`This worker does not allow ${event.withheld.join(', ')}.`, 'yellow');
        if (event.model) screen.status(`Waiting for ${event.model}…`);
        break;
      case 'run.queued':
        isQueued = true;
        screen.say(
          `Queued. To watch it from anywhere: heddle runs show ${(event as QueuedResult).runId} --follow`,
          'dim',
        );
        break;
      case 'text.delta':
      case 'reasoning.delta':
        streamed = tail(streamed + event.text, (screen.process.stderr.columns || 80) - 2);
        screen.status(streamed);
        break;
      case 'output.delta':
        screen.status(
          event.text
            .trimEnd()
            .split(/[\r\n]/)
            .at(-1) ?? '',
        );
        break;
      case 'text.discarded':
        streamed = '';
        break;
      case 'step':
        isVerifying = false;
        streamed = '';
        if (event.calls > 0 && event.text.trim()) screen.narrate(oneLine(event.text, 300));
        break;
      case 'criteria': {
        const listed = indent(numbered(event.criteria));
        if (listed !== criteria) screen.say(`${criteria ? 'Now done' : 'Done'} when:\n${listed}`, 'dim');
        criteria = listed;
        break;
      }
      case 'compacted':
        screen.say(describeCompaction(event), 'dim');
        break;
      case 'objected':
        screen.say(`↩ ${describeObjection(event)}`, 'dim');
        break;
      case 'tool.started':
        if (event.name !== TASKS_TOOL) screen.say(`→ ${callTitle(event.name, event.input)}`, 'dim');
        break;
      case 'tool.finished':
        if (event.outcome === 'failed')
          screen.say(`  ${oneLine(reasonOf(event) ?? '', 300)}`, event.code === 'held' ? 'dim' : 'yellow');
        else if (event.evidence && showsFailure(event.evidence))
          screen.say(
            event.evidence.kind === 'command' ? `  Exit code ${event.evidence.exitCode}.` : '  It failed.',
            'yellow',
          );
        for (const line of failureOf(event)) screen.say(`    ${line}`, 'dim');
        screen.status('Waiting for the model…');
        break;
      case 'result':
        summarise(event, isQueued, screen);
        break;
    }
  };
}
