import { defineCommand, produced } from 'heddle/pack';
import * as z from 'zod';
import { columns, indent } from '../../../lib/format.ts';
import { renderContents } from './contents.ts';
import type { PackStatus } from './status.ts';

export const PENDING =
  'It was not named in trusted settings when Heddle started. Start Heddle again, in this workspace.';
const NONE = 'No packs are added. "heddle packs add" adds one, and "heddle packs new" starts one.';

const lines = (...parts: (string | false | null)[]) => parts.filter(Boolean).join('\n');
const troubleOf = ({ status, problem }: PackStatus) => (status === 'pending' ? PENDING : problem);

export const packsAdd = defineCommand({
  name: 'packs add',
  description: 'Add a pack from npm, a tarball or a folder, or upgrade it. Its code runs with all your rights.',
  permissions: ['write'],
  async permissionsFor({ spec }, ctx) {
    const parsed = (await import('./sources.ts')).parseSpec(spec, ctx);
    const what = 'name' in parsed ? `the npm package ${parsed.name}@${parsed.range}` : Object.values(parsed)[0];
    return {
      permissions: 'folder' in parsed ? ['destroy'] : ['destroy', 'network'],
      ask: ['destroy'],
      why: `This runs the code of ${what} now, and whenever Heddle starts: outside the sandbox, with all your rights, files and keys.`,
    };
  },
  input: () =>
    z.strictObject({
      spec: z
        .string()
        .trim()
        .min(1)
        .max(4096)
        .describe('name, name@version, a .tgz file, or a folder such as ./my-pack'),
    }),
  run: async ({ spec }, ctx) => produced(await (await import('./add-remove.ts')).addPack(spec, ctx)),
  render: (added) =>
    lines(
      `Added ${[added.name, added.version].filter(Boolean).join(' ')}${added.replaced ? `, in place of ${added.replaced}` : ''}. It is named in ${added.file}, and loads from Heddle's next start.`,
      renderContents(added),
      ...added.warnings,
    ),
  cli: { positional: ['spec'] },
});

export const packsRemove = defineCommand({
  name: 'packs remove',
  description: 'Remove a pack. Its settings and files stay, for if you add it again.',
  permissions: ['write'],
  input: () => z.strictObject({ name: z.string().min(1).describe('Its name in "heddle packs list"') }),
  run: async ({ name }, ctx) => produced(await (await import('./add-remove.ts')).removePack(name, ctx)),
  render: ({ removed, file, folder }) =>
    `Removed ${removed} from ${file}. Its settings stay${folder ? `, and so does ${folder}` : ''}.`,
  cli: { positional: ['name'] },
});

export const packsList = defineCommand({
  name: 'packs list',
  description: 'List the added packs, and what each offers.',
  permissions: ['read'],
  input: () => z.strictObject({}),
  run: async (_input, ctx) => produced({ packs: await (await import('./status.ts')).listPacks(ctx) }),
  render: ({ packs }) =>
    packs
      .map((pack) =>
        lines(`${pack.name}  ${pack.source}  ${pack.status}`, indent(troubleOf(pack) ?? ''), renderContents(pack)),
      )
      .join('\n\n') || NONE,
});

export const packsDoctor = defineCommand({
  name: 'packs doctor',
  description: 'Check that each added pack loads, takes its settings, and will keep loading.',
  permissions: ['read'],
  input: () => z.strictObject({}),
  async run(_input, ctx) {
    const packs = await (await import('./status.ts')).checkPacks(ctx);
    return produced({ ok: packs.every(({ status }) => status !== 'broken'), packs });
  },
  render: ({ packs }) =>
    columns(
      packs.map((pack) => [
        pack.status === 'broken' ? 'PROBLEM' : pack.status === 'pending' || pack.warnings.length > 0 ? 'warning' : 'ok',
        pack.name,
        troubleOf(pack) ?? (pack.warnings.join(' ') || pack.source),
      ]),
    ) || NONE,
  cli: { exitCode: ({ ok }) => (ok ? 0 : 1) },
});

export const packsNew = defineCommand({
  name: 'packs new',
  description: 'Start a pack in a new folder, with a command and a test.',
  permissions: ['write'],
  input: () =>
    z.strictObject({
      name: z.string().min(1).max(4096).describe("The new folder. Its last part is the pack's name"),
    }),
  run: async ({ name }, ctx) => produced((await import('./scaffold.ts')).scaffold(name, ctx)),
  render: ({ folder, steps }) => `Wrote ${folder}. Next:\n\n${indent(steps.join('\n'))}`,
  cli: { positional: ['name'] },
});

export const packsLink = defineCommand({
  name: 'packs link',
  description: "Link this Heddle into a pack's node_modules, for its tests and your editor.",
  permissions: ['write'],
  input: () =>
    z.strictObject({ folder: z.string().min(1).default('.').describe("The pack's folder; by default this one") }),
  run: async ({ folder }, ctx) => produced((await import('./scaffold.ts')).relink(folder, ctx)),
  render: ({ folder, linked }) => `Linked ${linked.join(', ') || 'nothing new'} in ${folder}.`,
  cli: { positional: ['folder'] },
});
