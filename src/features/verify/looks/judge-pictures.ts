// The pictures that the judge is shown.
import { type Context, loadPicture, type PageView, type Part } from 'heddle/pack';
import { describeMatch } from '../../../lib/receipt.ts';
import type { Action } from '../call-history.ts';
import { lateScreenshots } from './criteria.ts';
import type { Reference } from './references.ts';
import { formatSize } from './viewport.ts';

const MAX_SCREENSHOTS = 6;
const MAX_GIVEN = 4;

export interface Labelled {
  readonly label: string;
  readonly bytes: Uint8Array;
  readonly of: 'user' | 'page' | 'desktop';
}

/** The user's pictures, and then the latest screenshots of the final tree. */
export function picturesToJudge(
  { id, actions, pictures }: { id: string; actions: readonly Action[]; pictures: readonly Reference[] },
  views: readonly PageView[],
  ctx: Context,
): Labelled[] {
  const taken = [
    ...lateScreenshots(actions).map(({ name, step, isDesktop }) => ({
      name,
      label: `Heddle's screenshot of the ${isDesktop ? 'desktop' : "agent's page"} at step ${step}, after the last change`,
      of: isDesktop ? ('desktop' as const) : ('page' as const),
    })),
    ...views.map(({ screenshot: name, page, comparison, ...size }) => ({
      name,
      label: `Heddle's screenshot of ${page} at ${formatSize(size)}, on the final files${comparison ? `. It ${describeMatch(comparison)}` : ''}`,
      of: 'page' as const,
    })),
  ];
  const screenshots = [...new Map(taken.map((each) => [each.name, each])).values()]
    .slice(-MAX_SCREENSHOTS)
    .flatMap(({ name, ...rest }) => {
      const bytes = loadPicture(name, id, ctx)?.bytes;
      return bytes ? { ...rest, bytes } : [];
    });
  if (screenshots.length === 0) return [];
  const given = pictures
    .slice(0, MAX_GIVEN)
    .map(({ name, bytes }) => ({ label: `The user's picture ${name}`, bytes, of: 'user' as const }));
  return [...given, ...screenshots];
}

export async function partsOf(pictures: readonly Labelled[]): Promise<Part[]> {
  const parts: Part[] = [];
  for (const { label, bytes } of pictures) {
    const { sendable } = await import('./compare-page.ts');
    // A file that the user only named may be no usable picture.
    const picture = await sendable(bytes, label).catch(() => undefined);
    if (picture) parts.push({ type: 'text', text: `\n[${label}]\n` }, { type: 'picture', ...picture });
  }
  return parts;
}
