import { execFile } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { systemCode } from '../../kernel/index.ts';

const MAX_MB = 20;
const TIMEOUT_MS = 5000;
const PNG_START = '89504e47';

/** The programs that may reach this desktop's clipboard, each asked for a PNG. */
function readers(): string[][] {
  if (process.platform === 'darwin') return [['osascript', '-e', 'the clipboard as «class PNGf»']];
  return [
    ...(process.env.WAYLAND_DISPLAY ? [['wl-paste', '--no-newline', '--type', 'image/png']] : []),
    ...(process.env.DISPLAY ? [['xclip', '-selection', 'clipboard', '-target', 'image/png', '-out']] : []),
  ];
}

async function readPicture(): Promise<Buffer> {
  const [all, missing] = [readers(), [] as string[]];
  for (const [program = '', ...args] of all) {
    // AppleScript prints the bytes in hexadecimal.
    const isHex = program === 'osascript';
    const maxBuffer = MAX_MB * 1e6 * (isHex ? 2 : 1);
    try {
      const options = { encoding: 'buffer', maxBuffer, timeout: TIMEOUT_MS, cwd: '/' } as const;
      const { stdout } = await promisify(execFile)(program, args, options);
      const bytes = isHex ? Buffer.from(/PNGf(\w+)/.exec(String(stdout))?.[1] ?? '', 'hex') : stdout;
      // An owner of the clipboard may give its text whatever it is asked for.
      if (bytes.toString('hex', 0, 4) === PNG_START) return bytes;
    } catch (error) {
      if (systemCode(error) === 'ENOENT') missing.push(program);
      if (systemCode(error) === 'ERR_CHILD_PROCESS_STDIO_MAXBUFFER')
        throw new Error(`The clipboard's picture is over ${MAX_MB} MB.`);
    }
  }
  if (all.length === 0) throw new Error("There is no desktop here to have a clipboard. Give the picture's path.");
  if (missing.length === all.length) throw new Error(`To paste a picture, install ${missing.join(' or ')}.`);
  throw new Error("The clipboard holds no picture. Text is pasted with the terminal's own key.");
}

let folder: string | undefined;
let count = 0;

/** Saves the clipboard's picture in a private file that lasts as long as the process, and gives its path. */
export async function savePastedPicture(): Promise<string> {
  const bytes = await readPicture();
  if (!folder) {
    const made = mkdtempSync(join(tmpdir(), 'heddle-paste-'));
    process.on('exit', () => rmSync(made, { recursive: true, force: true }));
    folder = made;
  }
  const path = join(folder, `${++count}.png`);
  writeFileSync(path, bytes, { mode: 0o600 });
  return path;
}
