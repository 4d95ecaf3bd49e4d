import {
  assessReach,
  type Context,
  CurrentRun,
  canRun,
  defineCommand,
  defineService,
  displayFor,
  explainHeld,
  failed,
  produced,
  remember,
  tellOnResume,
} from 'heddle/pack';
import * as z from 'zod';
import { Connections } from './connections.ts';
import { offerDisplay } from './hints.ts';
import { type Job, jobs, takeUnread, waitOn } from './jobs.ts';
import { DEFAULT_SECONDS, timeoutSeconds } from './shell.ts';

// Requests come a line at a time on stdin. All output goes to stdout, and stderr carries only how each request
// ended, with a count of the bytes so far, since the two streams can arrive in either order.
const DRIVER = `
import ast, json, os, select, signal, sys, threading, traceback, types
requests, done, out = os.fdopen(os.dup(0)), os.dup(2), os.dup(1)
os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
source, sink = os.pipe()
os.dup2(sink, 1); os.dup2(sink, 2)
driver, sys.modules['__main__'] = sys.modules['__main__'], types.ModuleType('__main__')
lock, count, scope = threading.Lock(), [0], vars(sys.modules['__main__'])
def drain():
    with lock:
        while select.select([source], [], [], 0)[0]:
            data = os.read(source, 65536)
            count[0] += len(data)
            while data: data = data[os.write(out, data):]
def pump():
    while select.select([source], [], []): drain()
threading.Thread(target=pump, daemon=True).start()
signal.signal(signal.SIGINT, signal.SIG_IGN)
for line in requests:
    ok = 1
    try:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        text, env = json.loads(line)
        os.environ.update(env)
        body = ast.parse(text, '<code>').body
        last = body.pop() if body and isinstance(body[-1], ast.Expr) else None
        exec(compile(ast.Module(body, []), '<code>', 'exec'), scope)
        value = eval(compile(ast.Expression(last.value), '<code>', 'eval'), scope) if last else None
        if value is not None: print(repr(value))
    except BaseException as error:
        ok = 0
        traceback.print_exception(type(error), error, error.__traceback__.tb_next)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    sys.stdout.flush(); sys.stderr.flush(); drain()
    os.write(done, b'done %d %d\\n' % (ok, count[0]))
`;

const INTERRUPT_SECONDS = 2;
const STARTED = 'python started';

/** The interpreter that a run keeps. */
class Interpreter {
  #job: Job | undefined;
  #onDone: ((ok: boolean, bytes: number) => void) | undefined;

  async run(code: string, seconds: number, ctx: Context) {
    const running = this.#job?.exitCode === undefined ? this.#job : undefined;
    const isLost = !running && ctx.bound(CurrentRun)?.recall(STARTED);
    const connections = new Connections(ctx, 'python', { code });
    const job = running ?? (await this.#start(connections, ctx));
    job.connections = connections;
    // The desktop may have started since the interpreter did.
    const env = await (await displayFor(ctx, job.reach))?.envFor({ lasting: false }, ctx);
    const done = new Promise<boolean>((resolve) => {
      this.#onDone = (ok, bytes) => {
        const whenArrived = () =>
          job.output.length >= bytes || job.exitCode !== undefined ? resolve(ok) : setTimeout(whenArrived, 2);
        whenArrived();
      };
    });
    const settled = Promise.race([done, job.process.exited]);
    job.process.write(`${JSON.stringify([code, env ?? {}])}\n`);

    if (!(await waitOn(job, settled, seconds, ctx))) {
      job.process.interrupt();
      const kept = await waitOn(job, settled, INTERRUPT_SECONDS, ctx);
      if (!kept) await Promise.all([job.process.kill(), job.process.exited]);
      return failed(
        'timeout',
        `It was stopped after ${seconds} s${kept ? '' : ', and its variables are gone'}. Its output:\n${takeUnread(job, ctx)}`,
      );
    }
    const ending = await settled;
    const output = `${isLost ? '[A new interpreter was started, so earlier variables are gone.]\n' : ''}${takeUnread(job, ctx)}`;
    if (ending === 127)
      return failed('not_found', 'python3 is not installed where commands run. Use the shell with another language.');
    if (typeof ending === 'number')
      return failed('exited', `The interpreter ended with exit code ${ending}, and its variables are gone.\n${output}`);
    if (ending) return produced(output || '(no output)');
    const offer =
      connections.takeProblems() ??
      (await offerDisplay(output, job.reach, ctx)) ??
      (await explainHeld(code, output, job.reach, ctx));
    return failed('exception', offer ? `${output}\n[${offer}]` : output);
  }

  async #start(connections: Connections, ctx: Context): Promise<Job> {
    const divert = (data: Buffer, stream: string) => {
      const [, ok, bytes] = (stream === 'stderr' && /^done (\d) (\d+)\n$/.exec(data.toString())) || [];
      if (bytes) this.#onDone?.(ok === '1', Number(bytes));
      return bytes !== undefined;
    };
    const { reach } = await assessReach(ctx, {});
    this.#job = await (await ctx.require(jobs)).start(
      connections,
      { argv: ['python3', '-u', '-c', DRIVER], env: { PYTHONIOENCODING: 'utf-8' }, resident: true, ...reach },
      divert,
    );
    remember(ctx, STARTED, 'yes');
    tellOnResume(ctx, 'python', 'The Python interpreter has ended, and its variables are gone.');
    return this.#job;
  }
}

const interpreter = defineService('run', () => new Interpreter());

export const python = defineCommand({
  name: 'python',
  description: 'Run Python in the workspace. Variables last between calls, and the last expression is shown.',
  permissions: ['write'],
  permissionsFor: (_input, ctx) => assessReach(ctx, {}),
  confined: true,
  surfaces: ['model'],
  group: { name: 'python', description: 'a Python interpreter that keeps its variables' },
  available: (ctx) => canRun(ctx, 'python'),
  input: () => z.strictObject({ code: z.string().min(1).max(1_000_000), timeoutSeconds }),
  run: async ({ code, timeoutSeconds = DEFAULT_SECONDS }, ctx) =>
    (await ctx.require(interpreter)).run(code, timeoutSeconds, ctx),
  cli: { positional: ['code'], stdin: 'code' },
});
