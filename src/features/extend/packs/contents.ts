import { type Pack, surfacesOf } from 'heddle/pack';
import { columns, indent } from '../../../lib/format.ts';

// What a pack offers, as the `packs` commands show it.

/** No built-in name has a hyphen in its first word, and none ever will. */
export const isPacksOwn = (name: string): boolean => /^[^ _.]+-/.test(name);

export function contentsOf({ commands = [], settings = [], provides = [] }: Pack) {
  return {
    commands: commands.map((command) => ({
      name: command.name,
      permissions: command.permissions,
      /** Whether a call may have further classes. */
      varies: command.permissionsFor !== undefined,
      surfaces: surfacesOf(command),
    })),
    settings: settings.map(({ section }) => section),
    provides: provides.map(({ contract, name, replaces }) => ({ contract: contract.name, name, replaces })),
  };
}

export type Contents = ReturnType<typeof contentsOf>;

export function warningsOf({ commands, settings, provides }: Contents): string[] {
  const exposed = [
    ...commands.flatMap(({ name }) => (isPacksOwn(name) ? [] : `the command "${name}"`)),
    ...settings.flatMap((name) => (isPacksOwn(name) ? [] : `the settings [${name}]`)),
    ...provides.flatMap(({ contract, name, replaces }) =>
      replaces || isPacksOwn(contract) || isPacksOwn(name) ? [] : `${contract} "${name}"`,
    ),
  ];
  if (exposed.length === 0) return [];
  return [
    `A later Heddle may take the name of ${exposed.join(', ')}. Names with a hyphen in their first word are safe.`,
  ];
}

export function renderContents({ commands, settings, provides }: Contents): string {
  return indent(
    columns([
      ...commands.map(({ name, permissions, varies, surfaces }) => [
        'command',
        name,
        `${permissions.join(', ')}${varies ? ', or more' : ''}`,
        `on ${surfaces.join(', ') || 'no surface'}`,
      ]),
      ...settings.map((section) => ['settings', `[${section}]`]),
      ...provides.map(({ contract, name, replaces }) => [replaces ? 'replaces' : 'provides', `${contract} "${name}"`]),
    ]),
  );
}
