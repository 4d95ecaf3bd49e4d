import type { HttpBindings } from '@hono/node-server';
import { RESPONSE_ALREADY_SENT } from '@hono/node-server/utils/response';
import { type Context, Hono } from 'hono';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { type Event, HeddleError, type Table, toFailure, unlessFailed } from '../../kernel/index.ts';
import { type Failed, failed, type RunEvent } from '../../protocol/index.ts';
import type { Program } from '../program.ts';
import { type ServedWorkspace, slots } from '../served-workspace.ts';
import { type AllowedOrigins, checkOrigin, checkToken } from './access.ts';
import { isOpening, LiveEvents, stream } from './event-stream.ts';
import { openApi } from './openapi.ts';
import { PAGE, PAGE_POLICY } from './page.ts';
import { readBody, readQuery, wholeNumber } from './read-request.ts';
import { namesRun, OPENAPI_PATH, queryOf, type Route, RUN_ROUTES, routeOf } from './routes.ts';

const CODES: readonly (readonly [ContentfulStatusCode, readonly string[]])[] = [
  [400, ['invalid_input']],
  [401, ['unauthorized']],
  [403, ['forbidden', 'consent_required', 'consent_refused', 'vetoed', 'outside_workspace', 'protected_path']],
  [404, ['not_found', 'unknown_command']],
  [405, ['wrong_method']],
  [409, ['run_busy', 'lease_lost', 'conflict', 'exists']],
  [413, ['too_large']],
  [429, ['too_many']],
  [500, ['error', 'store_failed', 'store_damaged', 'store_too_new', 'write_failed', 'invalid_pack', 'not_provided']],
  [502, ['model_unavailable', 'bad_response', 'unreachable']],
  [503, ['not_ready', 'store_unreachable', 'invalid_config', 'untrusted_config', 'cancelled']],
];

/** Any other code is a command's own word for why it could not do what was asked. */
const statusOf = ({ code }: Failed): ContentfulStatusCode =>
  CODES.find(([, codes]) => codes.includes(code))?.[0] ?? 422;

const MAX_STREAMS = 64;
const MAX_COMMANDS = 16;
const RETRY_SECONDS = 5;

const HEADERS = new Map([
  ['Cache-Control', 'no-store'],
  ['X-Content-Type-Options', 'nosniff'],
  ['X-Frame-Options', 'DENY'],
  ['Cross-Origin-Resource-Policy', 'same-origin'],
]);

type Env = { Bindings: HttpBindings };
type Exchange = Context<Env>;

interface Options {
  readonly served: ServedWorkspace;
  readonly program: Program;
  readonly allowed: AllowedOrigins;
  readonly token: string;
  /** Aborted once the server is stopping. */
  readonly signal: AbortSignal;
  /** Sees the events of every run and command that a client starts. */
  log(event: Event): void;
}

const patternOf = ({ path }: Route) => path.replace('{run}', ':run');

