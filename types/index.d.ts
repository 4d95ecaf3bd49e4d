import './pack.js';

export * from '../dist/types/index.js';
