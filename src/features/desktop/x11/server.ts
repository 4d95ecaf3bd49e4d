import { type Context, findProgram, type HealthCheck, HeddleError, Runner } from 'heddle/pack';
import type { Raster } from '../image/raster.ts';
import { Keymap } from './keyboard.ts';
import { DesktopProcess, type Env, runToEnd, script } from './process.ts';
import { installLine, PROGRAMS, WINDOW_MANAGERS } from './programs.ts';
import * as scripts from './scripts.ts';
import { decodeXwd } from './xwd.ts';

const OPTIONS = [
  ...['-screen', '0', '1280x800x24', '-dpi', '96', '-nolisten', 'tcp', '-noreset', '-displayfd', '1'],
  // A key that a loaded machine is slow to release must not repeat.
  ...['-r', '-ardelay', '60000'],
  // Memory cannot be shared with a program in the sandbox's networked twin.
  ...['-extension', 'MIT-SHM'],
  // The pointer would hide the label under it.
  '-nocursor',
];

/** What keeps a toolkit from going round DISPLAY, to Wayland or to a program that is already on the user's screen. */
const X_ONLY = {
  WAYLAND_DISPLAY: '',
  DBUS_SESSION_BUS_ADDRESS: 'disabled:',
  XDG_SESSION_TYPE: 'x11',
  GDK_BACKEND: 'x11',
  QT_QPA_PLATFORM: 'xcb',
  NO_AT_BRIDGE: '1',
};

const WANTED = [...Object.keys(PROGRAMS), ...WINDOW_MANAGERS];
const ASK_SIZE = ['xdotool', 'getdisplaygeometry'];

const random = (bytes: number) => Buffer.from(crypto.getRandomValues(new Uint8Array(bytes)));

/**
 * Far above any that a person's display has, since a client may see the host's sockets. A client that finds no socket
 * tries TCP at 6000 plus the number, which for these wraps round to port 0.
 */
const displayNumber = () => String(((random(2).readUInt16BE() % 32_000) + 16) * 65_536 - 6000);

