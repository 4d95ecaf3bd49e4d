import './commands.js';

export * from '../dist/types/index.js';
