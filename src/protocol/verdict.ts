export type Verdict = 'verified' | 'rejected' | 'unchecked';

export interface Criterion {
  readonly text: string;
  /** `unproven` is one that was not judged, or whose "met" was discarded for its evidence. */
  readonly status: 'met' | 'unmet' | 'blocked' | 'unproven';
  readonly reason: string;
  /** The steps of the journal that show it. */
  readonly steps: readonly number[];
}

/** Something that Heddle itself ran on the final tree. */
export interface Check {
  readonly kind: 'command' | 'exercise' | 'citations';
  /** The command, the exercise's name, or a count of citations. */
  readonly name: string;
  readonly chosenBy: 'user' | 'model';
  readonly passed: boolean;
  /** The end of a command's output, an exercise's report, or why it could not run. */
  readonly output: string;
  /** For a command that ran to its end. */
  readonly exitCode?: number;
  /** Whether it passed again with the originals of the `altered` files in place, if there are any. */
  readonly passedOnOriginals?: boolean;
  /** Why it could not be tried with the original files, as a clause. */
  readonly trouble?: string;
  /** True for an exercise that passes without the run's changes too, and for citations that do not bear on the work. */
  readonly provesNothing?: boolean;
}

/** What a verdict rests on. The files changed and the cost are beside it, in the result. */
export interface Receipt {
  /** Why the verdict is what it is, in a sentence. */
  readonly reason: string;
  readonly criteria: readonly Criterion[];
  readonly checks: readonly Check[];
  /** The commands that the model ran after its last change. */
  readonly commands: readonly { readonly step: number; readonly command: string; readonly exitCode: number }[];
  /** Files that were there before, that a check names or `verify.protect` matches, and that the run changed. */
  readonly altered: readonly string[];
}

/** What a call has seen for itself. The journal keeps it with the call's result. */
export type Evidence =
  | { readonly kind: 'command'; readonly command: string; readonly exitCode: number }
  | { readonly kind: 'exercise'; readonly name: string; readonly passed: boolean };

export const showsFailure = (evidence: Evidence | undefined): boolean =>
  evidence?.kind === 'command' ? evidence.exitCode !== 0 : evidence?.passed === false;
