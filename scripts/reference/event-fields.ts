// What each public event and field means. The types below make `tsc` refuse this file once an event, a field, its type or
// one of its choices differs from src/protocol/events.ts.
import type { Citation } from '../../src/protocol/citation.ts';
import type { Cause, LiveEvent, PublicEvent, Question, RunResult } from '../../src/protocol/events.ts';
import type {
  ChangedLines,
  Check,
  Criterion,
  Evidence,
  PageView,
  PictureMatch,
  Receipt,
  TestFinding,
} from '../../src/protocol/verdict.ts';

type Tagged<Union, Tag> = Union extends { readonly type: infer Tags } ? (Tag extends Tags ? Union : never) : never;

interface Shapes {
  Receipt: Receipt;
  Criterion: Criterion;
  Check: Check;
  Test: TestFinding;
  View: PageView;
  Match: PictureMatch;
  Lines: ChangedLines;
  SpecialCase: NonNullable<Receipt['specialCases']>[number];
  Command: Receipt['commands'][number];
  Evidence: Evidence;
  Citation: Citation;
  Cause: Cause;
  Question: Question;
  Usage: RunResult['usage'];
  Context: NonNullable<Tagged<PublicEvent, 'step'>['context']>;
  Texts: NonNullable<Tagged<LiveEvent, 'file.diff'>['texts']>;
}

type Same<A, B> = [A, B] extends [B, A] ? true : false;
type ShapeName<T> = { [Name in keyof Shapes]: Same<T, Shapes[Name]> extends true ? Name : never }[keyof Shapes];

type Spelling<T> = unknown extends T
  ? 'any'
  : null extends T
    ? `${Spelling<Exclude<T, null>>} or null`
    : [T] extends [string]
      ? 'string'
      : [T] extends [number]
        ? 'number'
        : [T] extends [boolean]
          ? 'boolean'
          : [T] extends [readonly (infer Item)[]]
            ? `list of ${Spelling<Item>}`
            : [ShapeName<T>] extends [never]
              ? 'object'
              : ShapeName<T>;

/** A field with a fixed set of words gives the meaning of each. */
type Field<T> = [T] extends [string]
  ? string extends T
    ? ['string', meaning: string]
    : Record<T, string>
  : [Spelling<T>, meaning: string];

type KeyOf<T> = T extends unknown ? keyof T & string : never;
type At<T, Key> = T extends unknown ? (Key extends keyof T ? Exclude<T[Key], undefined> : never) : never;

/** A field that may be absent has "?" after its name. */
type Fields<T, Common = never> = {
  [Key in Exclude<KeyOf<T>, Common> as [T] extends [Record<Key, unknown>] ? Key : `${Key}?`]: Field<At<T, Key>>;
};

type Events<Union extends { readonly type: string }> = {
  [Type in Union['type']]: [meaning: string, Fields<Tagged<Union, Type>, 'type' | 'runId' | 'seq'>];
};

const start: Events<PublicEvent>['run.started'][1] = {
  sessionId: ['string', 'The session of which the run is a turn'],
  goal: ['string', 'What the run was asked to do'],
  model: ['string', "The agent's model. Empty for a queued run that names none, until a worker has taken it"],
  'worker?': ['string', 'The host and process id of the worker that has taken the run'],
  'withheld?': ['list of string', 'The settings that the run asked for, and that this worker does not allow'],
};

const call: Omit<Events<PublicEvent>['tool.started'][1], 'input'> = {
  step: ['number', 'The step that made the call'],
  callId: ['string', 'The step and the place in it, as in `3.1`. It pairs a start with its finish'],
  name: ['string', 'The tool'],
};

const assessment: Events<PublicEvent>['assessed'][1] = {
  verdict: {
    verified: 'tests that Heddle ran itself show that the change works, and no criterion is unmet',
    rejected: 'a test that passed before, a check, a citation or a criterion failed',
    unchecked: 'anything else',
  },
  receipt: ['Receipt', 'What the verdict rests on'],
};

