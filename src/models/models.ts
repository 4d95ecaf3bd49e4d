import * as z from 'zod';
import { type Context, defineContract } from '../kernel/index.ts';
import type { ChatRole, Decision, MessageInput, Picture, Tier, ToolSpec, Usage } from '../protocol/index.ts';
import type { ChatRequest, Conversation, Model } from './provider.ts';

/** The input behind every command's `--model`. */
export const modelFlag = z.string().trim().min(1).optional().meta({
  description: 'The model for every role',
  valueName: 'provider/name',
  forClients: "A model, as provider/name, in place of the server's usual one",
});

export interface DecisionRequest extends Omit<ChatRequest, 'schema' | 'signal' | 'effort'> {
  readonly tools: readonly ToolSpec[];
  /** Restated after each result for a model that decides in JSON. Such models are small, and lose sight of it. */
  readonly goal?: string;
  /** A model that decides in JSON is given no way to answer in words, in this decision or in any. */
  readonly mustCall?: 'now' | 'always';
}

/** A request as a caller may write it. */
export type Asked<Request> = Omit<Request, 'messages'> & { readonly messages: readonly MessageInput[] };

export interface PreparedModel extends Pick<Model, 'id' | 'contextTokens'> {
  /** It is `local/auto`. */
  readonly isFallback: boolean;
  /** Undefined if neither the catalogue nor the model has said. */
  readonly seesPictures?: boolean;
  /** The user has set the `vision` role to other models than this role's. */
  readonly hasVisionRole?: boolean;
}

/** Models by role. Whatever the role, each request is retried, failed over and metered here. */
export interface Models {
  /** The same models, with all that is known of them, whose requests go by the meter and the signal of a scope that `shares` this one. */
  in?(ctx: Context): Models;
  /** Checks a role's chain, with no request to any of it, and makes its first usable model ready. */
  prepare(role: ChatRole): Promise<PreparedModel>;
  /** The models of a role's chain whose prices are unknown. */
  unpriced(role: ChatRole): Promise<string[]>;
  /** Opens a connection for a role while a person types. A failure is only a warning. */
  warm(role: ChatRole): Promise<void>;
  /** Tool calls or an answer, from a model with or without native tool calling. Throws `pictures_unsupported` if the provider refuses a picture. */
  decide(role: ChatRole, request: Asked<DecisionRequest>): Promise<Decision>;
  /** What the `vision` role says of a picture. Throws `pictures_unsupported` if no model of its chain takes one. */
  look(request: { readonly system: string; readonly question: string; readonly picture: Picture }): Promise<string>;
  /** The first model that `look` would ask, if any may take pictures, and what a request of this size would cost. It opens none. */
  viewer?(usage: Usage): Promise<{ readonly id: string; readonly costUsd?: number } | undefined>;
  /** A typed value, through the cascade. Throws `no_decision` if all of its tiers fail. The schema is added to the prompt, unless that has `described` the form already. */
  structured<T>(
    role: ChatRole,
    request: Asked<Conversation> & { schema: z.ZodType<T>; described?: boolean },
  ): Promise<{ value: T; tier: Tier }>;
}

export const Models = defineContract<Models>('Models');
