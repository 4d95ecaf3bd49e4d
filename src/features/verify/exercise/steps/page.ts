import { type BrowserPage, type PageAction, PageError, type PageEvent, type Picture } from 'heddle/pack';
import {
  expectsAny,
  PICTURE_FIELDS,
  quote,
  StepFailure,
  steadyMsOf,
  TEXT_FIELDS,
  unmetStatus,
  unmetText,
} from '../expectations.ts';
import type { Harness } from '../harness.ts';
import type { Step } from '../input.ts';
import { isServed, NO_SERVER } from './http.ts';
import type { StepKind } from './step-kind.ts';

const FIELDS = ['allowErrors', 'viewport', ...TEXT_FIELDS, ...PICTURE_FIELDS] as const;
const POLL_MS = 50;
/** For the outline and the picture, which explain a step and do not judge it. */
const LOOK_SECONDS = 5;
const SHOT_SECONDS = 20;

const isServerError = ({ kind, text }: PageEvent) =>
  kind === 'request' && /^\w+ http:\/\/localhost\S*: (status 5|\S+ gave no HTTP answer)/.test(text);

export async function screenshotOf(harness: Harness): Promise<Picture | undefined> {
  // The step is judged already, whatever has become of the page since.
  return harness.page?.screenshot(harness.limits(LOOK_SECONDS)).catch(() => undefined);
}

/** Waits until the page's text is as expected, or `hasThrown`. Gives what is wrong. */
async function watch(step: Step, page: BrowserPage, harness: Harness, seconds: number, hasThrown: () => boolean) {
  const look = async () => {
    const text = await page.text(harness.limits(seconds));
    return unmetText(step, 'the page', text, text.replace(/\s+/g, ' '));
  };
  const timing = { seconds, steadyMs: steadyMsOf(step), everyMs: POLL_MS };
  const { unmet } = await harness.watch(timing, look, () => hasThrown() || undefined);
  return unmet && `${unmet} Waited ${seconds} s.`;
}

/** Does something in the page, which may give a complaint, and then holds the page to the step's expectations. */
async function actAndCheck(
  step: Step,
  harness: Harness,
  seconds: number,
  act: (page: BrowserPage) => Promise<string | undefined>,
) {
  const { page, camera } = harness;
  if (!page) throw new Error('No browser was started for this exercise.');
  const events: PageEvent[] = [];
  const thrown = () => {
    events.push(...page.takeEvents());
    return step.allowErrors ? undefined : events.find(({ kind }) => kind === 'exception');
  };
  let unmet: string | undefined;
  try {
    const viewport = camera?.viewportFor(step);
    if (viewport) await page.resize(viewport, harness.limits(seconds));
    unmet = await act(page);
    // What has yet to arrive is absent from any page.
    if (!unmet && expectsAny(step, ['lacks', ...PICTURE_FIELDS])) await page.settle(harness.limits(seconds));
    unmet ??= await watch(step, page, harness, seconds, () => thrown() !== undefined);
  } catch (error) {
    if (!(error instanceof PageError)) throw error;
    unmet = error.message;
  }
  const exception = thrown();
  if (exception) unmet = `Expected no uncaught JavaScript error, but got ${quote(exception.text)}.`;
  const broken = step.allowErrors || step.status ? undefined : events.find(isServerError);
  if (broken) unmet ??= `Expected no error from the server, but got ${quote(broken.text)}.`;
  const ended = [...harness.servers.values()].find(({ exitCode }) => exitCode);
  if (ended) unmet ??= `Expected the server to keep running, but it ended with exit code ${ended.exitCode}.`;
  if (!unmet)
    return camera?.shoot(step, page, harness.limits(Math.max(seconds, SHOT_SECONDS))).catch((error: unknown) => {
      throw error instanceof PageError ? new StepFailure(error.message) : error;
    });
  const outline = await page.outline(harness.limits(LOOK_SECONDS)).catch(() => undefined);
  const server = harness.servers.get(harness.port);
  throw new StepFailure(unmet, {
    ...(events.length > 0 && { 'The browser': events.map(({ line }) => line).join('\n') }),
    ...(outline && { 'The page': outline.tree.replace(/ \[(ref=\w+|cursor=pointer|active)\]/g, '') }),
    ...(server?.output && { "The server's output": server.output }),
  });
}

const open: StepKind = {
  actions: ['page'],
  fields: ['port', 'status', ...FIELDS],
  seconds: 15,
  check({ page = '', port }, earlier) {
    if (/^[a-z][a-z\d+.-]+:/i.test(page))
      throw new Error(
        '"page" must be a path of a server on this machine, such as "/cart", or a file, such as "index.html".',
      );
    if (page.startsWith('/') && !isServed({ port }, earlier)) {
      const advice = 'For a file, give its path from the workspace, with no "/" before it.';
      throw new Error(`a /path ${NO_SERVER} ${advice}`);
    }
  },
  canFail: () => true,
  describe: ({ page }) => `page ${page}`,
  perform: (step, harness, seconds) =>
    actAndCheck(step, harness, seconds, async (page) => {
      const { page: path = '', port = harness.port } = step;
      const isPath = path.startsWith('/');
      const exitCode = isPath ? harness.servers.get(port)?.exitCode : undefined;
      // Whatever has its port now is not the server under test.
      if (exitCode !== undefined) return `Expected a page, but the server ended with exit code ${exitCode}.`;
      const address = isPath ? new URL(`http://localhost:${port}${path}`) : path;
      return unmetStatus(step, await page.open(address, harness.limits(seconds)));
    }),
};

function action(verb: Extract<PageAction['verb'], keyof Step>, fields: StepKind['fields']): StepKind {
  const takesValue = fields.includes('value');
  return {
    actions: [verb],
    fields: [...fields, 'status', ...FIELDS],
    seconds: 5,
    check(step, earlier) {
      if (!earlier.some(({ page }) => page)) throw new Error('it needs an earlier "page" step.');
      if (takesValue && step.value === undefined) throw new Error(`"${verb}" names the field, and needs a "value".`);
    },
    canFail: () => true,
    // What is filled in may be a password, whatever the field is called.
    describe: (step) =>
      [verb, step.role, quote(step[verb]), verb === 'select' && `with ${quote(step.value)}`].filter(Boolean).join(' '),
    perform: (step, harness, seconds) =>
      actAndCheck(step, harness, seconds, async (page) => {
        const { [verb]: name = '', role, value } = step;
        const what = verb === 'press' ? { text: name } : { target: { name, role }, text: value };
        const status = await page.act({ verb, ...what, answer: '' }, harness.limits(seconds));
        if (status === 0) return 'Expected the next page to load, but it did not.';
        if (status === undefined)
          return step.status ? `Expected a page with status ${step.status}, but none came.` : undefined;
        return unmetStatus(step, status);
      }),
  };
}

export const pageLook: StepKind = {
  actions: [],
  fields: FIELDS,
  seconds: 5,
  canFail: () => true,
  describe: () => 'look',
  perform: (step, harness, seconds) => actAndCheck(step, harness, seconds, async () => undefined),
};

export const PAGE_KINDS = [
  open,
  action('click', ['role']),
  action('fill', ['role', 'value']),
  action('select', ['role', 'value']),
  action('press', []),
  pageLook,
];