export const STORED: Events<PublicEvent> = {
  'run.started': ['A run has begun.', start],
  'run.resumed': ['A run goes on after a stop, or a worker has taken it.', start],
  'run.queued': [
    'The run waits for a worker. In place of `result`, it is the last event of `--queue` without `--follow`.',
    { sessionId: start.sessionId },
  ],
  criteria: ['The criteria have been written.', { criteria: ['list of string', 'What the work must meet'] }],
  step: [
    'The model has made a decision.',
    {
      step: ['number', 'Its number in the run, from 1'],
      text: ['string', 'What the model said'],
      calls: ['number', 'How many calls it made'],
      model: ['string', 'The model that decided'],
      tier: {
        native: "by the provider's own tool calls",
        enforced: 'by a schema that the provider or a grammar enforced',
        prompted: 'by a schema in the prompt',
        rescued: 'taken from fences or prose',
      },
      mode: ['string', "The run's mode"],
      context: ['Context or null', 'How full the window was'],
      costUsd: ['number or null', 'The cost of the run so far. Null when a price is unknown'],
    },
  ],
  'tool.started': [
    'A call is about to run.',
    { ...call, input: ['any', "Its arguments, or the model's own text if that is not JSON"] },
  ],
  'tool.finished': [
    'A call has ended.',
    {
      ...call,
      outcome: { produced: 'it gave a value', nothing: 'it found nothing', failed: 'it failed, or was refused' },
      'code?': ['string', 'The code of a failure'],
      observation: ['string', 'What the model is told'],
      'evidence?': ['Evidence', 'For a command or an exercise'],
    },
  ],
  steered: ['The user has spoken during the run.', { text: ['string', 'What they said'] }],
  compacted: [
    "Room was made in the model's window.",
    {
      before: ['number', "The next request's size until then, in tokens by estimate"],
      after: ['number', 'Its size now'],
    },
  ],
  objected: [
    'The answer went back to the model.',
    { by: ['string', 'What sent it back'], objection: ['string', 'What the model is told'] },
  ],
  assessed: ['The work has a verdict.', assessment],
};

export const RESULT: Events<RunResult> = {
  result: [
    'The last event of a run, however it stops. A run that is resumed has one for each stop.',
    {
      sessionId: start.sessionId,
      stop: {
        answered: 'the model gave a final answer',
        waiting: 'it has a question',
        budget_exhausted: 'a limit was reached',
        no_decision: 'the model gave nothing usable',
        failed: 'a provider or the program failed',
        cancelled: 'it was interrupted',
      },
      answer: ['string', 'The best attempt so far, whatever the stop. Empty if there is none'],
      ...assessment,
      'output?': ['any', 'With `--output-schema`, the value that fits it, or null unless `stop` is `answered`'],
      'requireVerified?': ['boolean', 'True if the run was started or resumed with `--require-verified`'],
      'citations?': ['list of Citation', 'Present if the answer cites anything'],
      cause: ['Cause or null', 'Why it stopped, unless that is `answered` or `waiting`'],
      question: ['Question or null', 'What a waiting run asks'],
      files: ['list of string', 'The files that the run changed'],
      traceId: ['string or null', 'Its latest trace, if tracing is on'],
      usage: ['Usage', 'What it has spent'],
    },
  ],
};

const delta: Events<LiveEvent>['text.delta'][1] = { text: ['string', 'The next part'] };
const consent: Events<LiveEvent>['consent.asked'][1] = { command: ['string', 'The command that needs consent'] };

export const LIVE: Events<LiveEvent> = {
  'text.delta': ["The model's reply, as it comes.", delta],
  'reasoning.delta': ["The model's reasoning, as it comes.", delta],
  'text.discarded': ['The request failed, so the deltas since the last step no longer stand.', {}],
  'output.delta': ["A shell command's output, as it comes.", delta],
  'answer.delta': ['The result of a command such as `ask`, as people read it.', delta],
  'consent.asked': ['A person is being asked about a call.', consent],
  'consent.answered': ['They have answered.', consent],
  'file.changed': ['A call has changed a file.', { path: ['string', 'The file'] }],
  'file.diff': [
    'What one call changed in a file. Only the terminal interface and editors ask for it.',
    {
      path: ['string', 'The file'],
      patch: ['string', "The change, in git's patch format"],
      'texts?': ['Texts', 'The whole file. Absent if it is binary, large or not UTF-8'],
    },
  ],
  notice: [
    'Something for a person to read.',
    {
      level: { info: 'news', warning: 'something is amiss' },
      message: ['string', 'The words'],
      'verifying?': ['boolean', 'It only says which step of verification is under way'],
    },
  ],
  progress: [
    'How far long work has come, such as a download.',
    {
      label: ['string', 'What the work is'],
      doneBytes: ['number', 'How much is done'],
      totalBytes: ['number', 'How much there is'],
      'detail?': ['string', 'How far it is, where bytes would mean little to a person'],
    },
  ],
};

