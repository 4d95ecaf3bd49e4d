import { execFile } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { posix, relative } from 'node:path';
import * as z from 'zod';
import { HeddleError } from '../../../kernel/index.ts';
import { tryRead } from '../../../lib/file-system.ts';
import { isInside } from '../../../lib/paths.ts';
import type { Env } from '../environment.ts';

export interface Container {
  readonly client: string;
  /** The client's environment. */
  readonly env: Env;
  readonly id: string;
  readonly name: string;
  /** Where a folder of the host is in the container. */
  pathOf(folder: string): string;
}

const CLIENTS = ['docker', 'podman'];
const INSPECT_TIMEOUT_MS = 15_000;

const Details = z.object({
  Id: z.string(),
  State: z.object({ Running: z.boolean(), Paused: z.boolean().optional() }),
  Mounts: z.array(z.object({ Type: z.string(), Source: z.string().default(''), Destination: z.string() })).nullish(),
});
type Details = z.infer<typeof Details>;
type Answer = { readonly details?: Details; readonly errorText?: string };

export const unusable = (message: string) => new HeddleError('container_unusable', message);

/** The answer is empty if the client is not installed. */
function inspect(client: string, name: string, env: Env): Promise<Answer> {
  return new Promise((resolve) => {
    const options = { env, timeout: INSPECT_TIMEOUT_MS, killSignal: 'SIGKILL' } as const;
    execFile(client, ['container', 'inspect', '--', name], options, (error, stdout, stderr) => {
      if (error?.code === 'ENOENT') return resolve({});
      if (error?.killed) return resolve({ errorText: `no answer in ${INSPECT_TIMEOUT_MS / 1000} seconds` });
      if (error) return resolve({ errorText: stderr.trim() || error.message });
      const details = tryRead(() => Details.parse(JSON.parse(stdout)[0]));
      resolve(details ? { details } : { errorText: 'its answer to "container inspect" could not be read' });
    });
  });
}

const real = (path: string) => (existsSync(path) ? realpathSync.native(path) : path);

function mountedAt(details: Details, folder: string): string | undefined {
  const [nearest] = (details.Mounts ?? [])
    .filter((mount) => mount.Type === 'bind')
    // Docker Desktop reports a folder by its path in the virtual machine.
    .map((mount) => ({ from: real(mount.Source.replace(/^\/host_mnt(?=\/)/, '')), to: mount.Destination }))
    .filter(({ from }) => isInside(from, folder))
    .sort((a, b) => b.from.length - a.from.length);
  return nearest && posix.join(nearest.to, relative(nearest.from, folder));
}

/** Finds the running container of that name with the workspace in it, or throws the cause and the remedy. */
export async function findContainer(name: string, workspace: string, env: Env): Promise<Container> {
  const create = (client: string) =>
    `${client} run -d --init --name ${name} -v "${workspace}:${workspace}" IMAGE sleep infinity`;
  const errors = new Map<string, string>();
  let problem: string | undefined;

  for (const client of CLIENTS) {
    const { details, errorText } = await inspect(client, name, env);
    if (errorText) errors.set(client, errorText);
    if (!details) continue;
    if (details.State.Paused) {
      problem ??= `The container "${name}" is paused. Resume it with: ${client} unpause ${name}`;
    } else if (!details.State.Running) {
      problem ??= `The container "${name}" is not running. Start it with: ${client} start ${name}`;
    } else if (!mountedAt(details, real(workspace))) {
      problem ??= `The workspace ${workspace} is not mounted in the container "${name}". Create the container again with it: ${create(client)}`;
    } else {
      const pathOf = (folder: string) => {
        const path = mountedAt(details, real(folder));
        if (path) return path;
        throw unusable(`${folder} is not mounted in the container "${name}". Use a folder in the workspace.`);
      };
      return { client, env: { ...env, DOCKER_CLI_HINTS: 'false' }, id: details.Id, name, pathOf };
    }
  }

  if (problem) throw unusable(problem);
  const client = [...errors.keys()].at(-1);
  if (!client) {
    throw unusable(
      `Neither docker nor podman is on PATH, so the container "${name}" cannot be reached. Install one, or choose another --sandbox.`,
    );
  }
  const said = [...errors].map(([who, what]) => `${who}: ${what}`).join('; ');
  throw unusable(`No container named "${name}" was found (${said}). Start one with: ${create(client)}`);
}
