// A Stop hook for Claude Code and Codex. Its arguments go to "heddle verify".
// It always exits with 0 and answers in JSON, because both agents take exit code 2, Heddle's for bad input, as "go on".
import { spawnSync } from 'node:child_process';
import { json } from 'node:stream/consumers';

const NOT_ACCEPTED = 5;
/** Under the hook's own timeout, so that Heddle gets to clean up and you are told. */
const TIMEOUT_MS = 570_000;
const MAX_RECEIPT_LENGTH = 8000;

function decide({ cwd, stop_hook_active: wasSentBack }) {
  const args = ['verify', '--json', '--markdown', '--quiet', ...process.argv.slice(2)];
  const options = { cwd, input: '', encoding: 'utf8', timeout: TIMEOUT_MS, maxBuffer: 50_000_000 };
  const { status, stdout, stderr, error } = spawnSync('heddle', args, options);
  if (error || (status !== 0 && status !== NOT_ACCEPTED)) throw error ?? new Error(stderr.trim());

  const { verdict, receipt, files, markdown } = JSON.parse(stdout);
  // The work goes back once. After that the agent may stop, whatever the verdict.
  if (status === NOT_ACCEPTED && wasSentBack === false) {
    const advice = 'Fix the cause, and do not weaken a test. If a test is wrong, or the change is not yours, say so.';
    const found = markdown.slice(0, MAX_RECEIPT_LENGTH);
    return { decision: 'block', reason: `Heddle ran the tests with and without the changes.\n\n${found}\n\n${advice}` };
  }
  return files.length > 0 || status !== 0 ? { systemMessage: `Heddle: ${verdict}. ${receipt.reason}` } : {};
}

const answer = await json(process.stdin)
  .then(decide)
  .catch((error) => ({ systemMessage: `Heddle gave no verdict: ${error.message}` }));
process.stdout.write(JSON.stringify(answer));
