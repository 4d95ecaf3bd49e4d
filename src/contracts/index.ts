export * from './events.ts';
export * from './journal.ts';
export * from './model.ts';
export * from './prompt.ts';
export * from './run.ts';
export * from './system.ts';
export * from './workspace.ts';
