// What a run, its children and its session's earlier turns were shown.
import {
  callsOf,
  childrenOf,
  inputOf,
  isTable,
  Journal,
  type Run,
  type RunRecord,
  type RunState,
  replay,
  textOf,
  Workspace,
} from 'heddle/pack';
import { shownKey } from '../../../lib/figures.ts';
import { isPictureName } from '../../../lib/pictures/formats.ts';
import { ownWords } from '../../../lib/piped.ts';
import { type Shown, type Sources, shownPassage } from './check.ts';
import { type Citable, passageKey } from './format.ts';
import { shownFile } from './shown-file.ts';
import { shownOutput } from './shown-output.ts';

export const isPassage = (cited: string): boolean => /^P\d+$/.test(cited);

/** Models add a place, as in "a.md:3" or "a.pdf, page 2". Code works the true one out. */
export const withoutPlace = (cited: string): string =>
  cited.replace(/:[\d:-]+$|,? \(?(?:pp?\.|(?:page|line|slide|sheet|row|cell|picture)s?\b).*$/i, '');

/** The calls that succeeded, with what the model was shown. */
export const callsIn = ({ messages }: RunState) =>
  messages.flatMap(({ parts, results }) =>
    callsOf(parts).flatMap((call, index) => {
      const result = results?.[index];
      return result?.failed === false ? { name: call.name, input: inputOf(call), observation: result.text } : [];
    }),
  );

/** Newest first. A child sees nothing of the session, and what came from a file is no record of what happened here. */
async function statesOf(run: Run): Promise<RunState[]> {
  const journal = await run.ctx.require(Journal);
  await run.flush();
  const turns = run.parent ? [] : await journal.list({ sessionId: run.state.start.sessionId, before: run.id });
  const records: RunRecord[] = await childrenOf(journal, run.id);
  for (const turn of turns) if (!turn.importedSeq) records.push(turn, ...(await childrenOf(journal, turn.id)));
  const states = [run.state];
  for (const { id } of records) {
    const entries = await journal.read(id);
    if (entries.length > 0) states.push(replay(entries));
  }
  return states;
}

/** A child's goal is a model's words, and a number in it proves nothing. */
const userWords = ({ start, messages }: RunState) =>
  start.parent
    ? []
    : messages.flatMap(({ role, note, parts }) => (role === 'user' && !note ? ownWords(textOf(parts)) : []));

export async function sourcesOf(run: Run): Promise<Sources & { readonly asked: string }> {
  const { ctx } = run;
  const workspace = ctx.place.workspace === null ? undefined : await ctx.require(Workspace);
  const sourceOf = (path: string) => {
    try {
      return workspace?.display(workspace.resolve(path, 'read')) ?? path;
    } catch {
      return path;
    }
  };
  const states = await statesOf(run);
  const passage = ({ memory }: RunState, id: string | undefined): Shown[] => {
    const stored = memory[passageKey(Number(id))];
    return stored ? [shownPassage(JSON.parse(stored) as Citable)] : [];
  };
  const shown = states.flatMap((state) =>
    callsIn(state)
      .toReversed()
      .flatMap(({ name, input, observation }): Shown[] => {
        if (name === 'search')
          return [...observation.matchAll(/^\[P(\d+)\]/gm)].flatMap(([, id]) => passage(state, id));
        if (name === 'shell' && isTable(input)) return [shownOutput(String(input.command), observation)];
        if (name !== 'read_file' || !isTable(input) || typeof input.path !== 'string') return [];
        const hasText = input.look === undefined && !isPictureName(input.path);
        return [shownFile(sourceOf(input.path), Number(input.offset) || 1, hasText ? observation : '')];
      }),
  );
  const filesNamed = (name: string) => {
    const wanted = sourceOf(name);
    const parts = shown.filter(({ source, computed }) => source === (computed ? name : wanted));
    // Only a file's first part shows its title.
    const title = parts.find((part) => part.title)?.title;
    return parts.map((part) => ({ ...part, title }));
  };
  const turn = run.parent ?? run;
  return {
    asked: userWords(turn.state).join('\n'),
    sourceOf,
    lookUp: (cited) =>
      isPassage(cited)
        ? states.flatMap((state) => passage(state, cited.slice(1)))
        : [...new Set([cited, withoutPlace(cited)])].flatMap(filesNamed),
    hasSeen: (source, place) =>
      place
        ? states.some(({ memory }) => shownKey(source, place) in memory)
        : isPictureName(source) && filesNamed(source).length > 0,
  };
}
