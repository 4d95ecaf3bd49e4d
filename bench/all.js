// Runs the benchmarks that need no data of yours, one at a time, or a named one with its own arguments.
//   npm run bench [-- NAME [ARGUMENT...]]
import { spawnSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const SELF_CONTAINED = ['overhead', 'session', 'journal', 'snapshot', 'mcp', 'terminal', 'clicks', 'workers', 'kills'];
/** The head of each file says what it needs. */
const OTHERS = ['documents', 'search', 'conformance', 'local-goals', 'numbers', 'readers', 'secrets', 'verdicts'];

const [named, ...args] = process.argv.slice(2);
if (named && ![...SELF_CONTAINED, ...OTHERS].includes(named)) {
  console.error(`There is no benchmark "${named}". The choices are: ${[...SELF_CONTAINED, ...OTHERS].join(', ')}.`);
  process.exit(2);
}

const failed = (named ? [named] : SELF_CONTAINED).filter((name) => {
  console.log(`\n## ${name}\n`);
  const file = fileURLToPath(new URL(`${name}.js`, import.meta.url));
  const { status, signal } = spawnSync(process.execPath, [file, ...args], { stdio: 'inherit' });
  if (signal) process.exit(130);
  return status !== 0;
});
if (!named) console.log(`\nThese need data or a model, so run them by name: ${OTHERS.join(', ')}.`);
if (failed.length > 0) {
  console.error(`Failed: ${failed.join(', ')}.`);
  process.exitCode = 1;
}
