// `heddle/pack`: all that a pack may use. The built-in features have nothing more.
export { standingResult } from './engine/commands/resume.ts';
export { replay } from './engine/fold.ts';
export {
  type AskedTerms,
  type Finishing,
  type Handled,
  type HeldRun,
  type NamedCall,
  type Opening,
  type Review,
  type Run,
  RunHooks,
  type RunRequest,
  type StartRequest,
  type Trace,
  Watcher,
} from './engine/hooks.ts';
export { checkCommand, type RunInput, runInput, servedFlags, settingsOf } from './engine/inputs.ts';
export { CANCELLED_BY_COMMAND, cancelRun, endRun, Halt, tryAcquire, watchLease } from './engine/lease.ts';
export { fitPicture, seesPictures, showPicture } from './engine/pictures/show.ts';
export { emitStored } from './engine/public-events.ts';
export { resultOf, summaryOf, unjudged } from './engine/result.ts';
export { runOf } from './engine/run.ts';
export { hasSmallModel } from './engine/small-model.ts';
export { type Call, type Ending, inputOf, type RunState } from './engine/state.ts';
export { type SubAgent, SubAgents } from './engine/sub-agents.ts';
export { cappedLimits, pinnedSettings, termsFor } from './engine/terms.ts';
export { observationOf } from './engine/tools/catalogue.ts';
export { type Resumption, recordEvents, resumeRun } from './engine/turn.ts';
export {
  API_VERSION,
  assessCall,
  attest,
  CallHook,
  Cleanup,
  type Command,
  CommandSource,
  type Commands,
  type Configuration,
  type Context,
  type ContextKey,
  type Contract,
  CurrentRun,
  configureOnly,
  couldBeConsented,
  defineCommand,
  defineContract,
  definePack,
  defineService,
  defineSettings,
  type Event,
  findPlace,
  findProgram,
  forbiddenBy,
  frontEndOf,
  type Group,
  HealthCheck,
  Http,
  type HttpRequest,
  type HttpResponse,
  isTable,
  keepPicture,
  keysOfSection,
  type Layer,
  leaves,
  loadPicture,
  NOWHERE,
  oncePerRun,
  type Pack,
  Prompt,
  type Provision,
  parseInput,
  picturesFolder,
  provide,
  providePrompts,
  remember,
  renderPrompt,
  type Scope,
  type Service,
  type SettingKey,
  type Settings,
  StandingConsent,
  seekConsent,
  settingsFiles,
  storePicture,
  surfacesOf,
  type Table,
  tellModel,
  tellOnResume,
  toFailure,
  toolName,
  unlessFailed,
  Veto,
  type VetoedCall,
  valueAt,
  valueFrom,
  valueIfAny,
  vetoOf,
  withValue,
} from './kernel/index.ts';
export { requireAll } from './kernel/services.ts';
export { HeddleError } from './lib/errors.ts';
export type { Allowance } from './models/metering/cost-limit.ts';
export { Meter } from './models/metering/meter.ts';
export { Models, modelFlag } from './models/models.ts';
export {
  type Embedder,
  type Model,
  ModelError,
  type ModelFault,
  type ModelRequest,
  Provider,
  type Reply,
  type Reranker,
} from './models/provider.ts';
export { embedChunks, openEmbedder, openReranker } from './models/search-models.ts';
export {
  type ApprovalRequest,
  type CallPart,
  type CallResult,
  type Cause,
  type ChangedLines,
  type ChatRole,
  type Check,
  type Citation,
  type Criterion,
  callsOf,
  type Decision,
  type Evidence,
  failed,
  type Guards,
  isAccepted,
  isGoing,
  isRemote,
  type JournalEntry,
  type JournalEvent,
  type LiveEvent,
  type Location,
  type Message,
  type MessageInput,
  type ModelCall,
  needsConsent,
  nothing,
  notice,
  type Outcome,
  type PageView,
  type Part,
  type PastMessage,
  type Permission,
  type Picture,
  type Place,
  produced,
  type Question,
  type Queued,
  type QueuedResult,
  type Receipt,
  type Revision,
  type Role,
  type RunEvent,
  type RunRecord,
  type RunResult,
  type SessionRecord,
  type SpanIds,
  type Staleness,
  type Stop,
  showsFailure,
  TASK_STATUSES,
  TASKS_TOOL,
  type Task,
  type Terms,
  type TestFinding,
  type ToolSpec,
  textOf,
  textsOf,
  totalOf,
  type Usage,
  type Verdict,
  verifying,
  type WholeSession,
  warning,
} from './protocol/index.ts';
export { CollectionOwner, type CopyPlan } from './store/copy/collection-owner.ts';
export { findRun, findSession, placeOfRun, runName } from './store/find.ts';
export { childrenOf, readHistory } from './store/history.ts';
export { indexLocks } from './store/index-locks.ts';
export { type Filter, Journal, type Lease } from './store/journal.ts';
export { machineLocks } from './store/locks.ts';
export { type Delivery, Queue, QueuedFiles, type SnapshotBundle } from './store/queue.ts';
export { removeSession } from './store/remove-session.ts';
export {
  type Chunk,
  type Collection,
  Index,
  type NewChunk,
  type NewSource,
  type Ranking,
  type Scored,
  type Source,
  type SourceFilter,
  type Totals,
} from './store/search-index.ts';
export { type Search, SearchStage } from './store/search-stage.ts';
export { storeSettings } from './store/settings.ts';
export { Database } from './store/sqlite/database.ts';
export { localIndex } from './store/sqlite/index.ts';
export {
  Browser,
  type BrowserPage,
  type PageAction,
  PageError,
  type PageEvent,
  type PageLimits,
  type PageOutline,
  type Screenshot,
  type Viewport,
} from './workspace/browser.ts';
export type { Files } from './workspace/copies/copied-tree.ts';
export type { WorkspaceCopy } from './workspace/copies/copy.ts';
export { copies, gitChanges, patches, projectFiles } from './workspace/index.ts';
export { npmInstaller, STAGED_PACKAGE } from './workspace/installer.ts';
export { askForLocalServer, connectToLocalServer, isUsersServer } from './workspace/local-servers.ts';
export { MAX_LIVE_CHARACTERS, Output, OutputLimit, outputLimitOf } from './workspace/output.ts';
export { readPicture } from './workspace/read-picture.ts';
export { type Block, type Document, type DocumentFile, Reader, Readers } from './workspace/readers.ts';
export {
  assessReach,
  canRun,
  Display,
  displayFor,
  explainHeld,
  type Reach,
  Runner,
  type RunnerProcess,
  type SpawnOptions,
  shellArgv,
} from './workspace/runner.ts';
export type { HostPrograms } from './workspace/sandbox/host-programs.ts';
export { hostPrograms } from './workspace/sandbox/index.ts';
export type { HostCall } from './workspace/sandbox/network/allowed-hosts.ts';
export { currentSecrets, publicChunks, runSecrets, type Secrets, secretsFrom } from './workspace/secrets/secrets.ts';
export type { Bundler } from './workspace/snapshots/bundle.ts';
export type { ChangedFile, FileChange } from './workspace/snapshots/changes.ts';
export {
  describeUndo,
  sharedSnapshots,
  snapshotBundles,
  snapshots,
  type UndoResult,
} from './workspace/snapshots/index.ts';
export type { FileVersion } from './workspace/snapshots/store/version.ts';
export {
  CopiedFrom,
  InCheckout,
  isProtectedName,
  LentFolders,
  rootsOf,
  Workspace,
} from './workspace/workspace.ts';
