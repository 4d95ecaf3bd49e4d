import { type Command, toJsonSchema } from '../../kernel/index.ts';
import type { Failed, Outcome } from '../../protocol/index.ts';
import { kebab } from './flags.ts';

/** A failure in the command line's own terms: flags, not input names. */
export function explain({ code, reason }: Failed, command?: Command): string {
  if (code === 'consent_required') return `${reason} Pass --yes, or run it at a terminal.`;
  if (!command || !reason.startsWith('Bad arguments')) return reason;
  const spell = (name: string) => (command.cli?.positional?.includes(name) ? `<${kebab(name)}>` : `--${kebab(name)}`);
  const spelt = reason.replace(/"(\w+)"(?=:| is required)/g, (_, name: string) => spell(name));
  const missing = /"(\w+)" is required\.$/.exec(reason)?.[1];
  const field = missing && toJsonSchema(command.input).properties?.[missing];
  const meaning = typeof field === 'object' && field.description?.replace(/\.$/, '');
  return `${meaning ? spelt.replace(/\.$/, () => ` (${meaning}).`) : spelt} See --help.`;
}

export const renderValue = (command: Command | undefined, value: unknown): string =>
  command?.render?.(value) ?? (typeof value === 'string' ? value : (JSON.stringify(value, null, 2) ?? ''));

export const EXIT_CODES: Readonly<Record<string, number>> = {
  invalid_input: 2,
  invalid_config: 2,
  untrusted_config: 2,
  unknown_command: 2,
  not_ready: 2,
  store_too_new: 2,
  consent_required: 3,
  consent_refused: 3,
  cancelled: 130,
};

export function exitCodeOf(outcome: Outcome, command?: Command, input: object = {}): number {
  if (outcome.kind === 'failed') return EXIT_CODES[outcome.code] ?? 1;
  return outcome.kind === 'produced' ? (command?.cli?.exitCode?.(outcome.value, { ...input }) ?? 0) : 0;
}
