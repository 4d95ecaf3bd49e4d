import { setTimeout as sleep } from 'node:timers/promises';
import { type PageAction, PageFault, type PageLimits, type PageTarget } from 'heddle/pack';
import type { ElementHandle, Frame, Locator, Page } from 'playwright-core';
import { wakeFrames } from './references.ts';

type Role = Parameters<Frame['getByRole']>[0];
type Named = Extract<PageTarget, { name: string }>;

/** As much of the DOM as is read here. */
declare const document: { activeElement: { shadowRoot: typeof document | null } | null };

const POLL_MS = 50;
const CLICKABLE: Role[] = ['button', 'link', 'checkbox', 'radio', 'switch', 'tab', 'menuitem', 'option'];

/** The ways to read a name, best first, so that a heading "Save" does not stand in the way of the button. */
function readings(frame: Frame, { name, role }: Named, verb: PageAction['verb']): Locator[] {
  return [true, false].flatMap((exact) => {
    const byRole = (wanted: Role) => frame.getByRole(wanted, { name, exact });
    if (role) return byRole(role as Role);
    const field = frame.getByLabel(name, { exact }).or(frame.getByPlaceholder(name, { exact }));
    if (verb !== 'click') return field;
    return [CLICKABLE.map(byRole).reduce((all, one) => all.or(one)), field, frame.getByText(name, { exact })];
  });
}

async function findNamed(page: Page, target: Named, verb: PageAction['verb']): Promise<Locator[]> {
  await wakeFrames(page);
  const byFrame = page.frames().map((frame) => readings(frame, target, verb));
  for (const rank of byFrame[0]?.keys() ?? []) {
    const visible = byFrame.flatMap((ways) => ways[rank]?.filter({ visible: true }) ?? []);
    // A frame may go away while it is searched.
    const found = (await Promise.all(visible.map((way) => way.all().catch(() => [])))).flat();
    if (found.length > 0) return found;
  }
  return [];
}

/** Waits until just one element has the name. */
export async function locateNamed(page: Page, target: Named, verb: PageAction['verb'], limits: PageLimits) {
  const deadline = performance.now() + limits.seconds * 1000;
  const what = `${target.role ?? 'element'} with the name, label or text ${JSON.stringify(target.name)}`;
  for (;;) {
    const found = await findNamed(page, target, verb);
    if (found.length === 1 && found[0]) return found[0];
    if (performance.now() >= deadline) {
      const advice = 'Give a "role", or a name that only one has.';
      throw new PageFault(
        `Expected one ${what}, but found ${found.length === 0 ? 'none.' : `${found.length}. ${advice}`}`,
      );
    }
    await sleep(POLL_MS, undefined, { signal: limits.signal });
  }
}

/** The element that keys go to, inside whichever frames and shadow trees it is. */
export async function focused(frame: Frame): Promise<ElementHandle | undefined> {
  const handle = await frame.evaluateHandle(() => {
    let active = document.activeElement;
    while (active?.shadowRoot?.activeElement) active = active.shadowRoot.activeElement;
    return active;
  });
  const element: ElementHandle | undefined = handle.asElement() ?? undefined;
  const inner = await element?.contentFrame();
  return (inner && (await focused(inner))) ?? element;
}
