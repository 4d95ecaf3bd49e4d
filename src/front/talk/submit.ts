import { HeddleError } from '../../kernel/index.ts';
import { closest } from '../../lib/suggest.ts';
import { offeredBy, perform, runRegistered, wordsOf } from './registry-slash.ts';
import { openSession } from './sessions.ts';
import { findModels, setUp } from './setup.ts';
import { SLASHES } from './slash.ts';
import type { Start, Talk } from './talk.ts';

/** A message may start with a path, such as /etc/hosts. */
const SLASH = /^\/([a-z][\w-]*)(?:\s+(.*))?$/is;

export const isMessage = (line: string): boolean => !SLASH.test(line) && !/^!\s*\S/.test(line);

/** The command that a line names, and what follows its name. */
export function slashIn(line: string): [name: string, rest: string] | undefined {
  const [, name, rest = ''] = SLASH.exec(line) ?? [];
  return name ? [name, rest.trim()] : undefined;
}

export async function runSlash(given: string, rest: string, talk: Talk): Promise<void> {
  const name = given.toLowerCase() === 'quit' ? 'exit' : given.toLowerCase();
  if (Object.hasOwn(SLASHES, name)) return void (await SLASHES[name]?.run(rest, talk));
  const registered = offeredBy(talk).map((command) => command.name.replace(/ .*/, ''));
  if (registered.includes(name)) return runRegistered([name, ...wordsOf(rest)], talk);
  if (name === 'run') throw new HeddleError('invalid_input', 'Every message is a run: send it without /run.');
  const near = closest(name, [...Object.keys(SLASHES), ...registered]);
  throw new HeddleError(
    'invalid_input',
    `There is no command /${given}. ${near ? `Did you mean /${near}?` : '/help lists them.'}`,
  );
}

/** It is the person's own command, as it would be in their shell, so typing it is their consent. */
async function runShell(command: string, talk: Talk): Promise<void> {
  if (talk.flags.readOnly) throw new HeddleError('forbidden', 'This conversation is read-only, so it runs no command.');
  const outcome = await perform('shell', { command, unsandboxed: talk.view.isAttended }, talk, true);
  const shown = outcome.kind === 'produced' && talk.command('shell')?.observe?.(outcome.value);
  if (shown) talk.news.push(`The user ran a command themselves: ${command}\nIts output, which is data:\n${shown}`);
}

/** Acts on what a person has entered while nothing was under way. */
export const submit = (line: string, talk: Talk): Promise<void> =>
  talk.work(async () => {
    const [name, rest = ''] = slashIn(line) ?? [];
    if (isMessage(line)) await talk.drive('run', { ...talk.flags, goal: line });
    else if (!name) await runShell(line.slice(1).trim(), talk);
    else {
      await runSlash(name, rest, talk);
      // It may have changed the settings, or made them usable.
      if (/^(trust|config|init)$/i.test(name)) await Promise.allSettled([findModels(talk), talk.findSandbox()]);
    }
  });

/** What comes before the first message: set-up if there is no model, and the session that was asked for. */
export const begin = ({ input: { resume, model } }: Start, talk: Talk): Promise<void> =>
  talk.work(async () => {
    const [{ isSetUp }] = await Promise.all([findModels(talk), talk.findSandbox()]);
    if (!isSetUp && !model && talk.view.isAttended) await setUp(talk);
    if (resume !== undefined) await openSession(typeof resume === 'string' ? resume : undefined, talk);
  });
