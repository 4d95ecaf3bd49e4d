/** The programs that the desktop needs, each with its Debian package. */
export const PROGRAMS = { Xvfb: 'xvfb', xdotool: 'xdotool', xwd: 'x11-apps', xkbcomp: 'x11-xkb-utils' } as const;

/** In order of preference. With none, windows have no frames and the keys go to the one under the pointer. */
export const WINDOW_MANAGERS = ['openbox', 'jwm', 'icewm', 'fluxbox'];

const PACKAGES: Readonly<Record<string, string>> = PROGRAMS;

export const installLine = (programs: readonly string[]): string =>
  `apt-get install ${programs.map((program) => PACKAGES[program] ?? program).join(' ')}`;
