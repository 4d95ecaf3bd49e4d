import { Mode } from '../../engine/modes.ts';
import { HeddleError } from '../../kernel/index.ts';
import { columns, indent } from '../../lib/format.ts';
import { suggest } from '../../lib/suggest.ts';
import { parseWords } from '../cli/parse.ts';
import type { Conversation } from './conversation.ts';
import { offeredBy, perform, wordsOf } from './registry-slash.ts';
import { goOn, openSession, turnsOf } from './sessions.ts';
import { pickModel, setUp } from './setup.ts';

/** A command about the conversation itself. `rest` is what follows its name. */
interface Slash {
  readonly description: string;
  run(rest: string, conversation: Conversation): Promise<unknown> | unknown;
}

const inSession =
  (run: (session: string, conversation: Conversation) => Promise<unknown>): Slash['run'] =>
  (_, conversation) =>
    conversation.session
      ? run(conversation.session, conversation)
      : conversation.view.say('This session has no turns yet.', 'dim');

type Verb = 'diff' | 'undo' | 'redo';

/** The turn that a verb is for if none is named. A redo reverses the latest undo, and those go from the newest turn back. */
async function turnFor(verb: Verb, conversation: Conversation): Promise<string | undefined> {
  const has = async (name: string, input: object) =>
    (await conversation.invoke(`runs ${name}`, input, { onEvent() {} })).kind !== 'nothing';
  let undone: string | undefined;
  for (const { id: run } of await turnsOf(conversation)) {
    if (verb === 'redo' && (await has('redo', { run, dryRun: true }))) undone = run;
    else if (verb === 'redo' && !undone) continue;
    else if (await (verb === 'diff' ? has('diff', { run }) : has('undo', { run, dryRun: true }))) return undone ?? run;
  }
  const none =
    verb === 'redo' ? 'No turn of this session is undone.' : 'No turn of this session has changes that still stand.';
  return undone ?? void conversation.view.say(none, 'dim');
}

/** Runs a command with its own flags, on the run that is named or else the one that it is for. */
async function onTurn(verb: Verb, rest: string, conversation: Conversation): Promise<void> {
  const request = parseWords(['runs', verb, ...wordsOf(rest)], conversation.commands, '/');
  if (request.kind === 'print') return conversation.view.print(request.text);
  const { command, input, shared } = request;
  const run = input.run ?? (await turnFor(verb, conversation));
  if (!run) return;
  const outcome = await perform(command.name, { ...input, run }, conversation, shared.yes);
  if (outcome.kind !== 'produced' || verb === 'diff' || input.dryRun) return;
  const { restored, ignored, git, conflicts } = outcome.value as Record<string, unknown[]>;
  if (![restored, ignored, git].some((moved) => moved?.length)) {
    const turns = await turnsOf(conversation);
    const earlier = verb === 'undo' && !input.run && turns[turns.findIndex(({ id }) => id === run) + 1];
    if (earlier) conversation.view.say(`To go on to the turn before: /undo ${earlier.id}`, 'dim');
    return;
  }
  const did = `${conflicts?.length ? 'partly ' : ''}${verb === 'undo' ? 'undone' : 'brought back'}`;
  conversation.news.push(
    `The user has ${did} the changes that turn ${run} made to files. Read a file again before you rely on it.`,
  );
}

async function pickMode(named: string, conversation: Conversation): Promise<void> {
  const modes = await conversation.provided(Mode);
  const choices = modes.map(([value, { description }]) => ({ value, label: value, hint: description }));
  const mode =
    named ||
    (await conversation.view.choose(
      { title: 'Which mode?', choices, typing: 'filter', initial: conversation.status.mode },
      conversation.signal,
    ));
  if (!mode) return;
  const names = choices.map(({ value }) => value);
  if (!names.includes(mode))
    throw new HeddleError('invalid_input', `There is no mode "${mode}". ${suggest(mode, names)}`);
  conversation.flags.mode = mode;
  conversation.status.mode = mode;
  conversation.view.say(`The next turns are in ${mode} mode.`, 'dim');
}

async function goOnWithLast(rest: string, conversation: Conversation): Promise<void> {
  const [last] = await turnsOf(conversation);
  if (!last || last.status === 'answered')
    return conversation.view.say('There is no unfinished turn to go on with.', 'dim');
  const request = parseWords(['resume', last.id, ...wordsOf(rest)], conversation.commands, '/');
  if (request.kind === 'print') conversation.view.print(request.text);
  else await goOn(last.id, conversation, request.input);
}

function help(_: string, conversation: Conversation): void {
  const own = Object.entries(SLASHES).map(([name, { description }]) => [`/${name}`, description]);
  const others = new Set(offeredBy(conversation).map(({ name }) => `/${name.split(' ')[0]}`));
  const typed = [
    ['/index [PATH]', 'Index documents, for /search and /ask'],
    ['!COMMAND', 'Run it yourself, outside the sandbox. The model is told'],
  ];
  conversation.view.print(
    `${indent(columns([...own, ...typed, ...conversation.view.keys]))}\n\nThese are as on the command line, and take --help: ${[...others].join(' ')}`,
  );
}

export const SLASHES: Readonly<Record<string, Slash>> = {
  new: {
    description: 'Start a new session',
    run(_, conversation) {
      conversation.enter(undefined);
      conversation.view.say('This is a new session.', 'dim');
    },
  },
  resume: { description: 'Pick an earlier session, or name one', run: openSession },
  continue: { description: 'Go on with a turn that did not finish', run: goOnWithLast },
  model: { description: 'Choose the model', run: pickModel },
  mode: { description: 'Choose how to work, such as plan', run: pickMode },
  diff: {
    description: "Show the latest turn's changes",
    run: (rest, conversation) => onTurn('diff', rest, conversation),
  },
  undo: {
    description: "Take back the latest turn's changes",
    run: (rest, conversation) => onTurn('undo', rest, conversation),
  },
  redo: {
    description: 'Bring back what the last undo replaced',
    run: (rest, conversation) => onTurn('redo', rest, conversation),
  },
  cost: {
    description: 'Show what this session has cost',
    run: inSession((session, conversation) => perform('sessions cost', { session }, conversation)),
  },
  compact: {
    description: 'Summarise the session now, to make room',
    run: inSession(async (session, conversation) => {
      const outcome = await perform('sessions compact', { session, model: conversation.flags.model }, conversation);
      const sizes = outcome.kind === 'produced' && (outcome.value as { after: number; window: number });
      if (sizes) conversation.status.context = sizes.after / sizes.window;
    }),
  },
  setup: { description: 'Choose a provider, and save its key', run: (_, conversation) => setUp(conversation) },
  help: { description: 'Show the commands and the keys', run: help },
  exit: {
    description: 'Leave. The session is kept',
    run(_, conversation) {
      conversation.hasLeft = true;
    },
  },
};
