// Ways to script a run's work, and to read what was made of it.
import { join } from 'node:path';
import { call } from './model-server.js';
import { CALCULATOR } from './projects.js';
import { proving } from './proof.js';
import { put } from './world.js';

export const write = (path, content) => call('write_file', { path, content });

/** One reply that writes all these files. */
export const writeAll = (files) => ({
  calls: Object.entries(files).flatMap(([path, content]) => write(path, content).calls),
});

export const exercise = (run, contains, name = 'it works') => call('exercise', { name, steps: [{ run, contains }] });

/** The calculator, with an agent that makes `replies`. */
export const calculator = (replies, { files, ...options } = {}) =>
  proving(replies, { files: { ...CALCULATOR, ...files }, ...options });

export const configure = (w, toml) => put(join(w.home, 'config.toml'), toml);

export const objectors = ({ events }) => events.filter(({ type }) => type === 'objected').map(({ by }) => by);

export const outcomeOf = ({ verdict, receipt }) => `${verdict}: ${receipt.reason}`;

export const findingsOf = ({ receipt }) =>
  receipt.checks.flatMap(({ tests = [] }) => tests.map(({ name, finding }) => `${name} ${finding}`)).sort();

export const checksOf = ({ receipt }) => receipt.checks.map(({ chosenBy, name }) => `${chosenBy}: ${name}`);
