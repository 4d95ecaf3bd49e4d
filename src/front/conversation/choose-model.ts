import { toFailure } from '../../kernel/index.ts';
import { formatCount } from '../../lib/format.ts';
import type { Conversation } from './conversation.ts';

interface Provider {
  readonly name: string;
  readonly needs: { key: string; address: string | null; defaultModel: string | null } | null;
}

/** What is used of the result of `models`. */
interface Models {
  readonly isSetUp: boolean;
  readonly roles: readonly { role: string; chain: readonly string[] }[];
  readonly providers: readonly Provider[];
  readonly models: readonly {
    id: string;
    contextTokens: number | null;
    prices: { input: number | null; output: number | null };
  }[];
}

const LOCAL = 'local/auto';
const NO_KEY = 'none';

/** Also brings the status line's model up to date. */
export async function findModels(conversation: Conversation): Promise<Models> {
  const models = (await conversation.value<Models>('models')) as Models;
  conversation.model = (conversation.flags.model as string | undefined) ?? models.roles[0]?.chain[0];
  return models;
}

/** Undefined if the person goes back. */
async function askFor({ name, needs }: Provider, conversation: Conversation) {
  const { view, signal } = conversation;
  if (!needs) return { model: LOCAL, endpoint: {} };
  const { key, address, defaultModel } = needs;
  const endpoint: { base_url?: string; api_key?: string } = {};
  if (address !== null) {
    const example = name === 'azure' ? 'https://NAME.openai.azure.com' : 'http://localhost:8080/v1';
    endpoint.base_url = await view.enter(
      { title: `The server's address, such as ${example}`, initial: address },
      signal,
    );
    if (!endpoint.base_url) return undefined;
  }
  if (key !== 'none') {
    const title = key === 'required' ? `Your ${name} key` : 'Its key, or nothing if it needs none';
    const given = await view.enter({ title, masked: true }, signal);
    if (given === undefined || (key === 'required' && !given)) return undefined;
    endpoint.api_key = given || undefined;
  }
  // The key of an earlier server must not go to this one.
  if (key === 'optional' && !endpoint.api_key) {
    const set = await conversation.value<{ settings: { value: unknown }[] }>('config', {
      key: `providers.${name}.api_key`,
    });
    if (set?.settings[0]?.value) endpoint.api_key = NO_KEY;
  }
  const model = await view.enter({ title: "The model's name", initial: defaultModel ?? '' }, signal);
  return model
    ? { model: model.startsWith(`${name}/`) && name !== 'openrouter' ? model : `${name}/${model}`, endpoint }
    : undefined;
}

function hintFor({ name, needs }: Provider): string {
  if (!needs) return 'no key: a small model for trying Heddle out (a 3 GB download)';
  if (name === 'azure') return "with a resource's address and key";
  if (needs.address === null) {
    if (!needs.defaultModel) return 'from your settings';
    return `with ${needs.key === 'none' ? 'your own credentials' : 'a key'}: ${needs.defaultModel}`;
  }
  return needs.address ? 'your own server' : 'any chat-completions server';
}

/** Has a person pick a provider, and saves nothing until it has answered. */
export async function setUp(conversation: Conversation): Promise<void> {
  const { view, signal } = conversation;
  const providers = (await findModels(conversation)).providers.filter(({ name, needs }) => needs || name === 'local');
  const choices = providers.map((provider) => ({
    value: provider.name,
    label: provider.name,
    hint: hintFor(provider),
  }));
  for (let name: string | undefined; ; ) {
    name = await view.choose(
      { title: 'Which model should Heddle use?', choices, initial: name, escape: 'skip' },
      signal,
    );
    const provider = providers.find((some) => some.name === name);
    if (!provider) return view.say('Nothing was changed. /setup opens this again.', 'dim');
    const given = await askFor(provider, conversation);
    if (!given) continue;

    const { model, endpoint } = given;
    view.say(`Checking ${model}…`, 'dim');
    try {
      const values = provider.needs ? { providers: { [provider.name]: endpoint } } : {};
      const checked = await conversation.value<{ model: string; ms: number }>(
        'models check',
        { model },
        { settings: [{ values, origin: () => 'What you entered' }] },
      );
      view.say(`${checked?.model} answered in ${((checked?.ms ?? 0) / 1000).toFixed(1)} s.`, 'good');
    } catch (error) {
      signal.throwIfAborted();
      view.say(`Nothing was saved. ${toFailure(error).reason}`, 'error');
      continue;
    }

    const settings = Object.entries(endpoint).map(([key, value]) => [`providers.${name}.${key}`, value]);
    let file = '';
    for (const [key, value] of [...settings, ['models.default', model]].filter(([, value]) => value)) {
      const saved = await conversation.value<{ file: string; overriddenBy: string | null }>('config set', {
        key,
        value,
      });
      if (saved?.overriddenBy) view.say(`${saved.overriddenBy} wins over the ${key} that was saved.`, 'warning');
      file = saved?.file ?? file;
    }
    view.say(`Saved in ${file}, which only you can read.`, 'dim');
    conversation.flags.model = undefined;
    return void (await findModels(conversation));
  }
}

/** Changes the model of this conversation's next runs. */
export async function pickModel(named: string, conversation: Conversation): Promise<void> {
  const { view } = conversation;
  const { models } = await findModels(conversation);
  const choices = models.map(({ id, contextTokens, prices: { input, output } }) => ({
    value: id,
    label: id,
    hint: [contextTokens && `${formatCount(contextTokens)} tokens`, input !== null && `$${input} in, $${output} out`]
      .filter(Boolean)
      .join(' · '),
  }));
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
