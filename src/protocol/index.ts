export * from './citation.ts';
export * from './events.ts';
export * from './journal.ts';
export * from './messages.ts';
export * from './model-call.ts';
export * from './outcome.ts';
export * from './permission.ts';
export * from './verdict.ts';
