import {
  type Attributes,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  TraceFlags,
  type Tracer,
  trace,
} from '@opentelemetry/api';
import {
  type CallPart,
  callsOf,
  type Decision,
  type JournalEntry,
  type ModelCall,
  type RunResult,
  type SpanIds,
  type Trace,
} from 'heddle/pack';
import { parseJson } from '../../lib/json.ts';

// Names follow OpenTelemetry's conventions for generative AI. Heddle's own attributes start with "heddle.".

const PROVIDER_NAMES: Readonly<Record<string, string>> = { google: 'gcp.gemini' };

const textPart = (content: string) => ({ type: 'text', content });

function toPart(part: Decision['parts'][number]): object {
  if (part.type !== 'call') return { type: part.type, content: part.text };
  return { type: 'tool_call', id: part.id, name: part.name, arguments: parseJson(part.args) ?? part.args };
}

function modelAttributes(id: string): Attributes {
  const [provider = '', ...name] = id.split('/');
  return { 'gen_ai.provider.name': PROVIDER_NAMES[provider] ?? provider, 'gen_ai.request.model': name.join('/') };
}

function markFailed(span: Span, code: string): void {
  // The message stays out: a provider's error can quote the conversation.
  span.setAttribute('error.type', code).setStatus({ code: SpanStatusCode.ERROR });
}

/** Turns a run's journal, from one start or resume, into spans: a root, with its model calls and tools under it. */
export class RunTrace implements Trace {
  readonly ids: SpanIds;
  readonly #tracer: Tracer;
  readonly #root: Span;
  readonly #shared: Attributes;
  readonly #withContent: boolean;
  readonly #tools = new Map<number, Span>();
  #calls: readonly CallPart[];
  /** What the next model call is told that the one before was not. */
  #newMessages: object[] = [];
  #modeSwitches = 0;
  /** A model call's span stays open for one more event, which may be the decision that it led to. */
  #chat: { span: Span; at: number } | undefined;
  #spent = { calls: 0, input: 0, output: 0 };

  constructor(
    tracer: Tracer,
    run: { runId: string; sessionId: string; earlier: readonly JournalEntry[] },
    withContent: boolean,
  ) {
    const events = run.earlier.map(({ event }) => event);
    const before = events.flatMap((event) => ('span' in event && event.span ? [event.span] : [])).at(-1);
    this.#tracer = tracer;
    this.#withContent = withContent;
    this.#calls = callsOf(events.findLast((event) => event.type === 'decided')?.parts ?? []);
    this.#shared = { 'gen_ai.conversation.id': run.sessionId, 'session.id': run.sessionId, 'heddle.run.id': run.runId };
    const attributes = { ...this.#shared, 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': 'heddle' };
    const links = before ? [{ context: { ...before, traceFlags: TraceFlags.SAMPLED } }] : [];
    this.#root = tracer.startSpan('invoke_agent heddle', { attributes, links }, ROOT_CONTEXT);
    const { traceId, spanId } = this.#root.spanContext();
    this.ids = { traceId, spanId };
  }

  observe({ event, at }: JournalEntry): void {
    if (event.type === 'decided') {
      this.#calls = callsOf(event.parts);
      const finish_reason = this.#calls.length > 0 ? 'tool_call' : event.finish;
      this.#chat?.span.setAttributes({ 'gen_ai.response.finish_reasons': [finish_reason], 'heddle.tier': event.tier });
      this.#content(this.#chat?.span, 'gen_ai.output.messages', [
        { role: 'assistant', parts: event.parts.map(toPart), finish_reason },
      ]);
      this.#newMessages = [];
    }
    this.#endChat();