export const SHAPES: { [Name in keyof Shapes]: [meaning: string, Fields<Shapes[Name]>] } = {
  Receipt: [
    'What a verdict rests on.',
    {
      reason: ['string', 'Why the verdict is what it is, in a sentence'],
      criteria: ['list of Criterion', 'Each criterion, with its status'],
      checks: ['list of Check', 'What Heddle itself ran'],
      commands: ['list of Command', 'What the model ran after its last change'],
      altered: [
        'list of string',
        'The tests, and the files that set them up, that were there before and that the run changed',
      ],
      'lines?': [
        'list of Lines',
        'What came of breaking each piece of changed code. Of a piece that is not pinned, only the lines that were broken',
      ],
      'specialCases?': ['list of SpecialCase', "Added code that seems to be there only for a test's input"],
      'dispute?': ['string', "The agent's word that a check is wrong, or that it is blocked"],
    },
  ],
  Criterion: [
    'One thing that the work must meet.',
    {
      text: ['string', 'The criterion'],
      status: {
        met: 'the judge found it so',
        unmet: 'the judge found against it',
        blocked: 'the environment stood in its way',
        unproven: 'it was not judged, or with a `reason`, it is about looks and no picture shows it',
      },
      reason: ['string', 'Why'],
      steps: ['list of number', 'The steps that show it'],
    },
  ],
  Test: [
    'What the results of one test, with and without the change, say of it. One test may have two findings.',
    {
      name: ['string', 'The test, a file or package that does not load, or the command as a whole'],
      finding: {
        proof: 'it fails without the change, and passes with it',
        regression: 'it passed before or is new, and fails',
        failing: 'it failed before, and still does',
        updated: 'its old form fails now, and it was changed',
        removed: 'its old form fails now, and it was removed or skipped',
        bypassed: 'only a change to the tests or their set-up keeps it from failing',
        flaky: 'its result changes from run to run, as it did before',
        unsteady: 'its result changes from run to run, and did not before',
        unexplained: 'it fails, and had no result before',
      },
      'file?': ['string', 'Its file, if the runner says'],
      'message?': ['string', 'Why it fails'],
    },
  ],
  Lines: [
    'Some changed lines, and what the tests did when those were broken.',
    {
      path: ['string', 'The file'],
      from: ['number', 'The first line'],
      to: ['number', 'The last line'],
      status: {
        pinned: 'a test failed',
        reached: 'a test runs them, but passed though they gave another result',
        unreached: 'no test noticed anything',
        untried: 'there was no time, or no way to break them that builds',
      },
    },
  ],
  SpecialCase: [
    "A line that seems to be there only for a test's input.",
    { path: ['string', 'The file'], line: ['number', 'The line'], code: ['string', 'Its text'] },
  ],
  Check: [
    'Something that Heddle itself ran on the final tree.',
    {
      kind: { command: 'a shell command', exercise: 'an exercise', citations: "the answer's citations" },
      name: ['string', "The command, the exercise's name, or a count of citations"],
      chosenBy: {
        user: 'by a flag or a setting',
        project: "it is the project's own test command",
        model: 'in the course of the run',
      },
      passed: ['boolean', 'Whether it passed'],
      output: ['string', "The end of a command's output, an exercise's report, or why it could not run"],
      'runner?': ['string', 'The test runners whose reports were read. Without one, the check is a single test'],
      'seconds?': ['number', 'How long it took on the final tree'],
      'counts?': ['object', 'How many of its tests pass, under `passed`, and how many have each finding'],
      'tests?': ['list of Test', 'The first 20 tests with each finding'],
      'environment?': ['string', 'What the environment lacks for it to run at all, and the remedy'],
      'isPartial?': ['boolean', 'There was no time for some of its tests'],
      'exitCode?': ['number', 'For a command that ran to its end'],
      'passedOnOriginals?': ['boolean', 'Whether it passed again with the originals of the `altered` files in place'],
      'trouble?': ['string', 'Why it could not be tried with the original files'],
      'provesNothing?': [
        'boolean',
        'True if none of its tests fails without the change and passes with it, and for citations that do not bear on the work',
      ],
      'views?': ['list of View', "An exercise's screenshots"],
      'server?': ['string', 'The command that stood in, on the copies, for a server that was already running'],
      'live?': {
        failedBefore: 'it ran only on a running server, where it did not match its picture before the first edit',
        untried: 'it ran only on a running server, and was not tried without the change',
      },
      'unchecked?': [
        'number',
        "How many of the citations are of a figure or a script's output, which code cannot check",
      ],
    },
  ],
  View: [
    'A screenshot that an exercise took.',
    {
      page: ['string', 'The path or file that was opened'],
      width: ['number', "The viewport's width"],
      height: ['number', 'Its height'],
      screenshot: ['string', 'Its file in `HEDDLE_HOME/pictures/RUN`'],
      'comparison?': ['Match', 'For a step with `looksLike`'],
    },
  ],
  Match: [
    'How a screenshot compares with a picture.',
    {
      picture: ['string', 'The picture, as the user knows it'],
      reference: ['string', 'Its copy, beside the screenshot'],
      difference: ['string', 'A drawing of what differs, likewise'],
      percent: ['number', 'How much of the content differs'],
      allowed: ['number', 'How much may'],
      matches: ['boolean', 'Whether it is within that, with no large patch that differs'],
      'doubt?': ['string', 'Why a match proves nothing'],
    },
  ],
  Command: [
    'A shell command that the model ran.',
    { step: ['number', 'Its step'], command: ['string', 'The command'], exitCode: ['number', 'Its exit code'] },
  ],
  Evidence: [
    'What a call has seen for itself.',
    {
      kind: { command: 'with `command` and `exitCode`', exercise: 'with `name` and `passed`' },
      'command?': ['string', 'The shell command'],
      'exitCode?': ['number', 'Its exit code'],
      'name?': ['string', "The exercise's name"],
      'passed?': ['boolean', 'Whether it passed'],
      'views?': ['list of View', "The exercise's screenshots"],
    },
  ],
  Citation: [
    'A citation that code has checked.',
    {
      supported: ['boolean', 'If true it has `number`, `source` and a place. If false, `cited` and `problem`'],
      quote: ['string', "The source's own text if it is supported, and otherwise the model's"],
      'number?': ['number', 'Its mark in the answer'],
      'source?': ['string', 'The file'],
      'page?': ['number', 'The page, from 1'],
      'slide?': ['number', 'The slide, from 1'],
      'sheet?': ['string', "The sheet's name"],
      'cell?': ['number', "The notebook's cell, from 1"],
      'picture?': ['number', "Which of the document's pictures, from 1"],
      'title?': ['string', "The document's title"],
      'excerpt?': ['string', 'The whole sentences or rows that hold the quote, if they are more than it'],
      'columns?': ['list of string', "The column names, if the quote is from a table's row"],
      'context?': ['string', "What stands above it and gives it a unit or a year, such as a table's caption"],
      'aside?': { struck: 'the quote is struck out', comment: 'it is from a comment' },
      'figure?': [
        'boolean',
        'True if the model read it from a picture. The quote is empty, and code has not checked the claim',
      ],
      'computed?': ['boolean', "True if the quote is from a command's output, and code has not checked its working"],
      'section?': ['string', 'The headings above it, joined by " > "'],
      'rows?': ['list of number', 'The first row and the last, from 1'],
      'lines?': ['list of number', 'The first line and the last, from 1'],
      'stale?': {
        changed: 'the file has changed since it was indexed',
        deleted: 'it is gone',
        'reader updated': 'an older reader read it, and it cannot be read again',
      },
      'cited?': ['string', 'The passage or file that the model named'],
      'problem?': ['string', 'Why it does not hold'],
    },
  ],
  Cause: [
    'Why a run stopped short.',
    {
      code: ['string', 'A word for programs, such as `rate_limited`'],
      message: ['string', 'The same for a person'],
      'limit?': ['number', 'The limit that was reached, for `budget_exhausted`'],
    },
  ],
  Question: [
    'What the model asks the user.',
    { text: ['string', 'The question'], choices: ['list of string', 'Answers to pick from. It may be empty'] },
  ],
  Usage: [
    'The totals of a run, across its resumes.',
    {
      modelCalls: ['number', 'Requests of every role'],
      inputTokens: ['number', 'Tokens sent, those read from or written to the cache included'],
      outputTokens: ['number', 'Tokens received'],
      costUsd: ['number or null', 'US dollars. Null when a price is unknown'],
    },
  ],
  Context: [
    'The size of a request.',
    { tokens: ['number', 'The tokens of the request'], window: ['number', "The model's window"] },
  ],
  Texts: [
    'A file on either side of a call.',
    {
      before: ['string or null', 'Null if the call made it'],
      after: ['string or null', 'Null if the call deleted it'],
    },
  ],
};
