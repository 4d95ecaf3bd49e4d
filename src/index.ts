// Everything here is supported for good, so add sparingly.

export type { SharedBudget } from './engine/budget.ts';
export type { OpenOptions } from './host.ts';
export { type Command, type Context, defineCommand, definePack, type Pack } from './kernel/index.ts';
export { type Heddle, type InvokeOptions, open, type ResumeOptions, type RunOptions } from './library.ts';
export {
  type Approval,
  type ApprovalRequest,
  type Approve,
  type Citation,
  type Failed,
  failed,
  type LiveEvent,
  type Nothing,
  nothing,
  type Outcome,
  type Permission,
  type Produced,
  produced,
  type Receipt,
  type RunEvent,
  type RunResult,
  type Stop,
  type Surface,
  type Verdict,
} from './protocol/index.ts';
