import { existsSync } from 'node:fs';

/** A message may start with a path, such as /etc/hosts. */
const SLASH = /^\/([\p{L}\p{N}][\p{L}\p{M}\p{N}_-]*(?::[\p{L}\p{M}\p{N}_-]+)*)(?:\s+(.*))?$/su;

/** The command that a line names, and what follows its name. */
export function slashIn(line: string): [name: string, rest: string] | undefined {
  const [, name, rest = ''] = SLASH.exec(line) ?? [];
  return name ? [name, rest.trim()] : undefined;
}

/** For a name that no command has: whether the line is about a folder, as "/tmp is full" is. */
export const isAboutPath = (name: string, rest: string): boolean => rest !== '' && existsSync(`/${name}`);

/** Quotes group words only at a word's start, so an apostrophe is just a letter. */
export const wordsOf = (line: string): string[] =>
  Array.from(
    line.matchAll(/"([^"]*)"(?=\s|$)|'([^']*)'(?=\s|$)|\S+/g),
    ([all, double, single]) => double ?? single ?? all,
  );

/** Which of some names is meant. One in a subfolder, such as `git:sync`, also answers to `sync` if no other does. */
export function nameMeant(typed: string, names: readonly string[]): string | undefined {
  const name = typed.toLowerCase();
  const nested = names.filter((other) => other.endsWith(`:${name}`));
  return names.includes(name) ? name : nested.length === 1 ? nested[0] : undefined;
}

/** A line of `heddle commands`. */
export interface ListedCommand {
  readonly name: string;
  readonly description: string;
  /** What may follow the name. */
  readonly hint: string;
  readonly kind: 'command' | 'skill' | 'sub-agent';
  readonly scope: 'workspace' | 'user' | 'built-in';
  readonly file?: string;
  readonly isUsable: boolean;
  readonly problems: readonly string[];
}
