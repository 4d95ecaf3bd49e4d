import type { CallPart, TextPart, Usage } from './messages.ts';

export const ROLES = ['agent', 'plan', 'judge', 'fast', 'vision'] as const;
export type ChatRole = (typeof ROLES)[number];

/** How hard a model is asked to think. */
export const EFFORTS = ['low', 'medium', 'high', 'max'] as const;
export type Effort = (typeof EFFORTS)[number];

/** What a request is counted under. */
export type Role = ChatRole | 'embedder';

/** The cascade's tiers: a schema that is enforced; one in the prompt, parsed strictly; rescue from prose. */
export type Tier = 'enforced' | 'prompted' | 'rescued';

export interface Decision {
  /** They are stored, so a picture or a file in the reply is not among them. */
  readonly parts: readonly (TextPart | CallPart)[];
  readonly finish: 'stop' | 'length' | 'filtered';
  readonly model: string;
  readonly tier: Tier | 'native';
  /** Set, to the reason, when every tier of the cascade failed. Any text is then only a best attempt. */
  readonly unusable?: string;
  /** Set when the text is an attempt at a call that could not safely be taken as one. */
  readonly miswritten?: true;
}

/** The record of one request to a model: its role, time, tokens and cost. */
export interface ModelCall {
  readonly role: Role;
  readonly model: string;
  readonly ms: number;
  readonly usage?: Usage;
  /** Absent if the price is unknown. Without `usage`, it is an estimate from the length of the text. */
  readonly costUsd?: number;
  /** Dollars for a million fresh input tokens, from which the next request's cost is guessed. */
  readonly inputPrice?: number;
  /** Set if the request failed. */
  readonly error?: { readonly code: string; readonly message: string };
}

/** Drops the noise that adding floats leaves. */
export const roundCost = (dollars: number): number => Number(dollars.toPrecision(10));

/** The tokens and cost of some requests. The cost is null unless there was an answer, and each one was priced. */
export function totalOf(calls: readonly ModelCall[]) {
  const sum = (read: (call: ModelCall) => number | undefined) =>
    calls.reduce((total, call) => total + (read(call) ?? 0), 0);
  const answered = calls.filter(({ error }) => !error);
  const priced = answered.length > 0 && answered.every(({ usage, costUsd }) => usage && costUsd !== undefined);
  return {
    inputTokens: sum(({ usage }) => usage?.inputTokens),
    outputTokens: sum(({ usage }) => usage?.outputTokens),
    cacheReadTokens: sum(({ usage }) => usage?.cacheReadTokens),
    cacheWriteTokens: sum(({ usage }) => usage?.cacheWriteTokens),
    costUsd: priced ? roundCost(sum(({ costUsd }) => costUsd)) : null,
  };
}
