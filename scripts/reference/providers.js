import { BUILT_IN_PROVIDERS } from '../../src/models/providers/built-in-providers.ts';
import { code, table } from './markdown.js';

const CLOUDS = '#bedrock-vertex-and-azure';

/** By protocol: the section that says more, and what does in place of a key. */
const NOTES = {
  bedrock: { link: CLOUDS, credentials: 'AWS credentials' },
  vertex: { link: CLOUDS, credentials: 'Google Cloud credentials' },
  azure: { link: CLOUDS },
  ollama: { link: '#ollama' },
};

function row([name, { protocol, baseUrl, urlVariable, keyVariables, tokenVariable, keyOptional, defaultModel }]) {
  const { link, credentials } = NOTES[protocol] ?? {};
  const isOwnServer = !credentials && !baseUrl?.startsWith('https:');
  const address = isOwnServer && urlVariable ? `, at ${code(urlVariable)}${baseUrl ? '' : ', which is required'}` : '';
  const keys = [
    keyVariables && code(keyVariables[0]),
    tokenVariable && `or ${code(tokenVariable)} for a bearer token`,
    credentials && `or ${credentials}`,
    keyOptional && 'optional',
  ];
  const shown = link ? `[${code(name)}](${link})` : code(name);
  return [shown + address, keys.filter(Boolean).join(', '), defaultModel ? code(defaultModel) : ''];
}

/** docs/models.md, with its table of providers made afresh. */
export function withProviders(page) {
  const rows = [...Object.entries(BUILT_IN_PROVIDERS).map(row), ['`local` (in process)', '', '`auto`']];
  return page.replace(/^\| Provider \|.*(\n\|.*)+/m, () => table(['Provider', 'Key', 'Default model'], rows));
}
