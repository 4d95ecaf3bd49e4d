import { runInput } from 'heddle/pack';
import * as z from 'zod';

const { model, sandbox, sandboxNetwork, allow, readOnly, network, trust } = runInput.shape;

export const workerInput = () =>
  z.strictObject({
    concurrency: z.int().min(1).max(256).default(4).describe('The most runs to drive at once'),
    model: model.meta({ ...model.meta(), description: 'The model for runs that name none' }),
    sandbox: sandbox.meta({ ...sandbox.meta(), description: 'Where commands may run, if a run asks for the same' }),
    sandboxNetwork: sandboxNetwork.describe('Let sandboxed commands have the network, if a run asks for it'),
    allow: allow.meta({ ...allow.meta(), description: 'Consent to a rule, for the runs that have it too' }),
    readOnly,
    network,
    trust: trust.describe("Apply the guarded keys in a repository's heddle.toml, if its run was queued with trust"),
  });

export type WorkerInput = z.output<ReturnType<typeof workerInput>>;
