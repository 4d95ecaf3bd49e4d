import { definePack, HealthCheck, provide, RunHooks, runSecrets } from 'heddle/pack';
import { isOn, tracesUrl, tracingSettings } from './settings.ts';

/** OpenTelemetry is loaded only if there is somewhere to send spans. They are flushed when the run's scope ends. */
function createTracer(): RunHooks & AsyncDisposable {
  const providers: { shutdown(): Promise<void> }[] = [];
  const trace: RunHooks['trace'] = async (run, ctx) => {
    const settings = await ctx.settings(tracingSettings);
    const url = tracesUrl(settings);
    // A child's requests are spans of its parent.
    if (!url || run.parentId) return undefined;
    const [{ openProvider }, { RunTrace }] = await Promise.all([import('./exporter.ts'), import('./spans.ts')]);
    const provider = await openProvider(url, settings, ctx);
    providers.push(provider);
    // A journal keeps the model's own words and the user's checks exact, and a trace need not.
    const secrets = await ctx.require(runSecrets);
    const spans = new RunTrace(provider.getTracer('heddle'), secrets.hideAll(run), isOn(settings.content));
    return {
      ids: spans.ids,
      observe: (entry) => spans.observe(secrets.hideAll(entry)),
      end: (result) => spans.end(secrets.hideAll(result)),
    };
  };
  return {
    trace,
    [Symbol.asyncDispose]: async () =>
      void (await Promise.allSettled(providers.map((provider) => provider.shutdown()))),
  };
}

const checkTracing: HealthCheck = async (ctx) => {
  const settings = await ctx.settings(tracingSettings);
  const url = tracesUrl(settings);
  if (!url) return 'Off.';
  const host = URL.parse(url)?.host;
  if (!host || !settings.protocol.startsWith('http/')) {
    throw new Error(
      'Spans go by OTLP over HTTP. Set OTEL_EXPORTER_OTLP_ENDPOINT to an address such as http://localhost:4318.',
    );
  }
  return `Spans go to ${host}, ${isOn(settings.content) ? 'with' : 'without'} message content.`;
};

export const tracingPack = definePack({
  name: 'tracing',
  settings: [tracingSettings],
  provides: [
    provide(RunHooks, createTracer, { name: 'tracing', lifetime: 'run' }),
    provide(HealthCheck, () => checkTracing, { name: 'tracing' }),
  ],
});
