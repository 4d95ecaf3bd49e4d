// `heddle/pack` as users' compilers see it. This gives `invoke` and vetoes the types of the built-in commands. The source
// cannot do so itself, because a command's type would then depend on those of the commands that it invokes, and so on its own.
import type { BuiltInCommands } from '../dist/types/host.js';

export * from '../dist/types/pack.js';

/** The commands whose types are known, by name. A pack adds its own with `declare module 'heddle/pack'`. */
export interface Commands extends BuiltInCommands {}

type Known = Commands;

declare module '../dist/types/kernel/command.js' {
  interface Commands extends Known {}
}
