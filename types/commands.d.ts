// Gives `invoke` and vetoes the types of the built-in commands. The source cannot do this for itself, because a
// command's type would then depend on the types of the commands that it invokes, and so on its own.
import type { BuiltInCommands } from '../dist/types/host.js';

declare module '../dist/types/kernel/command.js' {
  interface Commands extends BuiltInCommands {}
}
