import { toFailure } from '../../kernel/index.ts';
import { choiceFor, findModels, type ListedModel, type Provider } from './choose-model.ts';
import type { Conversation } from './conversation.ts';

// The guided set-up: a provider, what it needs, one of its models, a check, and only then the settings.

interface Endpoint {
  base_url?: string;
  api_key?: string;
}

const LOCAL = 'local/auto';
const NO_KEY = 'none';
/** No model's id is without a slash. */
const ANOTHER = 'another';
/** These are on the first screen, after the providers whose keys were found. */
const FIRST = ['anthropic', 'openai', 'google', 'openrouter', 'ollama', 'lmstudio', 'compatible', 'local'];

const rankOf = ({ name, keyFrom }: Provider) =>
  keyFrom ? -1 : FIRST.includes(name) ? FIRST.indexOf(name) : FIRST.length;

function hintFor({ name, needs, keyFrom }: Provider): string {
  if (!needs) return 'no key: a small model for trying Heddle out (a 3 GB download)';
  if (keyFrom) return `found a key in ${keyFrom}`;
  if (name === 'azure') return "with a resource's address and key";
  if (needs.address === null) {
    if (!needs.defaultModel) return 'from your settings';
    return `with ${needs.key === 'none' ? 'your own credentials' : 'a key'}: ${needs.defaultModel}`;
  }
  return name === 'compatible' ? 'any chat-completions server' : 'your own server';
}

/** Undefined if the person goes back. */
async function askEndpoint(
  { name, needs, keyFrom }: Provider,
  { view, signal }: Conversation,
): Promise<Endpoint | undefined> {
  const { key = 'none', address = null } = needs ?? {};
  const endpoint: Endpoint = {};
  if (address !== null) {
    const example = name === 'azure' ? 'https://NAME.openai.azure.com' : 'http://localhost:8080/v1';
    endpoint.base_url = await view.enter(
      { title: `The server's address, such as ${example}`, initial: address },
      signal,
    );
    if (!endpoint.base_url) return undefined;
  }
  if (key === 'none') return endpoint;
  // The key of an earlier server must not go to this one.
  const mayKeep = keyFrom !== null && (address === null || endpoint.base_url === address);
  const usual = key === 'required' ? `Your ${name} key` : 'Its key, or nothing if it needs none';
  const title = mayKeep ? `Press Enter to use the key in ${keyFrom}, or give another` : usual;
  const given = await view.enter({ title, masked: true }, signal);
  if (given === undefined || (!given && key === 'required' && !mayKeep)) return undefined;
  return { ...endpoint, api_key: given || (keyFrom && !mayKeep ? NO_KEY : undefined) };
}

/** What was entered, as settings that a command sees before they are saved. */
const trying = ({ name, needs }: Provider, endpoint: Endpoint) => ({
  settings: [{ values: needs ? { providers: { [name]: endpoint } } : {}, origin: () => 'What you entered' }],
});

/** Undefined if the person goes back. */
async function askModel(
  provider: Provider,
  endpoint: Endpoint,
  conversation: Conversation,
): Promise<string | undefined> {
  const { view, signal } = conversation;
  const { name, needs } = provider;
  if (!needs) return LOCAL;
  const { source, models = [] } =
    (await conversation.value<{ source: string; models: ListedModel[] }>(
      'models discover',
      { provider: name },
      trying(provider, endpoint),
    )) ?? {};
  if (models.length > 0) {
    const note = source === 'server' ? '' : ' Its server gave no list, so these are from the catalogue.';
    const choices = [
      ...models.map((model) => ({ ...choiceFor(model), label: model.id.slice(name.length + 1) })),
      { value: ANOTHER, label: 'Another', hint: 'type its name' },
    ];
    const title = `Which of ${name}'s models?${note}`;
    const chosen = await view.choose(
      { title, choices, typing: 'filter', initial: conversation.model, escape: 'go back' },
      signal,
    );
    if (chosen !== ANOTHER) return chosen;
  } else if (source === 'server') {
    view.say(`The server lists no model.${name === 'ollama' ? ' "ollama pull NAME" downloads one.' : ''}`, 'warning');
  }
  const typed = await view.enter({ title: "The model's name" }, signal);
  if (!typed) return undefined;
  return typed.startsWith(`${name}/`) && name !== 'openrouter' ? typed : `${name}/${typed}`;
}

async function save({ name }: Provider, endpoint: Endpoint, model: string, conversation: Conversation): Promise<void> {
  const { view } = conversation;
  const settings = Object.entries(endpoint).map(([key, value]) => [`providers.${name}.${key}`, value]);
  let file = '';
  let isOverridden = false;
  for (const [key, value] of [...settings, ['models.default', model]].filter(([, value]) => value)) {
    const saved = await conversation.value<{ file: string; overriddenBy: string | null }>('config set', { key, value });
    if (saved?.overriddenBy) view.say(`${saved.overriddenBy} wins over the ${key} that was saved.`, 'warning');
    isOverridden = Boolean(saved?.overriddenBy);
    file = saved?.file ?? file;
  }
  view.say(`Saved in ${file}, which only you can read.`, 'dim');
  conversation.flags.model = undefined;
  await findModels(conversation);
  if (!isOverridden && conversation.model !== model)
    view.say(`The agent still uses ${conversation.model}, because models.agent is set.`, 'warning');
}

/** Has a person pick a model, and saves nothing until it has answered. False if they leave without one. */
export async function setUp(conversation: Conversation): Promise<boolean> {
  const { view, signal } = conversation;
  const providers = (await findModels(conversation)).providers
    .filter(({ name, needs }) => needs || name === 'local')
    .sort((a, b) => rankOf(a) - rankOf(b));
  const choices = providers.map((provider) => ({
    value: provider.name,
    label: provider.name,
    hint: hintFor(provider),
  }));
  for (let name: string | undefined; ; ) {
    const title = 'Which model should Heddle use?';
    // It takes no typing, so a key that is pasted too early is not shown.
    name = await view.choose({ title, choices, initial: name, escape: 'skip' }, signal);
    const provider = providers.find((some) => some.name === name);
    if (!provider) return false;
    const endpoint = await askEndpoint(provider, conversation);
    if (!endpoint) continue;
    let model: string | undefined;
    try {
      model = await askModel(provider, endpoint, conversation);
      if (!model) continue;
      view.say(`Checking ${model}…`, 'dim');
      const checked = await conversation.value<{ ms: number }>('models check', { model }, trying(provider, endpoint));
      view.say(`${model} answered in ${((checked?.ms ?? 0) / 1000).toFixed(1)} s.`, 'good');
    } catch (error) {
      signal.throwIfAborted();
      // The usual advice names a variable, and here the person has just typed the value.
      const reason = toFailure(error)
        .reason.replace(/ Check [A-Z_]+\.$/, ' Check the key.')
        .replace(/(the address) in \S+\.$/, '$1.');
      view.say(`Nothing was saved. ${reason}`, 'error');
      continue;
    }
    await save(provider, endpoint, model, conversation);
    return true;
  }
}

/** Set-up inside a conversation, which goes on whatever comes of it. */
export async function offerSetUp(conversation: Conversation): Promise<void> {
  if (!(await setUp(conversation))) conversation.view.say('Nothing was changed. /setup opens this again.', 'dim');
}

/** Set-up as a conversation's only work. */
export async function setUpAndLeave(conversation: Conversation): Promise<void> {
  try {
    if (!(await setUp(conversation)))
      conversation.view.say('Nothing was changed. "heddle setup" opens this again.', 'dim');
  } finally {
    conversation.hasLeft = true;
  }
}
