import './commands.js';

export * from '../dist/types/pack.js';
