import { unescape as decodePercent } from 'node:querystring';
import { JsonTraceSerializer, ProtobufTraceSerializer } from '@opentelemetry/otlp-transformer';
import { resourceFromAttributes } from '@opentelemetry/resources';
import { BatchSpanProcessor, type ReadableSpan, type SpanExporter, TracerProvider } from '@opentelemetry/sdk-trace';
import { type Context, Http, warning } from 'heddle/pack';
import { messageOf, systemCode } from '../../lib/errors.ts';
import type { TracingSettings } from './settings.ts';

/** The longest that a collector can hold up the end of a run, and how long after an interrupt it still can. */
const EXPORT_MS = 3000;
const HURRIED_MS = 600;

const SUCCESS = 0;

function parsePairs(text = ''): Record<string, string> {
  const pairs = text.split(',').flatMap((pair) => {
    const [, name, value = ''] = /^([^=]+)=(.*)$/.exec(pair) ?? [];
    return name ? [[name.trim(), decodePercent(value.trim())]] : [];
  });
  return Object.fromEntries(pairs);
}

/**
 * OpenTelemetry's SDK and OTLP serializers, sending through Heddle's own HTTP client. Nothing is registered globally.
 * The official `OTLPTraceExporter` will not do: it always adds the headers in `process.env`, which in an embedding program
 * are another collector's keys, it cannot be cancelled, and its timeout never ends a reply that trickles.
 */
export async function openProvider(url: string, settings: TracingSettings, ctx: Context): Promise<TracerProvider> {
  const http = await ctx.require(Http);
  const json = settings.protocol === 'http/json';
  const headers = {
    ...parsePairs(settings.headers),
    'content-type': json ? 'application/json' : 'application/x-protobuf',
  };
  let warned = false;
  const hurried = new AbortController();
  ctx.signal.addEventListener('abort', () => setTimeout(() => hurried.abort(), HURRIED_MS).unref(), { once: true });

  async function send(spans: ReadableSpan[]): Promise<void> {
    const signal = AbortSignal.any([AbortSignal.timeout(EXPORT_MS), hurried.signal]);
    try {
      const body = (json ? JsonTraceSerializer : ProtobufTraceSerializer).serializeRequest(spans);
      const response = await http.fetch(url, { method: 'POST', headers, body, signal });
      await response.text();
      if (!response.ok) throw new Error(`HTTP ${response.status}`);
    } catch (error) {
      const cause = signal.aborted ? 'no answer' : (systemCode(error) ?? messageOf(error));
      const to = URL.parse(url)?.host || 'the collector';
      if (!warned)
        ctx.emit(
          warning(
            `Could not send spans to ${to} (${cause}). Check OTEL_EXPORTER_OTLP_ENDPOINT, which must take OTLP over HTTP.`,
          ),
        );
      warned = true;
    }
  }

  const exporter: SpanExporter = {
    export: (spans, done) => void send(spans).then(() => done({ code: SUCCESS })),
    shutdown: async () => {},
  };
  const attributes = { 'service.name': 'heddle', ...parsePairs(settings.resource_attributes) };
  const resource = resourceFromAttributes({
    ...attributes,
    'service.name': settings.service_name ?? attributes['service.name'],
  });
  return new TracerProvider({ resource, spanProcessors: [new BatchSpanProcessor({ exporter })] });
}
