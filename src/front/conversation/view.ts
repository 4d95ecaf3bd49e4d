import type { Row } from '../../lib/receipt.ts';
import type { RunEvent } from '../../protocol/index.ts';
import type { Tone } from '../describe.ts';

export interface Choice {
  readonly value: string;
  readonly label: string;
  readonly hint?: string;
}

export interface ChoicePrompt {
  readonly title: string;
  readonly choices: readonly Choice[];
  /** What typed text does: it narrows the choices, is itself the answer, or is a reason to refuse unless it names a choice. */
  readonly typing?: 'filter' | 'answer' | 'reason';
  /** The value that is selected at first. */
  readonly initial?: string;
  /** What declining does. */
  readonly escape?: string;
}

export interface TextPrompt {
  readonly title: string;
  readonly initial?: string;
  readonly masked?: boolean;
}

/** What a conversation needs of a screen. No text that it is given is trusted. A person may decline any prompt. */
export interface View {
  /** False if nobody is there to consent, as when the input is a pipe. */
  readonly isAttended: boolean;
  /** Its keys, each with what it does. */
  readonly keys: readonly (readonly string[])[];
  /** Set while it is shown a stored turn. It has not seen the person's own words then, and shows those too. */
  isReplaying: boolean;
  show(event: RunEvent): void;
  /** Ends whatever was still under way. */
  settle(): void;
  say(text: string, tone?: Tone): void;
  /** A command's result, or an earlier message. */
  print(text: string, form?: 'plain' | 'markdown' | 'patch' | 'user'): void;
  /** A verdict that was asked for, with its receipt. */
  receipt(rows: readonly Row[]): void;
  choose(prompt: ChoicePrompt, signal: AbortSignal): Promise<string | undefined>;
  enter(prompt: TextPrompt, signal: AbortSignal): Promise<string | undefined>;
  /** Opens the person's editor on a text. Undefined if there is none or it fails, which the view has then said. */
  edit?(text: string): Promise<string | undefined>;
  /** Puts a text in the input, for the person to change or send. */
  draft?(text: string): void;
  /** Starts on an empty screen. */
  clear?(): void;
}

/** The choice that a person means by typing its value, "y" or "n". */
export function namedBy(typed: string, choices: readonly Choice[]): Choice | undefined {
  const word = typed.toLowerCase().replace(/^y$/, 'yes').replace(/^n$/, 'no');
  return choices.find(({ value }) => value.toLowerCase() === word);
}
