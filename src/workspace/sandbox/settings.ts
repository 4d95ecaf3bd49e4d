import * as z from 'zod';
import { defineSettings } from '../../kernel/index.ts';
import { HOST_FORMS, isHostPattern } from '../../lib/network/host-patterns.ts';

const list = (description: string) => z.array(z.string().min(1)).default([]).describe(description);

export const sandboxSettings = defineSettings({
  section: 'sandbox',
  schema: z.strictObject({
    mode: z
      .string()
      .regex(/^(auto|none|container:\w[\w.-]*)$/, 'expected auto, none or container:NAME')
      .default('auto')
      .describe('Where commands run: auto (the sandbox), none (this machine) or container:NAME'),
    network: z.boolean().default(false).describe('Give every sandboxed command the network'),
    hosts: z
      .array(z.string().trim().toLowerCase().refine(isHostPattern, `expected ${HOST_FORMS}`))
      .default([])
      .describe('Hosts that sandboxed commands may reach with no asking, such as *.example.com, or "registries"'),
    read: list('More paths that the sandbox may read'),
    env: list('More variables that the sandbox gets'),
  }),
  env: { HEDDLE_SANDBOX: 'mode' },
  pinned: true,
  joined: ['hosts', 'read', 'env'],
  needsTrust: (_key, value) => value !== 'auto' && value !== false,
});

export type SandboxSettings = z.output<typeof sandboxSettings.schema>;
