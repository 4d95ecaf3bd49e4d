import { mkdir } from 'node:fs/promises';
import * as z from 'zod';
import { type Context, defineCommand, HeddleError, Http, messageOf } from '../../kernel/index.ts';
import { formatCount } from '../../lib/format.ts';
import { writeAtomically } from '../../lib/write-file.ts';
import { produced } from '../../protocol/index.ts';
import { refreshedCatalog } from '../catalog/catalog.ts';
import { modelSettings } from '../settings.ts';

const MAX_BYTES = 50 * 2 ** 20;
const MAX_SECONDS = 120;

async function download(url: string, ctx: Context): Promise<unknown> {
  const signal = AbortSignal.any([ctx.signal, AbortSignal.timeout(MAX_SECONDS * 1000)]);
  const response = await (await ctx.require(Http)).fetch(url, { signal, maxBytes: MAX_BYTES });
  const text = await response.text();
  if (!response.ok) throw new Error(`It answered with HTTP ${response.status}.`);
  try {
    return JSON.parse(text);
  } catch {
    throw new Error('Its reply is not JSON.');
  }
}

export const refreshCatalog = defineCommand({
  name: 'models refresh',
  description: "Download today's prices, context windows and abilities of models, from models.dev.",
  permissions: ['network'],
  input: () => z.strictObject({}),
  async run(_input, ctx) {
    const { catalog_url: url } = await ctx.settings(modelSettings);
    const failed = (cause: string) =>
      new HeddleError(
        'refresh_failed',
        `Could not refresh the catalogue from ${url}. ${cause.replace(/\.?$/, '.')} The known prices stay. Try again, or set models.catalog_url to a mirror.`,
      );
    const source = await download(url, ctx).catch((error) => {
      ctx.signal.throwIfAborted();
      throw failed(messageOf(error));
    });
    const { text, models } = (await import('../catalog/compile.ts')).compileCatalog(source, new Date());
    if (models === 0) throw failed("Its reply lists no models in the form of models.dev's api.json.");
    const file = refreshedCatalog(ctx);
    await mkdir(ctx.home, { recursive: true, mode: 0o700 });
    await writeAtomically(file, file, Buffer.from(text));
    return produced({ models, file });
  },
  render: ({ models, file }) => `Saved the prices and limits of ${formatCount(models)} models in ${file}.`,
});
