export type Verdict = 'verified' | 'rejected' | 'unchecked';

export interface Criterion {
  readonly text: string;
  /** `unproven` is one that was not judged, or with a reason, one about looks that no picture shows. */
  readonly status: 'met' | 'unmet' | 'blocked' | 'unproven';
  readonly reason: string;
  /** The steps of the journal that show it. */
  readonly steps: readonly number[];
}

/** What the results of one test, with and without a change, say of that change. */
export interface TestFinding {
  readonly name: string;
  readonly finding:
    | 'proof'
    | 'regression'
    | 'failing'
    | 'updated'
    | 'removed'
    | 'bypassed'
    | 'flaky'
    | 'unsteady'
    | 'unexplained';
  readonly file?: string;
  /** Why it fails. */
  readonly message?: string;
}

/** How a screenshot compares with a picture. */
export interface PictureMatch {
  /** The picture, as the user knows it. */
  readonly picture: string;
  /** The names under which the run keeps it, and a drawing of what differs. */
  readonly reference: string;
  readonly difference: string;
  /** How much of the content differs, and how much may. */
  readonly percent: number;
  readonly allowed: number;
  readonly matches: boolean;
  /** Why a match proves nothing, as a clause. */
  readonly doubt?: string;
}

/** A screenshot that an exercise took. */
export interface PageView {
  readonly page: string;
  /** The viewport's. */
  readonly width: number;
  readonly height: number;
  /** The name under which the run keeps it. */
  readonly screenshot: string;
  readonly comparison?: PictureMatch;
}

/** Something that Heddle itself ran on the final tree. */
export interface Check {
  readonly kind: 'command' | 'exercise' | 'citations';
  /** The command, the exercise's name, or a count of citations. */
  readonly name: string;
  readonly chosenBy: 'user' | 'project' | 'model';
  readonly passed: boolean;
  /** The end of a command's output, an exercise's report, or why it could not run. */
  readonly output: string;
  /** For a command that ran to its end. */
  readonly exitCode?: number;
  /** The test runners whose reports were read. Without one, the check is a single test. */
  readonly runner?: string;
  /** How long it took on the final tree. */
  readonly seconds?: number;
  /** How many of its tests pass, and how many have each finding. */
  readonly counts?: Readonly<Partial<Record<TestFinding['finding'] | 'passed', number>>>;
  /** The first tests with each finding. */
  readonly tests?: readonly TestFinding[];
  /** Whether it passed with the originals of the `altered` files in place, if there are any. */
  readonly passedOnOriginals?: boolean;
  /** Why it could not be compared with the original files, as a clause. */
  readonly trouble?: string;
  /** What the environment lacks for it to run at all, and the remedy. */
  readonly environment?: string;
  /** There was no time for some of its tests. */
  readonly isPartial?: true;
  /** None of its tests fails without the change and passes with it, or its citations do not bear on the work. */
  readonly provesNothing?: boolean;
  readonly views?: readonly PageView[];
  /** For an exercise that used a running server: the command that stood in for that server on the copies. */
  readonly server?: string;
  /** For one that could only be run on that server: what is known of it without the change. */
  readonly live?: 'failedBefore' | 'untried';
  /** For citations: how many are of a figure or a script's output, which code cannot check. */
  readonly unchecked?: number;
}

/** Some changed lines, and what the tests did when those were broken. */
export interface ChangedLines {
  readonly path: string;
  readonly from: number;
  readonly to: number;
  /** `reached` lines are run by a test, which passes though they give another result. */
  readonly status: 'pinned' | 'reached' | 'unreached' | 'untried';
}

/** What a verdict rests on. The files changed and the cost are beside it, in the result. */
export interface Receipt {
  /** Why the verdict is what it is, in a sentence. */
  readonly reason: string;
  readonly criteria: readonly Criterion[];
  readonly checks: readonly Check[];
  /** The commands that the model ran after its last change. */
  readonly commands: readonly { readonly step: number; readonly command: string; readonly exitCode: number }[];
  /** The tests, and the files that set them up, that were there before and that the run changed. */
  readonly altered: readonly string[];
  readonly lines?: readonly ChangedLines[];
  /** Added code that seems to be there only for a test's input. */
  readonly specialCases?: readonly { readonly path: string; readonly line: number; readonly code: string }[];
  /** The agent's word that a check is wrong, or that it is blocked. */
  readonly dispute?: string;
}

/** With `strict`, only `verified` will do. A user's check must pass, even where its failure is not the work's fault. */
export const isAccepted = ({ verdict, receipt }: { verdict: Verdict; receipt: Receipt }, strict = false): boolean =>
  verdict === 'verified' ||
  (verdict === 'unchecked' && !strict && receipt.checks.every(({ chosenBy, passed }) => passed || chosenBy !== 'user'));

/** What a call has seen for itself. The journal keeps it with the call's result. */
export type Evidence =
  | { readonly kind: 'command'; readonly command: string; readonly exitCode: number }
  | {
      readonly kind: 'exercise';
      readonly name: string;
      readonly passed: boolean;
      readonly views?: readonly PageView[];
    };

export const showsFailure = (evidence: Evidence | undefined): boolean =>
  evidence?.kind === 'command' ? evidence.exitCode !== 0 : evidence?.passed === false;
