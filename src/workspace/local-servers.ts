// What a port of localhost leads to: the run's own server, or else one of the user's that they have consented to.
import type { Duplex } from 'node:stream';
import {
  type Context,
  defineService,
  HeddleError,
  messageOf,
  StandingConsent,
  seekConsent,
  systemCode,
} from '../kernel/index.ts';
import { oneAtATime } from '../lib/async.ts';
import { matchesHost } from '../lib/network/host-patterns.ts';
import { warning } from '../protocol/index.ts';
import { Runner } from './runner.ts';
import { allowedHosts, type HostCall } from './sandbox/network/allowed-hosts.ts';
import { isHeddlePort } from './sandbox/network/heddle-ports.ts';

type Call = Pick<HostCall, 'command' | 'input'>;

const RISK = [
  'Yes lets the agent use it as you would, for this session: in the browser, in exercises and from commands.',
  'Undo cannot take back what the server does, and it could be sent anything that the agent can read.',
].join('\n');

const forbidden = (reason: string) => new HeddleError('forbidden', reason);

/** The answers of this run, by port: true, or what the model is told. One question is asked at a time. */
const questions = defineService('run', () => ({
  answers: new Map<number, true | string>(),
  inTurn: oneAtATime((ask: () => Promise<void>) => ask()),
}));

/** It loads TLS and HTTP, which start-up does without. */
const sockets = () => import('../lib/network/sockets.ts');

function toOwnServer(port: number, ctx: Context): Promise<Duplex> {
  if (ctx.place.workspace !== null) return ctx.require(Runner).then((runner) => runner.connect(port));
  return Promise.reject(new HeddleError('not_listening', 'With no workspace, a run has no servers.'));
}

const hasOwnServer = (port: number, ctx: Context) =>
  toOwnServer(port, ctx).then(
    (socket) => Boolean(socket.destroy()),
    () => false,
  );

/** Why no consent would let this context through to the user's port. */
function whyClosed(port: number, ctx: Context): string | undefined {
  if (isHeddlePort(ctx.home, port)) return `localhost:${port} is Heddle's own server, which no run may use.`;
  return ctx.guards.noNetwork ? "This run may not use the network, and so none of the user's servers." : undefined;
}

const hasRule = async (port: number, ctx: Context) =>
  (await allowedHosts(ctx)).some((pattern) => matchesHost(pattern, { host: 'localhost', port }));

/** A call outside any session has no rule to keep its yes in. */
const hasConsent = async (port: number, ctx: Context) =>
  (await ctx.require(questions)).answers.get(port) === true || hasRule(port, ctx);

/** Whether a connection to this port would now go to the user's server. */
export const isUsersServer = async (port: number, ctx: Context): Promise<boolean> =>
  !whyClosed(port, ctx) && (await hasConsent(port, ctx)) && !(await hasOwnServer(port, ctx));

async function ask(port: number, call: Call, ctx: Context): Promise<void> {
  if (whyClosed(port, ctx) || (await hasConsent(port, ctx))) return;
  if (!(await (await sockets()).listensHere(port, ctx.signal)) || (await hasOwnServer(port, ctx))) return;
  const { answers } = await ctx.require(questions);
  const earlier = answers.get(port);
  if (typeof earlier === 'string') throw forbidden(earlier);
  const host = `localhost:${port}`;
  const request = { ...call, permissions: ['network'], summary: RISK, hosts: [host] } as const;
  const refusal = await seekConsent(ctx, request);
  if (!refusal) {
    answers.set(port, true);
    if (ctx.names(StandingConsent).length === 0 || (await hasRule(port, ctx))) return;
    return (await ctx.require(StandingConsent)).remember({ ...request, caller: ctx.caller }, 'session');
  }
  const flag = `--allow host:${host}`;
  const isUnattended = refusal.code !== 'consent_refused';
  if (isUnattended) ctx.emit(warning(`The run was kept from your server at ${host}. To allow it, pass ${flag}.`));
  const told = isUnattended
    ? `${host} is the user's server, and nobody is here to allow it. Start your own on another port, or tell the user to pass ${flag}.`
    : `${refusal.reason.replace(/\.?$/, '.')} That holds for the rest of this run. Start your own server on another port, or do without.`;
  answers.set(port, told);
  throw forbidden(told);
}

/**
 * Asks the person, once, if a port that a call has named is a running server of theirs. Throws if it is, and may not be
 * used. Never call it for a port that a page or a redirect has chosen.
 */
export async function askForLocalServer(port: number, call: Call, ctx: Context): Promise<void> {
  await (await ctx.require(questions)).inTurn(() => ask(port, call, ctx));
}

/** It never asks. A `barred` connection reaches only the run's own server, and that is the reason why. */
export async function connectToLocalServer(
  port: number,
  ctx: Context,
  barred?: () => string | undefined,
): Promise<Duplex> {
  try {
    return await toOwnServer(port, ctx);
  } catch (error) {
    const unasked = 'If the user has a server running there, a call that names its address asks them for it.';
    const why = whyClosed(port, ctx) ?? ((await hasConsent(port, ctx)) ? barred?.() : unasked);
    if (why) throw new HeddleError(systemCode(error) ?? 'not_listening', `${messageOf(error)} ${why}`);
  }
  return (await sockets()).dialHere(port, ctx.signal).catch(() => {
    const remedy = 'Ask the user to start their server, or start your own.';
    throw new HeddleError('not_listening', `Nothing listens on port ${port}. ${remedy}`);
  });
}
