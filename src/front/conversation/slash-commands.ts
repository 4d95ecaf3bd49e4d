import { oneLine } from '../../lib/clip.ts';
import { columns, indent } from '../../lib/format.ts';
import { wordsOf } from '../../lib/slash.ts';
import { parseWords } from '../cli/parse.ts';
import { editChecks, verifyChanges } from './checks.ts';
import { pickEffort, pickModel } from './choose-model.ts';
import type { Conversation } from './conversation.ts';
import { describeClash, findCustom, registeredIn } from './custom-commands.ts';
import { forkSession, rewindSession, rewindToRedo } from './go-back.ts';
import { openSession } from './open-session.ts';
import { offerSetUp } from './set-up.ts';

/** A command about the conversation itself. `rest` is what follows its name. */
interface SlashCommand {
  readonly description: string;
  /** It changes nothing and asks nothing, so it need not wait for a run. */
  readonly onlyLooks?: true;
  run(rest: string, conversation: Conversation): Promise<unknown> | unknown;
}

const inSession =
  (run: (session: string, conversation: Conversation) => Promise<unknown>): SlashCommand['run'] =>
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
  for (const { id: run } of await conversation.turns()) {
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
  const rewound = verb === 'redo' && !input.run ? await rewindToRedo(conversation) : undefined;
  const anyTurn = input.all ? (await conversation.turns())[0]?.id : undefined;
  const run = input.run ?? rewound ?? anyTurn ?? (await turnFor(verb, conversation));
  if (!run) return;
  const onward = rewound ? true : input.onward;
  const outcome = await conversation.perform(
    command.name,
    { ...input, run, ...(onward ? { onward } : {}) },
    shared.yes,
  );
  if (outcome.kind !== 'produced' || verb === 'diff' || input.dryRun) return;
  const { restored, ignored, git, conflicts } = outcome.value as Record<string, unknown[]>;
  if (![restored, ignored, git].some((moved) => moved?.length)) {
    const turns = await conversation.turns();
    const earlier = verb === 'undo' && !input.run && turns[turns.findIndex(({ id }) => id === run) + 1];
    if (earlier) conversation.view.say(`To go on to the turn before: /undo ${earlier.id}`, 'dim');
    return;
  }
  const did = `${conflicts?.length ? 'partly ' : ''}${verb === 'undo' ? 'undone' : 'brought back'}`;
  conversation.notes.push(
    `The user has ${did} the changes that turn ${run}${onward ? ' and later ones' : ''} made to files. Read a file again before you rely on it.`,
  );
}

async function pickMode(named: string, conversation: Conversation): Promise<void> {
  const choices = Array.from(await conversation.modes(), ([value, { description }]) => ({
    value,
    label: value,
    hint: description,
  }));
  const mode =
    named ||
    (await conversation.view.choose(
      { title: 'Which mode?', choices, typing: 'filter', initial: conversation.mode },
      conversation.signal,
    ));
  if (!mode) return;
  conversation.flags.mode = conversation.checkMode(mode);
  conversation.view.say(`The next turns are in ${mode} mode.`, 'dim');
}

async function resumeLast(rest: string, conversation: Conversation): Promise<void> {
  const [last] = await conversation.turns();
  if (!last || last.status === 'answered')
    return conversation.view.say('There is no unfinished turn to go on with.', 'dim');
  const request = parseWords(['resume', last.id, ...wordsOf(rest)], conversation.commands, '/');
  if (request.kind === 'print') conversation.view.print(request.text);
  else await conversation.resume(last.id, request.input);
}

async function help(_: string, conversation: Conversation): Promise<void> {
  const { usable, hidden } = await findCustom(conversation, SLASH_COMMANDS);
  const custom = usable.map(({ name, description }) => [`/${name}`, oneLine(description, 80)]);
  const own = Object.entries(SLASH_COMMANDS).map(([name, { description }]) => [`/${name}`, description]);
  const others = new Set(registeredIn(conversation).map(({ name }) => `/${name.split(' ')[0]}`));
  for (const [name = ''] of own) others.delete(name);
  const typed = [
    ['/index [PATH]', 'Index documents, for /search and /ask'],
    ['!COMMAND', 'Run it yourself, outside the sandbox. The model is told'],
  ];
  conversation.view.print(
    `${indent(columns([...own, ...custom, ...typed, ...conversation.view.keys]))}\n\nThese are as on the command line, and take --help: ${[...others].join(' ')}`,
  );
  for (const command of hidden) conversation.view.say(describeClash(command), 'dim');
}

export const SLASH_COMMANDS: Readonly<Record<string, SlashCommand>> = {
  new: {
    description: 'Start a new session',
    run(_, conversation) {
      conversation.enter(undefined);
      conversation.view.say('This is a new session.', 'dim');
    },
  },
  clear: {
    description: 'Start a new session on a clear screen',
    run(_, conversation) {
      const { session, view } = conversation;
      conversation.enter(undefined);
      view.clear?.();
      view.say(`This is a new session.${session ? ` To return to the last one: /resume ${session}` : ''}`, 'dim');
    },
  },
  rewind: { description: 'Go back to before a message: the conversation, the files or both', run: rewindSession },
  fork: { description: 'Go on in a copy of this session, and keep the original', run: forkSession },
  resume: { description: 'Pick an earlier session, or name one', run: openSession },
  continue: { description: 'Go on with a turn that did not finish', run: resumeLast },
  model: { description: 'Choose the model', run: pickModel },
  effort: { description: 'Choose how hard the model thinks', run: pickEffort },
  mode: { description: 'Choose how to work, such as plan', run: pickMode },
  check: { description: 'List the checks, add a command that must pass, or --clear them', run: editChecks },
  verify: { description: 'Give a verdict on the changes that are not committed', run: verifyChanges },
  diff: {
    onlyLooks: true,
    description: "Show the latest turn's changes; --all for the session's, --stat for a list",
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
    onlyLooks: true,
    description: 'Show what this session has cost',
    run: inSession((session, conversation) => conversation.perform('sessions cost', { session })),
  },
  compact: {
    description: 'Summarise the session now, to make room',
    run: inSession(async (session, conversation) => {
      const outcome = await conversation.perform('sessions compact', { session, model: conversation.flags.model });
      const sizes = outcome.kind === 'produced' && (outcome.value as { after: number; window: number });
      if (sizes) conversation.usage.context = { tokens: sizes.after, window: sizes.window };
    }),
  },
  setup: { description: 'Choose a provider, and save its key', run: (_, conversation) => offerSetUp(conversation) },
  help: { onlyLooks: true, description: 'Show the commands and the keys', run: help },
  exit: {
    description: 'Leave. The session is kept',
    run(_, conversation) {
      conversation.hasLeft = true;
    },
  },
};
