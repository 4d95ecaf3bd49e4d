import { type Context, HeddleError, Runner } from 'heddle/pack';
import { Keymap } from './keymap.ts';
import { installLine, PROGRAMS, WINDOW_MANAGERS } from './programs.ts';
import { ARRANGE, DOORMAN, FIND_MISSING, FIND_SERVER, IF_HANDS_OVER, KEEPER } from './scripts.ts';
import { type Env, Helper, runHelper, script } from './spawn.ts';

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

const KNOCK = ['xdotool', 'getdisplaygeometry'];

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

export const findMissing = async (ctx: Context, programs: readonly string[]): Promise<string[]> =>
  linesOf(await runHelper(ctx, script(FIND_MISSING, ...programs)));

/** One life of an X server. It may be only listening so far, to start when a program first connects. */
export class Server {
  env: Env = {};
  size = { width: 0, height: 0 };
  readonly keymap = new Keymap();
  readonly #ctx: Context;
  readonly #helpers: Helper[] = [];
  /** Whether it is a container's own, which was running already. */
  #isBorrowed = false;
  #number = '';
  #folder = '';
  #doorman: Helper | undefined;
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
    if ((await this.#ctx.require(Runner)).kind === 'sandbox') await runHelper(this.#ctx, ['true']);
    if (!this.#isBorrowed) return this.#helpers.every(({ alive }) => alive);
    // A container's own server is no child of the run, so it has to be asked.
    return runHelper(this.#ctx, KNOCK, this.env).then(
      () => true,
      () => false,
    );
  }

  /** Makes the display one that a program can be given. */
  async open(): Promise<void> {
    const ctx = this.#ctx;
    const inContainer = (await ctx.require(Runner)).kind === 'container';
    const [display, cookie] = inContainer ? linesOf(await runHelper(ctx, script(FIND_SERVER))) : [];
    if (display && cookie) {
      this.env = { ...X_ONLY, DISPLAY: display, XAUTHORITY: cookie };
      this.#isBorrowed = true;
      return;
    }
    this.#number = displayNumber();
    const keeper = await this.#resident(script(KEEPER, this.#number));
    keeper.process.write(`${cookieFile(this.#number)}\n`);
    this.#folder = await this.#expectLine(keeper, 0);
    this.env = { ...X_ONLY, DISPLAY: `:${this.#number}`, XAUTHORITY: `${this.#folder}/cookie` };
  }

  /** False if the server cannot be left to start when a program connects. */
  async listen(): Promise<boolean> {
    if (this.isUp || this.#doorman) return true;
    const doorman = await Helper.start(
      this.#ctx,
      script(IF_HANDS_OVER, DOORMAN, this.#number, ...this.#argv),
      {},
      true,
    );
    if (!(await doorman.within(doorman.line(0), this.#ctx))) return false;
    this.#doorman = doorman;
    this.#helpers.push(doorman);
    // If this start fails, the next use waits for it and gives the reason.
    void doorman
      .line(1)
      .then((line) => (line ? this.start() : undefined))
      .catch(() => {});
    return true;
  }

  start(): Promise<void> {
    this.#ready ??= this.#start();
    return this.#ready;
  }

  async stop(): Promise<void> {
    await Promise.all(this.#helpers.map(({ process }) => process.kill()));
  }

  get #argv(): string[] {
    return ['Xvfb', `:${this.#number}`, '-auth', `${this.#folder}/cookie`, '-fbdir', this.#folder, ...OPTIONS];
  }

  /** Prints the screen as an X Window Dump. xwd shows a window with its own colour map, such as a menu, as black. */
  get dump(): string[] {
    return this.#folder ? ['cat', `${this.#folder}/Xvfb_screen0`] : ['xwd', '-root', '-silent'];
  }

  async #expectLine(helper: Helper, index: number): Promise<string> {
    const line = await helper.within(helper.line(index), this.#ctx);
    if (line === undefined) throw helper.failure;
    return line;
  }

  async #resident(argv: readonly string[], env: Env = {}): Promise<Helper> {
    const helper = await Helper.start(this.#ctx, argv, env, true);
    this.#helpers.push(helper);
    return helper;
  }

  async #start(): Promise<void> {
    const ctx = this.#ctx;
    const absent = await findMissing(ctx, [...Object.keys(PROGRAMS), ...WINDOW_MANAGERS]);
    const needed = absent.filter((program) => program in PROGRAMS && !(this.#isBorrowed && program === 'Xvfb'));
    if (needed.length > 0)
      throw new HeddleError(
        'not_installed',
        `The desktop needs ${needed.join(', ')} where commands run. The user can install that with: ${installLine(needed)}`,
      );
    if (!this.#isBorrowed && !this.#doorman) await this.#expectLine(await this.#resident(this.#argv), 0);
    // Behind a doorman, this connection starts the server.
    const [width = 0, height = 0] = String(await runHelper(ctx, KNOCK, this.env))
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
    await runHelper(ctx, script(ARRANGE), this.env);
  }
}