    if (event.type === 'run.started' || event.type === 'run.resumed')
      this.#root.setAttributes(modelAttributes(event.model));
    if (event.type === 'run.started') {
      this.#newMessages.push({ role: 'user', parts: [textPart(event.goal)] });
      this.#content(this.#root, 'gen_ai.system_instructions', [textPart(event.system)]);
      this.#content(this.#root, 'gen_ai.input.messages', this.#newMessages);
    } else if (event.type === 'noted') {
      this.#newMessages.push({ role: 'user', parts: [textPart(event.text)] });
    } else if (event.type === 'model.finished') {
      this.#modelCall(event, at);
    } else if (event.type === 'tool.started') {
      this.#tools.set(event.index, this.#startTool(event.index, at));
    } else if (event.type === 'tool.finished') {
      // A call that began before a resume has no span in this trace yet.
      const span = this.#tools.get(event.index) ?? this.#startTool(event.index, at);
      this.#tools.delete(event.index);
      this.#content(span, 'gen_ai.tool.call.result', event.observation);
      this.#newMessages.push({
        role: 'tool',
        parts: [{ type: 'tool_call_response', id: this.#calls[event.index]?.id, response: event.observation }],
      });
      if (event.memory?.mode) this.#modeSwitches++;
      if (event.code) markFailed(span, event.code);
      span.end(new Date(at));
    }
  }

  end({ stop, verdict, cause, answer }: RunResult): void {
    this.#endChat();
    for (const span of this.#tools.values()) span.setAttribute('heddle.unfinished', true).end();
    this.#root.setAttributes({
      'heddle.stop': stop,
      'heddle.verdict': verdict,
      'heddle.model_calls': this.#spent.calls,
      'heddle.mode_switches': this.#modeSwitches,
      'gen_ai.usage.input_tokens': this.#spent.input,
      'gen_ai.usage.output_tokens': this.#spent.output,
    });
    this.#content(this.#root, 'gen_ai.output.messages', [
      { role: 'assistant', parts: [textPart(answer)], finish_reason: stop },
    ]);
    if (cause && stop !== 'cancelled') markFailed(this.#root, cause.code);
    this.#root.end();
  }

  #modelCall({ model, role, ms, usage, costUsd, error }: ModelCall, at: number): void {
    const attributes = modelAttributes(model);
    const span = this.#child(
      role === 'embedder' ? 'embeddings' : 'chat',
      String(attributes['gen_ai.request.model']),
      at - ms,
      SpanKind.CLIENT,
    ).setAttributes({
      ...attributes,
      'gen_ai.usage.input_tokens': usage?.inputTokens,
      'gen_ai.usage.output_tokens': usage?.outputTokens,
      'gen_ai.usage.cache_read.input_tokens': usage?.cacheReadTokens,
      'gen_ai.usage.cache_creation.input_tokens': usage?.cacheWriteTokens,
      'heddle.role': role,
      'heddle.cost_usd': usage && costUsd,
    });
    if (role === 'agent') this.#content(span, 'gen_ai.input.messages', this.#newMessages);
    if (error) markFailed(span, error.code);
    this.#spent.calls++;
    this.#spent.input += usage?.inputTokens ?? 0;
    this.#spent.output += usage?.outputTokens ?? 0;
    this.#chat = { span, at };
  }

  #endChat(): void {
    this.#chat?.span.end(new Date(this.#chat.at));
    this.#chat = undefined;
  }

  #startTool(index: number, at: number): Span {
    const { name = 'unknown', id, args } = this.#calls[index] ?? {};
    const span = this.#child('execute_tool', name, at, SpanKind.INTERNAL);
    this.#content(span, 'gen_ai.tool.call.arguments', args);
    return span.setAttributes({ 'gen_ai.tool.name': name, 'gen_ai.tool.call.id': id, 'gen_ai.tool.type': 'function' });
  }

  #child(operation: string, subject: string, start: number, kind: SpanKind): Span {
    const options = {
      kind,
      startTime: new Date(start),
      attributes: { ...this.#shared, 'gen_ai.operation.name': operation },
    };
    return this.#tracer.startSpan(`${operation} ${subject}`, options, trace.setSpan(ROOT_CONTEXT, this.#root));
  }

  #content(span: Span | undefined, name: string, value: unknown): void {
    if (this.#withContent) span?.setAttribute(name, typeof value === 'string' ? value : JSON.stringify(value));
  }
}
