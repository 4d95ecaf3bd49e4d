import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** Has the person change a text in their own editor, which needs the terminal meanwhile. A failure is thrown. */
export async function editExternally(
  text: string,
  lendTerminal: <Value>(task: () => Promise<Value>) => Promise<Value>,
): Promise<string> {
  const editor = process.env.VISUAL?.trim() || process.env.EDITOR?.trim();
  if (!editor) throw new Error('No editor is set. Set VISUAL or EDITOR, such as EDITOR=nano, and start Heddle again.');
  const folder = await mkdtemp(join(tmpdir(), 'heddle-edit-'));
  try {
    const file = join(folder, 'message.md');
    await writeFile(file, text && `${text}\n`, { mode: 0o600 });
    // The variable may hold arguments, as in "code --wait", so a shell reads it, as it does for git. The editor starts
    // outside the workspace, where it finds no settings that a run has written.
    const [code, signal] = await lendTerminal(() =>
      once(spawn('/bin/sh', ['-c', `${editor} "$@"`, 'editor', file], { cwd: folder, stdio: 'inherit' }), 'exit'),
    );
    if (code !== 0)
      throw new Error(`The editor "${editor}" ended with ${signal ?? `code ${code}`}, so nothing changed.`);
    return (await readFile(file, 'utf8'))
      .replace(/^\uFEFF/, '')
      .replaceAll('\r\n', '\n')
      .trimEnd();
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
