import { loadPicture } from '../../kernel/current-run.ts';
import { type Context, messageOf, renderPrompt } from '../../kernel/index.ts';
import { clip, oneLine } from '../../lib/clip.ts';
import { ownWords } from '../../lib/piped.ts';
import { untrusted } from '../../lib/untrusted.ts';
import { Models } from '../../models/models.ts';
import { modelSettings } from '../../models/settings.ts';
import {
  type ChatRole,
  type Message,
  mediaOf,
  type Picture,
  type PicturePart,
  type ShownPicture,
  type TextPart,
  warning,
} from '../../protocol/index.ts';
import type { RunLog } from '../log.ts';
import type { EventOf, RunState, TurnMessage } from '../state.ts';
import type { Conversation } from '../window/conversation.ts';
import { toMessages } from '../window/entries.ts';
import type { EarlierTurns } from '../window/load-earlier.ts';
import type { MeasuredRequest } from '../window/size.ts';
import { labelOf, picturesOf, unsentPictures } from './in-messages.ts';
import { loadOf } from './limits.ts';

type Described = EventOf<'described'>;

interface SeeingRun {
  readonly ctx: Context;
  readonly log: RunLog;
  readonly state: RunState;
  readonly conversation: Conversation;
  role(): Promise<ChatRole>;
}

const MAX_DESCRIPTION_LENGTH = 6000;
const MAX_GOAL_LENGTH = 2000;
const NOT_SEEN = 'Do not guess at what it shows, and tell the user if that matters.';

const line = (text: string): TextPart => ({ type: 'text', text: `\n${text}\n` });

/** Decides what a run's model gets of each picture: the picture, another model's description, or a line that says why neither. */
export class Sight {
  readonly #run: SeeingRun;
  readonly #earlier: EarlierTurns;
  /** A request's messages stay the same objects while they say the same, since what is made of them is cached. */
  readonly #built = new WeakMap<TurnMessage, { key: string; messages: readonly Message[] }>();

  constructor(run: SeeingRun, earlier: EarlierTurns) {
    this.#run = run;
    this.#earlier = earlier;
  }

