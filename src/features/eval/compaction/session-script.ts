import { INSTRUCTIONS, RESULT_FACTS, SAID_FACTS } from './planted-facts.ts';

export interface ScriptedTurn {
  readonly said: string;
  /** A file for the agent to read before it answers. */
  readonly file?: { readonly path: string; readonly content: string };
  readonly answer: string;
}

const words = (text: string) => text.split(' ');
const THINGS = words('parser router cache queue ledger importer exporter sidebar uploader mailer indexer session cart');
const PARTS = words('constructor timeout retry header buffer cursor callback fixture template counter pool token');
const STATES = words('slow flaky empty stale noisy duplicated misnamed unused broken confusing');
const SYLLABLES = words('ba cor del fen gri hap jol kem lut mor nix pel quo ras tiv urn vad wex');
/** Each NAME is made up afresh. Real turns have words of their own too, and without them no model would be needed. */
const REQUESTS = [
  'Why is NAME so STATE when NAME calls NAME?',
  'Have a look at NAME in NAME, since its PART seems STATE.',
  'What calls NAME, apart from NAME and NAME?',
  'Rename NAME to NAME in the THING, please.',
  'Is NAME still STATE after that change to NAME?',
  'Thanks. Now explain how NAME uses NAME.',
  'Does NAME always create a new NAME?',
  'What about NAME, NAME and NAME?',
  'Where is NAME, and is it in NAME or in NAME?',
  'NAME never fires after NAME. Find out why.',
];
const LOG_LINES = 24;
/** Plants go in this first part of the session, so that all of them have been compacted by its end. */
const PLANTED_SHARE = 0.7;

/** A session that is the same for the same number of turns. */
export function scriptOf(turns: number): ScriptedTurn[] {
  let seed = 1;
  const pick = (among: readonly string[]) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return among[seed % among.length] ?? '';
  };
  const fill = (text: string) =>
    text
      .replace('THING', pick(THINGS))
      .replace('PART', pick(PARTS))
      .replace('STATE', pick(STATES))
      .replaceAll('NAME', () => pick(SYLLABLES) + pick(SYLLABLES) + pick(SYLLABLES));

  const plants = INSTRUCTIONS.flatMap((instruction, at): { said?: string; logged?: string }[] => [
    { said: instruction.text },
    at % 2 ? { said: SAID_FACTS[at >> 1]?.text } : { logged: RESULT_FACTS[at >> 1]?.text },
  ]);
  const planted = new Map(plants.map((plant, at) => [Math.floor((at * turns * PLANTED_SHARE) / plants.length), plant]));

  return Array.from({ length: turns }, (_, turn) => {
    const { said, logged } = planted.get(turn) ?? {};
    const request = fill(pick(REQUESTS));
    const lines = Array.from({ length: LOG_LINES }, () => fill('THING: the PART is STATE'));
    if (logged) lines[LOG_LINES / 2] = logged;
    return {
      // Every other plant shares its turn with an ordinary request.
      said: said ? (seed % 2 ? said : `${request} ${said}`) : request,
      file: logged || turn % 4 === 3 ? { path: `turn-${turn}.log`, content: lines.join('\n') } : undefined,
      answer: fill('I looked at the THING. Its PART was STATE, and I have noted where. Nothing else stood out there.'),
    };
  });
}
