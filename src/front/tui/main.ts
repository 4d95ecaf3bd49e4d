import { homedir } from 'node:os';
import { matchesKey } from '@earendil-works/pi-tui/dist/keys.js';
import type { Start } from '../program.ts';
import { App } from './app.ts';
import { RawInput } from './raw-input.ts';

/** How long work gets to stop after a signal, before the process ends without it. */
const GRACE_MS = 2000;
/** The highlighter is loaded once the first screen is up, and well before any reply. */
const HIGHLIGHTER_MS = 30;

/** After a suspension, the terminal's size is known again within this time. */
const RESIZED_MS = 30;

/** The terminal interface. It gives the exit code. */
export async function tui(start: Start): Promise<number> {
  const app: App = new App(start, (task) => input.lend(task));
  const { renderer, view, conversation } = app;
  const ended = Promise.withResolvers<number>();
  const end = () => {
    ended.resolve(130);
    setTimeout(() => process.exit(130), GRACE_MS).unref();
  };
  for (const name of ['SIGTERM', 'SIGHUP']) process.on(name, end);
  // While an editor has the terminal, Ctrl-C is meant for that.
  process.on('SIGINT', () => app.isLent || end());
  // Node would write these into the live rows.
  process.removeAllListeners('warning').on('warning', ({ message }) => view.say(message, 'warning'));
  process.stdout.on('error', end);
  process.stdin.on('error', end).on('end', end);

  using input = new RawInput({
    onInput(key) {
      if (!matchesKey(key, 'ctrl+z')) return app.press(key);
      renderer.erase();
      input.suspend();
      setTimeout(() => app.draw(), RESIZED_MS);
    },
    onResize() {
      renderer.erase();
      app.draw();
    },
  });
  const folder = conversation.workspace?.startsWith(`${homedir()}/`)
    ? conversation.workspace.replace(homedir(), '~')
    : conversation.workspace;
  if (!start.input.setUpOnly) view.say(`Heddle ${start.program.version} · ${folder ?? 'no workspace'} · /help`, 'dim');
  app.draw();
  void app.start(start);
  if (!process.env.NO_COLOR)
    setTimeout(async () => {
      view.highlight = (await import('./highlight.ts')).highlight;
    }, HIGHLIGHTER_MS).unref();

  const code = await Promise.race([app.left.then(() => 0), ended.promise]);
  await conversation[Symbol.asyncDispose]();
  if (conversation.session) view.say(`To go on: heddle --resume ${conversation.session}`, 'dim');
  app.close();
  return code;
}
