import { Mode } from '../../engine/mode.ts';
import { HeddleError } from '../../kernel/index.ts';
import { columns, indent } from '../../lib/format.ts';
import { suggest } from '../../lib/suggest.ts';
import { parseWords } from '../cli/parse.ts';
import { offeredBy, perform, wordsOf } from './registry-slash.ts';
import { goOn, openSession, turnsOf } from './sessions.ts';
import { pickModel, setUp } from './setup.ts';
import type { Talk } from './talk.ts';

/** A command about the conversation itself. `rest` is what follows its name. */
interface Slash {
  readonly description: string;
  run(rest: string, talk: Talk): Promise<unknown> | unknown;
}

const inSession =
  (run: (session: string, talk: Talk) => Promise<unknown>): Slash['run'] =>
  (_, talk) =>
    talk.session ? run(talk.session, talk) : talk.view.say('This session has no turns yet.', 'dim');

type Verb = 'diff' | 'undo' | 'redo';

/** The turn that a verb is for if none is named. A redo reverses the latest undo, and those go from the newest turn back. */
async function turnFor(verb: Verb, talk: Talk): Promise<string | undefined> {
  const has = async (name: string, input: object) =>
    (await talk.invoke(`runs ${name}`, input, { onEvent() {} })).kind !== 'nothing';
  let undone: string | undefined;
  for (const { id: run } of await turnsOf(talk)) {
    if (verb === 'redo' && (await has('redo', { run, dryRun: true }))) undone = run;
    else if (verb === 'redo' && !undone) continue;
    else if (await (verb === 'diff' ? has('diff', { run }) : has('undo', { run, dryRun: true }))) return undone ?? run;
  }
  const none =
    verb === 'redo' ? 'No turn of this session is undone.' : 'No turn of this session has changes that still stand.';
  return undone ?? void talk.view.say(none, 'dim');
}

/** Runs a command with its own flags, on the run that is named or else the one that it is for. */
async function onTurn(verb: Verb, rest: string, talk: Talk): Promise<void> {
  const request = parseWords(['runs', verb, ...wordsOf(rest)], talk.commands, '/');
  if (request.kind === 'print') return talk.view.print(request.text);
  const { command, input, shared } = request;
  const run = input.run ?? (await turnFor(verb, talk));
  if (!run) return;
  const outcome = await perform(command.name, { ...input, run }, talk, shared.yes);
  if (outcome.kind !== 'produced' || verb === 'diff' || input.dryRun) return;
  const { restored, ignored, git, conflicts } = outcome.value as Record<string, unknown[]>;
  if (![restored, ignored, git].some((moved) => moved?.length)) {
    const turns = await turnsOf(talk);
    const earlier = verb === 'undo' && !input.run && turns[turns.findIndex(({ id }) => id === run) + 1];
    if (earlier) talk.view.say(`To go on to the turn before: /undo ${earlier.id}`, 'dim');
    return;
  }
  const did = `${conflicts?.length ? 'partly ' : ''}${verb === 'undo' ? 'undone' : 'brought back'}`;
  talk.news.push(
    `The user has ${did} the changes that turn ${run} made to files. Read a file again before you rely on it.`,
  );
}

async function pickMode(named: string, talk: Talk): Promise<void> {
  const modes = await talk.provided(Mode);
  const choices = modes.map(([value, { description }]) => ({ value, label: value, hint: description }));
  const mode =
    named ||
    (await talk.view.choose(
      { title: 'Which mode?', choices, typing: 'filter', initial: talk.status.mode },
      talk.signal,
    ));
  if (!mode) return;
  const names = choices.map(({ value }) => value);
  if (!names.includes(mode))
    throw new HeddleError('invalid_input', `There is no mode "${mode}". ${suggest(mode, names)}`);
  talk.flags.mode = mode;
  talk.status.mode = mode;
  talk.view.say(`The next turns are in ${mode} mode.`, 'dim');
}

async function goOnWithLast(rest: string, talk: Talk): Promise<void> {
  const [last] = await turnsOf(talk);
  if (!last || last.status === 'answered') return talk.view.say('There is no unfinished turn to go on with.', 'dim');
  const request = parseWords(['resume', last.id, ...wordsOf(rest)], talk.commands, '/');
  if (request.kind === 'print') talk.view.print(request.text);
  else await goOn(last.id, talk, request.input);
}

function help(_: string, talk: Talk): void {
  const own = Object.entries(SLASHES).map(([name, { description }]) => [`/${name}`, description]);
  const others = new Set(offeredBy(talk).map(({ name }) => `/${name.split(' ')[0]}`));
  const typed = [
    ['/index [PATH]', 'Index documents, for /search and /ask'],
    ['!COMMAND', 'Run it yourself, outside the sandbox. The model is told'],
  ];
  talk.view.print(
    `${indent(columns([...own, ...typed, ...talk.view.keys]))}\n\nThese are as on the command line, and take --help: ${[...others].join(' ')}`,
  );
}

export const SLASHES: Readonly<Record<string, Slash>> = {
  new: {
    description: 'Start a new session',
    run(_, talk) {
      talk.enter(undefined);
      talk.view.say('This is a new session.', 'dim');
    },
  },
  resume: { description: 'Pick an earlier session, or name one', run: openSession },
  continue: { description: 'Go on with a turn that did not finish', run: goOnWithLast },
  model: { description: 'Choose the model', run: pickModel },
  mode: { description: 'Choose how to work, such as plan', run: pickMode },
  diff: { description: "Show the latest turn's changes", run: (rest, talk) => onTurn('diff', rest, talk) },
  undo: { description: "Take back the latest turn's changes", run: (rest, talk) => onTurn('undo', rest, talk) },
  redo: { description: 'Bring back what the last undo replaced', run: (rest, talk) => onTurn('redo', rest, talk) },
  cost: {
    description: 'Show what this session has cost',
    run: inSession((session, talk) => perform('sessions cost', { session }, talk)),
  },
  compact: {
    description: 'Summarise the session now, to make room',
    run: inSession(async (session, talk) => {
      const outcome = await perform('sessions compact', { session, model: talk.flags.model }, talk);
      const sizes = outcome.kind === 'produced' && (outcome.value as { after: number; window: number });
      if (sizes) talk.status.context = sizes.after / sizes.window;
    }),
  },
  setup: { description: 'Choose a provider, and save its key', run: (_, talk) => setUp(talk) },
  help: { description: 'Show the commands and the keys', run: help },
  exit: {
    description: 'Leave. The session is kept',
    run(_, talk) {
      talk.hasLeft = true;
    },
  },
};
