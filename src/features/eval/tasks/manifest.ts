import { parse, TomlError } from 'smol-toml';
import * as z from 'zod';
import { readBounded } from '../../../lib/bounded-file.ts';
import { decodeText } from '../../../lib/decode.ts';
import { suggest } from '../../../lib/suggest.ts';
import { LEVELS } from './options.ts';

const text = (most: number) => z.string().trim().min(1, 'it is empty').max(most);

const manifest = z.strictObject({
  instruction: text(100_000),
  level: z.enum(LEVELS),
  kind: z.string().regex(/^[\w-]{1,30}$/, 'expected one word, such as code, documents or data'),
  checks: z.array(text(10_000)).max(20).default([]),
  index: z.array(text(1000)).max(100).default([]),
  checker_seconds: z.number().positive().max(3600).default(60),
});

export type Manifest = z.output<typeof manifest>;

async function parseToml(path: string): Promise<Record<string, unknown>> {
  const source = await decodeText(readBounded(path, 1));
  if (source === undefined) throw new Error('task.toml is not text. Save it as UTF-8.');
  try {
    return parse(source);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    const [problem] = error.message.replace('Invalid TOML document: ', '').split('\n');
    throw new Error(`task.toml line ${error.line} is not valid TOML (${problem}).`);
  }
}

export async function readManifest(path: string): Promise<Manifest> {
  const values = await parseToml(path);
  const parsed = manifest.safeParse(values);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.flatMap((issue) => {
    if (issue.code === 'unrecognized_keys')
      return issue.keys.map((key) => `unknown key "${key}". ${suggest(key, Object.keys(manifest.shape))}`);
    const key = String(issue.path[0]);
    return key in values
      ? `bad value for "${key}": ${issue.message.replace(/^Invalid \w+: /, '')}.`
      : `"${key}" is required.`;
  });
  throw new Error(`in task.toml, ${problems.join(' Also, ')}`);
}
