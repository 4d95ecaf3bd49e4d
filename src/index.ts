export type { OpenOptions } from './boot.ts';
export type { RunEvent, RunResult } from './contracts/index.ts';
export type { Approval, ApprovalRequest, Approve, Command, Context, Outcome, Pack } from './kernel/index.ts';
export { defineCommand, definePack, failed, nothing, produced } from './kernel/index.ts';
export { type Heddle, type InvokeOptions, open, type ResumeOptions, type RunOptions } from './library.ts';
