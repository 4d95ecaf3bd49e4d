import { HeddleError } from '../../kernel/index.ts';
import { formatCount } from '../../lib/format.ts';
import { EFFORTS, type Effort } from '../../protocol/index.ts';
import type { Conversation } from './conversation.ts';
import type { Choice } from './view.ts';

export interface ListedModel {
  readonly id: string;
  readonly contextTokens: number | null;
  readonly prices: { input: number | null; output: number | null };
}

export interface Provider {
  readonly name: string;
  /** The variable or file in which its key was found. */
  readonly keyFrom: string | null;
  readonly needs: { key: string; address: string | null; defaultModel: string | null } | null;
}

/** What is used of the result of `models`. */
interface Models {
  readonly isSetUp: boolean;
  readonly roles: readonly { role: string; chain: readonly string[] }[];
  readonly providers: readonly Provider[];
  readonly models: readonly ListedModel[];
}

export const choiceFor = ({ id, contextTokens, prices: { input, output } }: ListedModel): Choice => ({
  value: id,
  label: id,
  hint: [contextTokens && `${formatCount(contextTokens)} tokens`, input !== null && `$${input} in, $${output} out`]
    .filter(Boolean)
    .join(' · '),
});

/** Also brings the status line's model up to date. */
export async function findModels(conversation: Conversation): Promise<Models> {
  const models = (await conversation.value<Models>('models')) as Models;
  conversation.model = (conversation.flags.model as string | undefined) ?? models.roles[0]?.chain[0];
  return models;
}

/** Changes the model of this conversation's next runs. */
export async function pickModel(named: string, conversation: Conversation): Promise<void> {
  const { view } = conversation;
  const { models } = await findModels(conversation);
  const choices = models.map(choiceFor);
  const model =
    named ||
    (await view.choose(
      {
        title: 'Which model? /model NAME takes any other, and /setup adds a provider.',
        choices,
        typing: 'filter',
        initial: conversation.model,
      },
      conversation.signal,
    ));
  if (!model) return;
  const values = { models: { default: model } };
  const route = await conversation.value<{ chain: { health: string; reason: string | null }[] }>(
    'route',
    {},
    { settings: [{ values, origin: () => '/model' }] },
  );
  if (route?.chain.every(({ health }) => health === 'not_ready'))
    return view.say(`${route.chain[0]?.reason} /setup can take a key.`, 'error');
  conversation.flags.model = model;
  conversation.model = model;
  view.say(`The next turns use ${model}.`, 'dim');
}

const EFFORT_HINTS: Readonly<Record<Effort | 'default', string>> = {
  default: 'As in your settings, or else as the provider chooses',
  low: 'Quickest and cheapest, for simple jobs',
  medium: 'For everyday work',
  high: 'For hard problems',
  max: 'All that the model can give. Slowest and dearest',
};

/** Changes how hard the model thinks in this conversation's next runs. */
export async function pickEffort(named: string, { view, flags, signal }: Conversation): Promise<void> {
  const choices = Object.entries(EFFORT_HINTS).map(([value, hint]) => ({ value, label: value, hint }));
  const title = 'How hard should the model think?';
  const chosen = named.toLowerCase() || (await view.choose({ title, choices, initial: String(flags.effort) }, signal));
  if (!chosen) return;
  if (!Object.hasOwn(EFFORT_HINTS, chosen))
    throw new HeddleError('invalid_input', `There is no effort "${named}". Choose ${EFFORTS.join(', ')} or default.`);
  flags.effort = chosen === 'default' ? undefined : chosen;
  view.say(`The next turns use ${chosen} effort.`, 'dim');
}
