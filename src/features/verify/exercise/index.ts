import { askForLocalServer, assessReach, attest, CurrentRun, canRun, defineCommand, produced } from 'heddle/pack';
import { exerciseInput } from './input.ts';
import type { Result } from './perform.ts';

const show = ({ report }: Result) => report;

export const exercise = defineCommand({
  name: 'exercise',
  description: [
    'Prove that what you built works, by using it: a command line, an HTTP API, a terminal program or a web page.',
    'Each step does one thing and says what it expects.',
    'It must be repeatable and set up its own data, because Heddle runs it again: on the original files, where it must',
    'fail to count, and for "heddle runs verify". Whatever it starts is stopped at its end. Steps look like:',
    '{"run":"./add 2 3","contains":"5"} {"serve":"node app.js","port":8123} {"request":"/items","contains":"milk"}',
    '{"terminal":"./menu","contains":"> One"} {"keys":["Down"],"contains":"> Two"} {"type":"q","exitCode":0}',
    '{"page":"/"} {"fill":"Item","value":"milk"} {"click":"Add","contains":"1 item"} {"page":"/","port":5173,"looksLike":"mock.png"}',
  ].join(' '),
  group: {
    name: 'exercise',
    description: 'prove that your command, server, terminal program or web page works, or looks right',
    // A new program has no tests yet, so this saves the step that would load it.
    cue: /\b(write|build|create|make)\b.{0,60}\b(command[- ]line|cli|program|server|app|page|site)\b|\bmock-?ups?\b|\blooks? like (this|the|\S+\.(png|jpe?g|webp))/i,
  },
  permissions: ['write'],
  permissionsFor: (_input, ctx) => assessReach(ctx, {}),
  confined: true,
  surfaces: ['model'],
  available: (ctx) => canRun(ctx, 'exercise'),
  input: exerciseInput,
  async run(input, ctx) {
    const { perform } = await import('./perform.ts');
    const run = ctx.bound(CurrentRun);
    const owner = { ctx, session: run, runId: run?.runId, isCall: run !== undefined };
    const ask = (port: number) => askForLocalServer(port, { command: 'exercise', input }, ctx);
    const result = await perform(input, { reach: (await assessReach(ctx, {})).reach, owner, ask }, ctx);
    attest(ctx, { kind: 'exercise', name: result.name, passed: result.passed, views: result.views });
    return produced(result);
  },
  observe: show,
  render: show,
  cli: { exitCode: ({ passed }) => (passed ? 0 : 1) },
});