  async sees(): Promise<boolean> {
    return (await this.#viewer()).sees;
  }

  /** The messages of a request, with their pictures. Of more than a request can hold, the newest are sent. */
  async messagesOf(inView: readonly TurnMessage[]): Promise<Message[]> {
    const all = inView.flatMap(picturesOf);
    if (all.length === 0) return inView.flatMap(toMessages);
    const { model, sees } = await this.#viewer();
    const sent: ShownPicture[] = [];
    const standIns = new Map<ShownPicture, string>();
    for (const picture of all.toReversed()) {
      const words = this.#describedAs(picture);
      if (words && (!sees || words.model === model)) standIns.set(picture, words.text);
      else if (!sees) standIns.set(picture, labelOf(picture, 'Not shown, since pictures are not sent to you.'));
      else if (loadOf([...sent, picture]) <= 1) sent.push(picture);
      else standIns.set(picture, labelOf(picture, 'Not shown, since a request holds no more. Look at fewer at once.'));
    }
    return inView.flatMap((message) => this.#withPictures(message, standIns));
  }

  /** Puts the new pictures into words, if the model is not to see them. True if it did, which spends some of the budget. */
  async describeNew(): Promise<boolean> {
    const waiting = unsentPictures(this.#run.state).filter((picture) => !this.#describedAs(picture));
    if (waiting.length === 0) return false;
    const { model, sees } = await this.#viewer();
    if (!sees) await this.#describe(waiting, { model });
    return !sees;
  }

  /** Falls back on words if a failed request's pictures may have been the cause. True if it is worth sending again. */
  async recover({ code, reason }: { code: string; reason: string }, request: MeasuredRequest): Promise<boolean> {
    const takesNone = code === 'pictures_unsupported';
    if (!takesNone && code !== 'request_rejected') return false;
    if (!request.messages.some(({ parts }) => mediaOf(parts).length > 0)) return false;
    const { conversation, state, ctx } = this.#run;
    const model = request.modelId;
    const wasSent = (picture: ShownPicture) => this.#describedAs(picture)?.model !== model;
    const fresh = unsentPictures(state).filter(wasSent);
    // After a change of model, the pictures of earlier turns are new to it too.
    const suspects =
      fresh.length === 0 && takesNone
        ? (await conversation.messages()).flatMap(picturesOf).filter(wasSent).slice(-1)
        : fresh;
    if (suspects.length === 0) return false;
    // The refusal may be of a model that stood in for this one, and must not blind this one for the session.
    const refused = (takesNone && reason.includes(model)) || undefined;
    const what = refused
      ? `${model} takes no pictures`
      : `A request with a picture was refused (${oneLine(reason, 300)})`;
    ctx.emit(warning(`${what}, so the run goes on in words.`));
    await this.#describe(suspects, { model, refused }, true);
    return true;
  }

  get #described(): Described[] {
    return [...(this.#earlier.described ?? []), ...(this.#run.state.described ?? [])];
  }

  #describedAs(picture: ShownPicture): Described | undefined {
    return this.#described.findLast((described) => described.picture === picture.shown.id);
  }

  /** A name stands for its content, so any turn's copy will do. */
  #load(name: string): Picture | undefined {
    for (const runId of [this.#run.log.runId, ...this.#earlier.runIds]) {
      const picture = loadPicture(name, runId, this.#run.ctx);
      if (picture) return picture;
    }
    return undefined;
  }

  async #viewer() {
    const { ctx } = this.#run;
    const role = await this.#run.role();
    const { id: model, seesPictures, hasVisionRole } = await (await ctx.require(Models)).prepare(role);
    const settings = await ctx.settings(modelSettings);
    // The default implies every role, so a `vision` that equals it is nobody's choice.
    const isChosen = hasVisionRole && settings.vision !== settings.default;
    const hasRefused = this.#described.some((described) => described.refused && described.model === model);
    return { model, hasVisionRole, hasRefused, sees: seesPictures !== false && !hasRefused && !isChosen };
  }

  async #describe(pictures: readonly ShownPicture[], about: Pick<Described, 'model' | 'refused'>, wasRefused = false) {
    const { ctx, log } = this.#run;
    const { hasVisionRole, hasRefused } = await this.#viewer();
    for (const [key, picture] of new Map(pictures.map((picture) => [picture.shown.id, picture]))) {
      let text: string;
      try {
        if (!hasVisionRole && (wasRefused || hasRefused))
          throw new Error('Set HEDDLE_MODEL_VISION to a model that takes pictures.');
        const description = untrusted('a model that saw the picture', await this.#look(picture));
        text = `${labelOf(picture, 'Another model describes it for you.')}\n${description}`;
      } catch (error) {
        ctx.signal.throwIfAborted();
        ctx.emit(warning(`No model has seen ${picture.caption}. ${messageOf(error)}`));
        text = labelOf(picture, `You cannot see it, and no other model could describe it. ${NOT_SEEN}`);
      }
      log.record({ type: 'described', picture: key, ...about, text });
    }
  }

  async #look({ name, caption, shown }: ShownPicture): Promise<string> {
    const { ctx, state } = this.#run;
    const picture = this.#load(name);
    if (!picture) throw new Error('Its file is no longer kept.');
    const { width, height } = shown.trueSize;
    const system = await renderPrompt(ctx, 'pictures.describe', { size: `${width}×${height}` });
    const said = state.messages.findLast(({ role, note }) => role === 'user' && !note)?.parts[0];
    const goal = clip(ownWords(said?.type === 'text' ? said.text : ''), MAX_GOAL_LENGTH);
    const question = `Describe this picture (${caption}). The agent was asked:\n${goal}`;
    const answer = await (await ctx.require(Models)).look({ system, question, picture });
    if (!answer) throw new Error('The vision model gave an empty reply.');
    return clip(answer, MAX_DESCRIPTION_LENGTH);
  }

  #withPictures(message: TurnMessage, standIns: ReadonlyMap<ShownPicture, string>): readonly Message[] {
    const pictures = picturesOf(message);
    if (pictures.length === 0) return toMessages(message);
    const key = JSON.stringify(pictures.map((picture) => standIns.get(picture)));
    const known = this.#built.get(message);
    if (known?.key === key) return known.messages;
    const partsFor = (some: readonly ShownPicture[] = []) =>
      some.flatMap((picture): (TextPart | PicturePart)[] => {
        const standIn = standIns.get(picture);
        const loaded = !standIn && this.#load(picture.name);
        if (loaded) return [line(labelOf(picture)), { type: 'picture', ...loaded }];
        return [line(standIn ?? labelOf(picture, 'Not shown, since its file is not on this machine.'))];
      });
    const messages = toMessages(message).map(({ role, parts, model }): Message => {
      // Models do best with a picture before the words about it.
      if (role !== 'tool') return { role, model, parts: [...partsFor(message.pictures), ...parts] };
      const withOwn = parts.map((part, index) =>
        part.type === 'result'
          ? { ...part, parts: [...part.parts, ...partsFor(message.results?.[index]?.pictures)] }
          : part,
      );
      return { role, parts: withOwn };
    });
    this.#built.set(message, { key, messages });
    return messages;
  }
}