/** An Xauthority file with a new cookie for any address, as escapes for printf. */
function cookieFile(number: string): string {
  const fields = ['', number, 'MIT-MAGIC-COOKIE-1', random(16)].map((field) => Buffer.from(field));
  const bytes = [255, 255, ...fields.flatMap((field) => [0, field.length, ...field])];
  return bytes.map((byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('');
}

const linesOf = (output: Buffer) => output.toString().split('\n').filter(Boolean);

const findMissing = async (ctx: Context, programs: readonly string[]): Promise<string[]> =>
  linesOf(await runToEnd(ctx, script(scripts.FIND_MISSING, ...programs)));

/** One life of an X server. It may be only listening so far, to start when a program first connects. */
export class XServer {
  env: Env = {};
  size = { width: 0, height: 0 };
  readonly #keymap = new Keymap();
  readonly #ctx: Context;
  readonly #processes: DesktopProcess[] = [];
  /** Whether it is a container's own, which was running already. */
  #isBorrowed = false;
  #number = '';
  #folder = '';
  #isListening = false;
  #ready: Promise<void> | undefined;

  /** `ctx` is the run's, since the server outlasts the call that starts it. */
  constructor(ctx: Context) {
    this.#ctx = ctx;
  }

  /** Whether the server itself has started, or is starting. */
  get isUp(): boolean {
    return this.#isBorrowed || this.#ready !== undefined;
  }

  async isAlive(): Promise<boolean> {
    // A sandbox that is due to be restarted is restarted by its next process.
    if ((await this.#ctx.require(Runner)).kind === 'sandbox') await runToEnd(this.#ctx, ['true']);
    if (!this.#isBorrowed) return this.#processes.every(({ alive }) => alive);
    // A container's own server is no child of the run, so it has to be asked.
    return runToEnd(this.#ctx, ASK_SIZE, this.env).then(
      () => true,
      () => false,
    );
  }

  /** Makes the display one that a program can be given. */
  async open(): Promise<void> {
    const ctx = this.#ctx;
    const inContainer = (await ctx.require(Runner)).kind === 'container';
    const [display, cookie] = inContainer ? linesOf(await runToEnd(ctx, script(scripts.FIND_SERVER))) : [];
    if (display && cookie) {
      this.env = { ...X_ONLY, DISPLAY: display, XAUTHORITY: cookie };
      this.#isBorrowed = true;
      return;
    }
    this.#number = displayNumber();
    const holder = await this.#resident(script(scripts.HOLD_PRIVATE_FOLDER, this.#number));
    holder.process.write(`${cookieFile(this.#number)}\n`);
    this.#folder = await this.#expectLine(holder, 0);
    this.env = { ...X_ONLY, DISPLAY: `:${this.#number}`, XAUTHORITY: `${this.#folder}/cookie` };
  }

  /** False if the server cannot be left to start when a program connects. */
  async listen(): Promise<boolean> {
    if (this.isUp || this.#isListening) return true;
    const argv = script(scripts.ACTIVATE_IF_SUPPORTED, scripts.SOCKET_ACTIVATOR, this.#number, ...this.#argv);
    const activator = await DesktopProcess.start(this.#ctx, argv, {}, true);
    if (!(await activator.within(activator.line(0), this.#ctx))) return false;
    this.#isListening = true;
    this.#processes.push(activator);
    // If this start fails, the next use waits for it and gives the reason.
    void activator
      .line(1)
      .then((line) => (line ? this.start() : undefined))
      .catch(() => {});
    return true;
  }

  start(): Promise<void> {
    this.#ready ??= this.#start();
    return this.#ready;
  }

  async capture(ctx: Context): Promise<Raster> {
    // xwd shows a window with its own colour map, such as a menu, as black, so the server's own dump is better.
    const argv = this.#folder ? ['cat', `${this.#folder}/Xvfb_screen0`] : ['xwd', '-root', '-silent'];
    return decodeXwd(await runToEnd(ctx, argv, this.env));
  }

  async xdotool(words: readonly string[], ctx: Context, input?: string): Promise<void> {
    await runToEnd(ctx, script(scripts.XDOTOOL_AND_SETTLE, ...words), this.env, input);
  }

  /** Sees that every letter of this text has a key. */
  async mapKeysFor(text: string, ctx: Context): Promise<void> {
    const keymap = this.#keymap.covering(text);
    if (keymap) await runToEnd(ctx, ['xkbcomp', '-w', '0', '-', this.env.DISPLAY ?? ''], this.env, keymap);
  }

  async stop(): Promise<void> {
    await Promise.all(this.#processes.map(({ process }) => process.kill()));
  }

  get #argv(): string[] {
    return ['Xvfb', `:${this.#number}`, '-auth', `${this.#folder}/cookie`, '-fbdir', this.#folder, ...OPTIONS];
  }

  async #expectLine(started: DesktopProcess, index: number): Promise<string> {
    const line = await started.within(started.line(index), this.#ctx);
    if (line === undefined) throw started.failure;
    return line;
  }

  async #resident(argv: readonly string[], env: Env = {}): Promise<DesktopProcess> {
    const started = await DesktopProcess.start(this.#ctx, argv, env, true);
    this.#processes.push(started);
    return started;
  }

  async #start(): Promise<void> {
    const ctx = this.#ctx;
    const absent = await findMissing(ctx, WANTED);
    const needed = absent.filter((program) => program in PROGRAMS && !(this.#isBorrowed && program === 'Xvfb'));
    if (needed.length > 0)
      throw new HeddleError(
        'not_installed',
        `The desktop needs ${needed.join(', ')} where commands run. The user can install that with: ${installLine(needed)}`,
      );
    if (!this.#isBorrowed && !this.#isListening) await this.#expectLine(await this.#resident(this.#argv), 0);
    // Behind an activator, this connection starts the server.
    const [width = 0, height = 0] = String(await runToEnd(ctx, ASK_SIZE, this.env))
      .split(' ')
      .map(Number);
    this.size = { width, height };
    const manager = WINDOW_MANAGERS.find((program) => !absent.includes(program));
    if (!manager || this.#isBorrowed) return;
    // The user's own settings could start their panel, or join their session.
    await this.#resident([manager], {
      ...this.env,
      HOME: this.#folder,
      XDG_CONFIG_HOME: this.#folder,
      XDG_CACHE_HOME: this.#folder,
      SESSION_MANAGER: '',
    });
    await runToEnd(ctx, script(scripts.SET_UP_WINDOWS), this.env);
  }
}

export const checkDesktop: HealthCheck = async (ctx) => {
  const inContainer = ctx.place.workspace !== null && (await ctx.require(Runner)).kind === 'container';
  const absent = inContainer ? await findMissing(ctx, WANTED) : WANTED.filter((name) => !findProgram(name, ctx));
  const manager = WINDOW_MANAGERS.find((program) => !absent.includes(program));
  const missing = [...absent.filter((program) => program in PROGRAMS), ...(manager ? [] : ['openbox'])];
  if (missing.length === 0) return `Xvfb, with ${manager}.`;
  return { missing: `It lacks ${missing.join(', ')}. Install with: ${installLine(missing)}` };
};
