import type { PageView, Receipt } from 'heddle/pack';
import { describeMatch } from '../../../lib/receipt.ts';
import type { Facts } from './facts.ts';
import { type Content, html } from './html.ts';
import { aside, badge, code, rows } from './parts.ts';

export function figure(name: string, caption: string, urls: Facts['pictures']): Content {
  const url = urls.get(name);
  if (!url) return aside(`A picture is left out, or no longer kept: ${caption}`);
  return html`<figure><img src="${url}" alt="${caption}" loading="lazy"><figcaption>${caption}</figcaption></figure>`;
}

function view({ page, width, height, screenshot, comparison }: PageView, urls: Facts['pictures']): Content {
  const what = html`${code(page)} at ${width}×${height}`;
  if (!comparison) return [html`<p>${what}</p>`, figure(screenshot, 'The page', urls)];
  const { matches, doubt, picture, reference, difference } = comparison;
  const state = matches ? (doubt ? badge('warn', 'no proof') : badge('good', 'matches')) : badge('bad', 'differs');
  return html`<p>${state} ${what} ${describeMatch(comparison)}.</p><div class="compared">${[
    figure(reference, picture, urls),
    figure(screenshot, 'The page', urls),
    figure(difference, 'What differs, in red', urls),
  ]}</div>`;
}

/** The screenshots of the final tree, each beside the picture that it was compared with. */
export const views = ({ checks }: Receipt, urls: Facts['pictures']): Content =>
  rows(checks.flatMap((check) => check.views ?? []).map((each) => view(each, urls)));
