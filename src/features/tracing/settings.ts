import { defineSettings } from 'heddle/pack';
import * as z from 'zod';

const text = (description: string) => z.string().optional().describe(description);

export const tracingSettings = defineSettings({
  section: 'tracing',
  // Loosely typed, because these variables are often set for other programs, and must not stop a run.
  schema: z.strictObject({
    endpoint: text('An OTLP/HTTP collector; spans go to /v1/traces under it'),
    traces_endpoint: text('The full address for spans, in place of endpoint'),
    headers: text('Headers for the collector, as name=value,name=value'),
    protocol: z.string().default('http/protobuf').describe('http/protobuf or http/json'),
    exporter: z.string().default('otlp').describe('Anything but otlp turns tracing off'),
    disabled: z.boolean().or(z.string()).default(false).describe('Turns tracing off'),
    service_name: text('The name of the service; heddle by default'),
    resource_attributes: text('More attributes of the service, as name=value,name=value'),
    content: z.boolean().or(z.string()).default(false).describe('Export goals, replies, arguments and results too'),
  }),
  env: {
    OTEL_EXPORTER_OTLP_ENDPOINT: 'endpoint',
    OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: 'traces_endpoint',
    OTEL_EXPORTER_OTLP_TRACES_HEADERS: 'headers',
    OTEL_EXPORTER_OTLP_HEADERS: 'headers',
    OTEL_EXPORTER_OTLP_TRACES_PROTOCOL: 'protocol',
    OTEL_EXPORTER_OTLP_PROTOCOL: 'protocol',
    OTEL_TRACES_EXPORTER: 'exporter',
    OTEL_SDK_DISABLED: 'disabled',
    OTEL_SERVICE_NAME: 'service_name',
    OTEL_RESOURCE_ATTRIBUTES: 'resource_attributes',
    OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'content',
  },
  needsTrust: () => true,
  isSecret: (key) => key === 'headers',
});

export type TracingSettings = z.output<typeof tracingSettings.schema>;

export const isOn = (value: boolean | string): boolean => /^(true|1|span_only|span_and_event)$/i.test(String(value));

/** Where spans go, if tracing is on. */
export function tracesUrl({ endpoint, traces_endpoint, exporter, disabled }: TracingSettings): string | undefined {
  if (isOn(disabled) || !/\botlp\b/i.test(exporter)) return undefined;
  return traces_endpoint || (endpoint && `${endpoint.replace(/\/+$/, '')}/v1/traces`) || undefined;
}
