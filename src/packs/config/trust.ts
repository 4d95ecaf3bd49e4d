import { existsSync } from 'node:fs';
import * as z from 'zod';
import { defineCommand, leaves, nothing, produced } from '../../kernel/index.ts';
import { workspaceFile } from './files.ts';

export const trust = defineCommand({
  name: 'trust',
  description: "Let this workspace's heddle.toml, as it is now, set endpoints, keys and other guarded settings.",
  permissions: ['write'],
  input: z.strictObject({ revoke: z.boolean().default(false).describe('Take the trust back') }),
  async run({ revoke }, ctx) {
    const file = workspaceFile(ctx);
    if (!file || !existsSync(file)) return nothing('This workspace has no heddle.toml, so there is nothing to trust.');
    const store = await import('./trust-store.ts');
    if (revoke) {
      store.revokeTrust(ctx.home, file);
      return produced({ file, trusted: false, keys: [] as string[] });
    }
    const { text, values } = await (await import('./toml.ts')).readToml(file, 'heddle.toml');
    store.grantTrust(ctx.home, file, text);
    const guarded = leaves(values).filter(([[name, ...key], value]) =>
      ctx.sections().some((settings) => settings.section === name && settings.needsTrust?.(key.join('.'), value)),
    );
    return produced({ file, trusted: true, keys: guarded.map(([path]) => path.join('.')) });
  },
  render({ file, trusted, keys }) {
    if (!trusted) return `${file} is no longer trusted.`;
    return `${file} is trusted until it changes. Guarded keys in it: ${keys.join(', ') || 'none'}.`;
  },
});
