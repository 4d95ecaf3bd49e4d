import { notice, type Provider } from '../../contracts/index.ts';
import { type Context, HeddleError } from '../../kernel/index.ts';
import { type Source, sourceOf } from './cache.ts';
import { Engine } from './engine.ts';
import { obtain } from './obtain.ts';
import { AUTO, CONTEXT_TOKENS } from './ranking.ts';
import { findRuntime } from './runtime.ts';
import { localSettings } from './settings.ts';

const OTHER_MODELS = "set a provider's key, such as ANTHROPIC_API_KEY, or name a model in HEDDLE_MODEL";

async function inspect(name: string, ctx: Context): Promise<{ source: Source; present: boolean }> {
  const source = sourceOf(name, ctx);
  const present = source.kind !== 'hub' && (await findRuntime(ctx)) !== undefined;
  if (!present && (await ctx.settings(localSettings)).offline) {
    const missing = source.kind === 'hub' ? 'no local model' : 'the local runtime';
    const problem = `HEDDLE_OFFLINE is set, and ${missing} is ${source.kind === 'hub' ? '' : 'not '}downloaded yet`;
    throw new HeddleError('not_ready', `${problem}. Run once without it, or ${OTHER_MODELS}.`);
  }
  return { source, present };
}

export function createLocalProvider(): Provider & AsyncDisposable {
  const engines = new Map<string, Promise<Engine>>();

  async function engineFor(path: string, contextTokens: number, ctx: Context): Promise<Engine> {
    const { threads } = await ctx.settings(localSettings);
    const key = `${contextTokens} ${threads} ${path}`;
    const engine = engines.get(key) ?? Engine.load(ctx, path, { contextTokens, threads });
    engines.set(key, engine);
    engine.catch(() => engines.delete(key));
    return engine;
  }

  return {
    async defaultModel({ env }) {
      if (/^(0|false|)$/i.test(env.CI ?? '')) return AUTO;
      const problem = 'No model is configured, and with CI set Heddle does not fall back on a local one';
      throw new HeddleError('not_ready', `${problem}. To go on, ${OTHER_MODELS} (local/auto is the local one).`);
    },

    async check(name, ctx) {
      const { source, present } = await inspect(name, ctx);
      return present && source.kind !== 'hub' ? `from ${source.path}` : '(to be downloaded on first use)';
    },

    async open(name, ctx, { contextTokens = CONTEXT_TOKENS }) {
      const weights = await obtain(ctx, (await inspect(name, ctx)).source);
      const id = `local/${weights.name}`;
      if (name === AUTO) {
        ctx.emit(
          notice(
            `Using ${id}. A model this small is for trying Heddle out, and will make mistakes. For real work, ${OTHER_MODELS}.`,
          ),
        );
      }
      const engine = await engineFor(weights.path, contextTokens, ctx);
      return {
        id,
        contextTokens: engine.contextTokens,
        nativeTools: false,
        generate: (request) => engine.generate(request),
      };
    },

    async [Symbol.asyncDispose]() {
      for (const loaded of await Promise.allSettled(engines.values())) {
        if (loaded.status === 'fulfilled') await loaded.value[Symbol.asyncDispose]();
      }
    },
  };
}
