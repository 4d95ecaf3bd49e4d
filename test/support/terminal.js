import { setTimeout as sleep } from 'node:timers/promises';
import pty from '@lydell/node-pty';
import xterm from '@xterm/headless';

export const KEYS = { enter: '\r', escape: '\x1b', up: '\x1b[A', down: '\x1b[B', tab: '\t', backspace: '\x7f' };
export const ctrl = (letter) => String.fromCharCode(letter.toUpperCase().charCodeAt(0) - 64);
export const paste = (text) => `\x1b[200~${text}\x1b[201~`;

/** A program in a real pseudo-terminal, and a terminal emulator that shows what a person would see. */
export function openTerminal([program, ...args], { cwd, env, columns = 80, rows = 24 }) {
  const emulator = new xterm.Terminal({ cols: columns, rows, scrollback: 10_000, allowProposedApi: true });
  const child = pty.spawn(program, args, { cwd, env: { TERM: 'xterm-256color', ...env }, cols: columns, rows });
  let raw = '';
  let hasExited = false;
  child.onData((data) => {
    raw += data;
    emulator.write(data);
  });
  emulator.onData((reply) => child.write(reply));
  const exited = new Promise((resolve) => child.onExit(resolve)).then(async ({ exitCode, signal }) => {
    hasExited = true;
    await new Promise((resolve) => emulator.write('', resolve));
    return signal ? 128 + signal : exitCode;
  });

  const linesFrom = (start) => {
    const { active } = emulator.buffer;
    const lines = Array.from({ length: active.length - start }, (_, at) => active.getLine(start + at));
    return lines
      .map((line) => line.translateToString(true).trimEnd())
      .join('\n')
      .trimEnd();
  };

  const terminal = {
    child,
    emulator,
    exited,
    raw: () => raw,
    /** What is on the screen now. */
    screen: () => linesFrom(emulator.buffer.active.baseY),
    /** The same, after the scrollback. */
    text: () => linesFrom(0),
    type: (keys) => child.write(keys),
    kill: () => hasExited || child.kill('SIGKILL'),
    resize(width, height) {
      emulator.resize(width, height);
      child.resize(width, height);
    },
    /** Waits for a text or a pattern, in the scrollback too, or for a function of the screen to be true. */
    async sees(wanted, ms = 20_000) {
      const holds = () => {
        if (typeof wanted === 'function') return wanted(terminal.screen());
        return typeof wanted === 'string' ? terminal.text().includes(wanted) : wanted.test(terminal.text());
      };
      for (const deadline = Date.now() + ms; !holds(); await sleep(10))
        if (Date.now() > deadline) throw new Error(`Never saw ${wanted} in:\n${terminal.text()}`);
    },
    /** Waits until nothing is under way. */
    idle: () => terminal.sees((screen) => /› Ask anything.*\n─+\n.*context/.test(screen)),
    async send(text) {
      child.write(text);
      await terminal.sees((screen) => screen.includes(`› ${text.slice(0, 40)}`));
      child.write(KEYS.enter);
    },
  };
  return terminal;
}
