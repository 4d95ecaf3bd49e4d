import { clip } from '../../../lib/clip.ts';
import { formatCount } from '../../../lib/format.ts';
import { type Content, type Html, html } from './html.ts';

/** The most characters shown of any one text. */
export const MAX_TEXT_LENGTH = 20_000;

export type Tone = 'good' | 'bad' | 'warn' | 'plain';

const SIGNS: Readonly<Record<Tone, string>> = { good: '✓', bad: '✕', warn: '!', plain: '–' };

export const sign = (tone: Tone): Html => html`<span class="sign" aria-hidden="true">${SIGNS[tone]}</span>`;

/** A state as a sign and a word, so that its colour is never all that tells it. */
export const badge = (tone: Tone, word: string): Html => html`<span class="badge ${tone}">${sign(tone)} ${word}</span>`;

export const prose = (text: string, length = MAX_TEXT_LENGTH): Content =>
  text.trim() && html`<p class="prose">${clip(text.trim(), length)}</p>`;

// A parser drops the first line break after <pre>, so it is given one to drop.
export const block = (text: string, length = MAX_TEXT_LENGTH): Content =>
  text.trim() && html`<pre>\n${clip(text.trimEnd(), length)}</pre>`;

export const aside = (content: Content): Html => html`<p class="muted">${content}</p>`;

export const code = (text: string): Html => html`<code class="prose">${clip(text, MAX_TEXT_LENGTH)}</code>`;

/** A thing beside the badge that says how it stands. */
export const judged = (state: Content, body: Content): Html =>
  html`<div class="judged">${state}<div>${body}</div></div>`;

export const stepLink = (step: number): Html => html`<a class="cite" href="#step-${step}">Step ${step}</a>`;

export const rows = (items: readonly Content[]): Content =>
  items.length > 0 && html`<ul class="card rows">${items.map((item) => html`<li>${item}</li>`)}</ul>`;

const MAX_PATHS = 1000;

export const pathRows = <T>(items: readonly T[], show: (item: T, index: number) => Content): Content =>
  rows([
    ...items.slice(0, MAX_PATHS).map(show),
    ...(items.length > MAX_PATHS ? [aside(`And ${formatCount(items.length - MAX_PATHS)} more.`)] : []),
  ]);

export const pathList = (paths: readonly string[]): Content => pathRows(paths, (path) => html`<code>${path}</code>`);

export function duration(ms: number): string {
  if (ms < 1000) return `${Math.round(ms)} ms`;
  const seconds = Math.round(ms / 1000);
  return seconds < 60 ? `${(ms / 1000).toFixed(1)} s` : `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}