export function createApp({ served, program, allowed, token, signal, log }: Options): Hono<Env> {
  const live = new LiveEvents();
  const takeStream = slots(MAX_STREAMS, 'streams');
  const takeCommand = slots(MAX_COMMANDS, 'commands');

  function watching(also?: (event: Event) => void) {
    const publish = live.publisher();
    return (event: Event) => {
      for (const listener of [log, publish, also]) listener?.(event);
    };
  }

  /** Waits for a run that the workers have. */
  async function resultOf({ runId: run, seq: after }: RunEvent, signal: AbortSignal): Promise<Event | undefined> {
    using _slot = takeStream();
    let last: Event | undefined;
    const onEvent = (event: Event) => {
      last = event;
    };
    unlessFailed(await served.invoke('runs events', { run, after, follow: true }, { signal, onEvent }));
    return last;
  }

  /** The run gets no signal from the request, so it goes on when its client has gone. */
  async function drive(c: Exchange, command: string, input: Table, wait: boolean): Promise<Response> {
    const begun = Promise.withResolvers<RunEvent>();
    const onEvent = watching((event) => !wait && isOpening(event) && begun.resolve(event as RunEvent));
    const stopped = served.invoke(command, input, { onEvent }).then((outcome) => {
      const ended = unlessFailed(outcome);
      return (ended.kind === 'produced' ? ended.value : ended) as RunEvent;
    });
    const event = await Promise.race([begun.promise, stopped]);
    if (event.type === 'run.queued') return c.json(await resultOf(event, c.req.raw.signal));
    return isOpening(event) ? c.json(event, 202, { Location: `/v1/runs/${event.runId}` }) : c.json(event);
  }

  const REPLIES: Record<
    Route['reply'],
    (c: Exchange, command: string, input: Table, query: Table) => Promise<Response>
  > = {
    run: (c, command, input, { wait }) => drive(c, command, input, wait === true),
    async events(c, _command, { run }, query) {
      // Hono routes HEAD as GET, and would wait for the body that it then drops.
      if (c.req.method === 'HEAD') throw new HeddleError('wrong_method', 'This route takes GET, not HEAD.');
      const last = c.req.header('Last-Event-ID');
      const after = last ? wholeNumber('Last-Event-ID', last) : Number(query.after ?? 0);
      using _slot = takeStream();
      await stream(c.env.outgoing, { served, run: String(run), after, live: query.live ? live : undefined });
      return RESPONSE_ALREADY_SENT;
    },
    async value(c, command, input, query) {
      const outcome = unlessFailed(await served.invoke(command, { ...input, ...query }));
      return c.json(outcome.kind === 'produced' ? outcome.value : outcome);
    },
    async html(c, command, input) {
      const outcome = unlessFailed(await served.invoke(command, input));
      return outcome.kind === 'produced' ? c.html((outcome.value as { html: string }).html) : c.json(outcome);
    },
    async outcome(c, command, input) {
      using _slot = takeCommand();
      return c.json(unlessFailed(await served.invoke(command, input, { onEvent: watching() })));
    },
  };

  async function answer(c: Exchange, route: Route, schemas = queryOf(route, undefined)): Promise<Response> {
    const query = readQuery(c.req.query(), schemas);
    const body = route.method === 'post' ? await readBody(c.env.incoming) : {};
    if (namesRun(route) && 'run' in body)
      throw new HeddleError('invalid_input', 'The path names the run. Leave "run" out of the body.');
    const input = namesRun(route) ? { ...body, run: c.req.param('run') } : body;
    return REPLIES[route.reply](c, route.command, input, query);
  }

  const app = new Hono<Env>({ strict: false });
  app.use(async (c, next) => {
    c.env.outgoing.setHeaders(HEADERS);
    checkOrigin(c.env.incoming.headers, allowed);
    await next();
  });
  // The page holds no data. It takes the token from its link.
  app.get('/', (c) => c.html(PAGE, 200, { 'Content-Security-Policy': PAGE_POLICY }));
  app.use(async (c, next) => {
    checkToken(c.req.header('Authorization'), token);
    await next();
  });

  app.get(OPENAPI_PATH, async (c) => c.json(openApi(await served.commands(), program.version)));
  for (const route of RUN_ROUTES) {
    const schemas = queryOf(
      route,
      program.commands.find(({ name }) => name === route.command),
    );
    app.on(route.method, patternOf(route), (c) => answer(c, route, schemas));
  }
  app.post('/v1/commands/:name', (c) => {
    const route = routeOf(c.req.param('name'));
    if (route.reply === 'outcome') return answer(c, route);
    throw new HeddleError(
      'not_found',
      `"${route.command}" has a route of its own: ${route.method.toUpperCase()} ${route.path}`,
    );
  });

  const others = [
    { method: 'get', path: OPENAPI_PATH },
    { method: 'post', path: '/v1/commands/:name' },
  ];
  const known = [...RUN_ROUTES.map((route) => ({ ...route, path: patternOf(route) })), ...others];
  for (const [path, routes] of Map.groupBy(known, (route) => route.path)) {
    const methods = routes.map(({ method }) => method.toUpperCase());
    app.all(path, (c) => {
      c.header('Allow', methods.join(', '));
      throw new HeddleError('wrong_method', `This route takes ${methods.join(' or ')}, not ${c.req.method}.`);
    });
  }
  app.all('*', () => {
    throw new HeddleError('not_found', `There is no such route. GET ${OPENAPI_PATH} lists them.`);
  });

  app.onError((error, c) => {
    const failure = signal.aborted ? failed('cancelled', 'The server is stopping.') : toFailure(error);
    const status = statusOf(failure);
    if (status === 401) c.header('WWW-Authenticate', 'Bearer');
    if (status === 429) c.header('Retry-After', String(RETRY_SECONDS));
    return c.json(failure, status);
  });
  return app;
}
