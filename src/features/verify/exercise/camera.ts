// An exercise's screenshots, and its comparisons of a page with a picture.
import {
  type BrowserPage,
  type Context,
  keepPicture,
  type PageLimits,
  type PageView,
  type Picture,
  seesPictures,
  showPicture,
  storePicture,
} from 'heddle/pack';
import { describeMatch } from '../../../lib/receipt.ts';
import type { Target } from '../looks/compare-page.ts';
import { findReference, type Session } from '../looks/references.ts';
import { formatSize, parseViewport, type Size } from '../looks/viewport.ts';
import { verifySettings } from '../settings.ts';
import { StepFailure } from './expectations.ts';
import type { Step } from './input.ts';

/** Whose exercise it is. */
export interface Owner {
  /** On the workspace itself, where the pictures are read, whichever tree the page is of. */
  readonly ctx: Context;
  readonly session?: Session;
  /** The run that keeps its screenshots. */
  readonly runId?: string;
  /** The model made the call, and is shown what it asks for. */
  readonly isCall?: boolean;
}

/** The page works, so the steps after it can go on, and show at once all that there is to mend. */
export class Mismatch extends StepFailure {}

export class Camera {
  readonly views: PageView[] = [];
  /** What the latest comparison found, for the report of a step that passed. */
  remark: string | undefined;
  readonly #owner: Owner;
  readonly #targets: ReadonlyMap<Step, Target>;
  #address = '';

  /** Reads the pictures before any step runs, so that none can replace them. */
  static async open(steps: readonly Step[], owner: Owner): Promise<Camera> {
    const targets = new Map<Step, Target>();
    for (const step of steps) {
      if (!step.looksLike) continue;
      const { targetOf } = await import('../looks/compare-page.ts');
      const reference = await findReference(step.looksLike, owner.session, owner.ctx);
      targets.set(step, await targetOf(reference, step.viewport ? parseViewport(step.viewport) : undefined));
    }
    return new Camera(owner, targets);
  }

  private constructor(owner: Owner, targets: ReadonlyMap<Step, Target>) {
    this.#owner = owner;
    this.#targets = targets;
  }

  viewportFor(step: Step): Size | undefined {
    return this.#targets.get(step)?.viewport ?? (step.viewport ? parseViewport(step.viewport) : undefined);
  }

  /** Does what a step asks of it, once the step's other expectations hold. */
  async shoot(step: Step, page: BrowserPage, limits: PageLimits): Promise<void> {
    this.#address = step.page ?? this.#address;
    const target = this.#targets.get(step);
    if (target) return this.#compare(step, target, page, limits);
    if (!step.screenshot) return;
    const screenshot = await page.screenshot(limits, { fullPage: step.screenshot === 'full' });
    this.#record(page, screenshot);
    await this.#show(screenshot, this.#caption(page), true);
  }

  async #compare(step: Step, target: Target, page: BrowserPage, limits: PageLimits): Promise<void> {
    const { ctx } = this.#owner;
    const { picture_percent: allowed } = await ctx.settings(verifySettings);
    const found = await (await import('../looks/compare-page.ts')).comparePage(page, target, allowed, limits);
    const { percent, matches, doubt, where } = found;
    const { name: picture } = target.reference;
    const [reference, difference] = [this.#store(found.reference), this.#store(found.difference)];
    const comparison = { picture, reference, difference, percent, allowed, matches, doubt };
    this.#record(page, found.screenshot, comparison);
    await this.#show(found.screenshot, this.#caption(page), !matches || !!step.screenshot);
    const caption = `Where it differs from ${picture}, in red`;
    if (!matches) await this.#show(found.difference, caption, await seesPictures(ctx));
    const density =
      target.density > 1 ? ` The picture is taken for ${target.density}x, and lengths are in CSS pixels.` : '';
    const words = [`At ${formatSize(page.viewport)} the page ${describeMatch(comparison)}.${density}`, ...where];
    if (found.isImage) words.push('Build it of text and elements.');
    if (!matches || found.isImage) throw new Mismatch(words.join('\n'));
    this.remark = words.join('\n');
  }

  #caption({ viewport }: BrowserPage): string {
    return `${this.#address} at ${formatSize(viewport)}`;
  }

  #store(picture: Picture): string {
    const { runId, ctx } = this.#owner;
    return runId ? storePicture(picture, runId, ctx) : '';
  }

  #record({ viewport: { width, height } }: BrowserPage, screenshot: Picture, comparison?: PageView['comparison']) {
    this.views.push({ page: this.#address, width, height, screenshot: this.#store(screenshot), comparison });
  }

  async #show(picture: Picture, caption: string, toModel: boolean): Promise<void> {
    const { isCall, ctx } = this.#owner;
    if (!isCall) return;
    if (toModel) await showPicture({ bytes: picture.bytes }, caption, ctx);
    else keepPicture(picture, caption, ctx);
  }
}
