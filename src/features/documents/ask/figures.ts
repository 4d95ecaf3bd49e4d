// The figures among a question's passages, as its model gets them.
import { readFile, stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { fitPicture, Models, notice, type Picture, Readers, renderPrompt } from 'heddle/pack';
import { clip } from '../../../lib/clip.ts';
import { messageOf } from '../../../lib/errors.ts';
import { describePlace, type FigurePlace, figuresIn } from '../../../lib/figures.ts';
import { termsOf } from '../../../lib/terms.ts';
import type { Citable } from '../cite/format.ts';
import type { Asking } from './asking.ts';
import type { Evidence } from './evidence.ts';

/** For one question. The first passages leave one for a later search. */
const MAX_PICTURES = 4;
const MAX_AT_ONCE = 3;
const MAX_DESCRIPTION_LENGTH = 3000;
const MAX_NAMED = 5;

const nameOf = (source: string, place: FigurePlace) => `${source}, ${describePlace(place)}`;

export class Figures {
  readonly #asking: Asking;
  readonly #evidence: Evidence;
  /** By name, the likeliest first, with whether the model got it. */
  readonly #met = new Map<string, boolean>();
  readonly #faults: string[] = [];
  #sees: boolean;
  #tried = 0;

  constructor(evidence: Evidence, asking: Asking) {
    this.#asking = asking;
    this.#evidence = evidence;
    this.#sees = asking.seesPictures;
  }

  hasSeen(source: string, place?: FigurePlace): boolean {
    return place !== undefined && this.#met.get(nameOf(source, place)) === true;
  }

  /** Where else the answer may be, or an empty text. Only now does it matter why a picture could not be had. */
  explainUnseen(): string {
    this.#faults.forEach(this.#asking.warn);
    const names = [...this.#met].flatMap(([name, isSeen]) => (isSeen ? [] : name));
    const more = names.length > MAX_NAMED ? `; and ${names.length - MAX_NAMED} more` : '';
    const where = `${names.slice(0, MAX_NAMED).join('; ')}${more}`;
    return names.length > 0 ? `The answer may be in a figure that was not looked at: ${where}.` : '';
  }

  /** The model has refused the pictures, and so has seen none. */
  withdraw(): void {
    this.#sees = false;
    for (const name of this.#met.keys()) this.#met.set(name, false);
  }

  /** The pictures of some passages' figures, and the words that go with them. */
  async show(passages: readonly Citable[]): Promise<{ pictures: Picture[]; words: string }> {
    const { index, hasVisionRole, isSmall, onText } = this.#asking;
    const fresh = this.#newIn(passages);
    const canLook = !isSmall && (this.#sees || hasVisionRole);
    const chosen = fresh.slice(0, canLook ? Math.min(MAX_AT_ONCE, MAX_PICTURES - this.#tried) : 0);
    this.#tried += chosen.length;
    const pictures: Picture[] = [];
    const lines: string[] = [];
    for (const { name, passage, place } of chosen) {
      try {
        const picture = await this.#draw(passage, place, name);
        if (onText) index.ctx.emit(notice(`Looking at ${name}`));
        const label = `The figure in P${passage.id} (${name})`;
        if (hasVisionRole)
          lines.push(`${label}, as a model that saw it describes it:\n${await this.#describe(picture)}`);
        else lines.push(`${label} is attached picture ${pictures.push(picture)}.`);
        this.#met.set(name, true);
      } catch (error) {
        index.ctx.signal.throwIfAborted();
        this.#faults.push(`No model has seen ${name}. ${messageOf(error)}`);
      }
    }
    return {
      pictures,
      words: lines.length > 0 ? await renderPrompt(index.ctx, 'ask.figures', { figures: lines.join('\n') }) : '',
    };
  }

  /** A search has put its passages in order. Of documents that are read whole, those with the question's words come first. */
  #newIn(passages: readonly Citable[]) {
    const wanted = new Set(termsOf(this.#asking.question));
    const shared = (text: string) => new Set(termsOf(text).filter((term) => wanted.has(term))).size;
    const all = passages.flatMap((passage) =>
      figuresIn(passage.text).map(({ place, start, end }) => ({
        name: nameOf(passage.source, place),
        passage,
        place,
        score: this.#evidence.isWhole
          ? shared(passage.text.slice(start, end)) + shared(`${passage.context} ${passage.text}`)
          : 0,
      })),
    );
    return all
      .sort((a, b) => b.score - a.score)
      .filter(({ name }) => !this.#met.has(name) && this.#met.set(name, false));
  }

  async #draw(passage: Citable, place: FigurePlace, name: string): Promise<Picture> {
    const { ctx } = this.#asking.index;
    const path = this.#evidence.fileOf(passage);
    if (!path) throw new Error('The file that was indexed is not on this machine.');
    const readers = await ctx.require(Readers);
    readers.checkSize((await stat(path)).size);
    return fitPicture(
      await readers.picture({ name: basename(path), bytes: await readFile(path) }, place, ctx.signal),
      name,
    );
  }

  async #describe(picture: Picture): Promise<string> {
    const { index, question } = this.#asking;
    const system = await renderPrompt(index.ctx, 'ask.look');
    const words = await (await index.ctx.require(Models)).look({ system, question, picture });
    if (!words) throw new Error('The vision model gave an empty reply.');
    return clip(words, MAX_DESCRIPTION_LENGTH);
  }
}
