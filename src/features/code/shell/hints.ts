import { type Context, displayFor, type Reach } from 'heddle/pack';

const PUSH = /\bgit(\s+-[Cc]\s+\S+)*\s+push\b/;
const NO_REMOTE = /^fatal: (Could not read|could not read|unable to access|Authentication failed)|unpacker error/m;
const KEPT_FILE = /unable to unlink (old )?'.*(heddle\.toml|\.json)': Device or resource busy/;

/** The sandbox shows itself to a program only as ordinary errors. These name the remedy for each. */
const HINTS: readonly (readonly [RegExp, string])[] = [
  [
    /\bapply_?patch: (command )?not found/,
    'apply_patch is not a program here. Call the tool apply_patch, with the patch as "input".',
  ],
  [
    /\bE40[13]\b|ENEEDAUTH|\b401\b.{0,20}(Unauthorized|Error)|no token found|could not read Username/i,
    "The sandbox has the user's registry and git settings, but not their credentials. If the command must sign in, call again with unsandboxed: true, which asks the user.",
  ],
  [
    /\.git\b.*(Read-only|EROFS|busy)|(Read-only|EROFS).*\.git\b/i,
    'That part of .git is read-only here. To change it, call again with unsandboxed: true, which asks the user. To commit, you can also load the "git" tools.',
  ],
  [
    /fatal: not a git repository: /,
    'The sandbox shows the repository that a .git file points to only if that repository points back. If the folder was moved, the user can run "git worktree repair" in it. If the pointer is right, they can add the repository to sandbox.read.',
  ],
  [
    /Read-only file system|EROFS/i,
    'The sandbox can write only to the workspace (but not its heddle.toml, .mcp.json or .claude/settings.json), /tmp and its own home. To write elsewhere, call again with unsandboxed: true, which asks the user.',
  ],
  [
    /command not found|(^|[\s'"])\/(?!tmp\/)[^\s:]+'?: No such file/m,
    'The sandbox shows only the workspace, system folders and toolchains. If what is missing is elsewhere on the machine, the user can add its path to sandbox.read.',
  ],
];

/** How Xlib, Tk, GTK, Qt, Java and Chromium say that they have no screen. */
const NO_DISPLAY =
  /(can't|cannot|unable to|failed to|couldn't|could not) (open|connect to) (X )?display|no display name|DISPLAY is not set|No X11 DISPLAY|Missing X server/i;

/** What to do about a program that failed for want of a screen. */
export async function offerDisplay(output: string, reach: Reach, ctx: Context): Promise<string | undefined> {
  if (!NO_DISPLAY.test(output)) return undefined;
  const display = await displayFor(ctx, reach);
  return (
    display?.offer(ctx) ?? "No command gets the user's screen, and only those in the sandbox get the private desktop."
  );
}

/** In a read-only run, the usual remedies would all be refused. */
export const readOnlyHint = (output: string): string | undefined =>
  /Read-only file system|EROFS|readonly database/i.test(output)
    ? 'The run is read-only for now, so commands can write only to /tmp. Send output and caches there, or say what you would change.'
    : undefined;

export function hintFor(command: string, output: string, exitCode: number | null): string | undefined {
  if (PUSH.test(command) && NO_REMOTE.test(output))
    return "Pushing needs the user's credentials and consent. Call again with unsandboxed: true, which asks them.";
  // Git switches all the same, and exits with 0.
  if (KEPT_FILE.test(output))
    return 'That file is read-only here, so it kept its old content. Do not commit it. To bring it up to date, run git restore on it with unsandboxed: true, which asks the user.';
  if (!exitCode) return undefined;
  return HINTS.find(([pattern]) => pattern.test(output))?.[1];
}
