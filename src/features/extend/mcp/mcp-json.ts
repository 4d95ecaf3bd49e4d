import { isTable, type Table } from 'heddle/pack';
import { messageOf } from '../../../lib/errors.ts';
import { variablesIn, withoutNulls } from './definition.ts';

function readJson(text: string): unknown {
  try {
    return JSON.parse(text.trim() ? text : '{}');
  } catch (error) {
    // The parser's message may quote the file, which may hold a key.
    const line = /\(line (\d+) column \d+\)$/.exec(messageOf(error))?.[1];
    throw new Error(
      `it is not valid JSON${line ? ` at line ${line}` : ''}. JSON has no comments, and no comma before a closing bracket`,
    );
  }
}

/** Only what says how to reach the server. Other programs' keys are passed over, and classes are the user's to give. */
function definitionOf(name: string, entry: unknown): Table {
  if (!isTable(entry))
    throw new Error(`the server ${JSON.stringify(name)} must be an object with a "command" or a "url"`);
  const { command, args, env, cwd, url, headers, type, description, disabled, enabled } = entry;
  const oauth = isTable(entry.oauth) ? entry.oauth : {};
  return {
    ...withoutNulls({ command, url, args, cwd, type }),
    ...withoutNulls({ oauth_client_id: oauth.clientId, oauth_port: oauth.callbackPort }),
    env: isTable(env) ? withoutNulls(env) : (env ?? undefined),
    headers: isTable(headers) ? withoutNulls(headers) : (headers ?? undefined),
    description: typeof description === 'string' ? description : undefined,
    enabled: disabled === true || enabled === false ? false : undefined,
  };
}

/** `.mcp.json` as the values of the [mcp] section. */
export function parseMcpJson(text: string): Table {
  const file = readJson(text);
  if (!isTable(file)) throw new Error('it must hold an object, such as {"mcpServers": {}}');
  const entries = ['servers', 'mcpServers'].flatMap((key) => {
    const servers = file[key] ?? {};
    if (!isTable(servers)) throw new Error(`"${key}" must be an object, with a key for each server`);
    return Object.entries(servers);
  });
  return { servers: Object.fromEntries(entries.map(([name, entry]) => [name, definitionOf(name, entry)])) };
}

/** In quotes if it could otherwise pass for several words, or for another line. */
const word = (value: unknown) => (/^[\w@%+=:,./~${}-]+$/.test(String(value)) ? String(value) : JSON.stringify(value));

/** The values of variables and headers, and an address's credentials and query, are not shown. */
function effectOf(name: string, server: Table): string[] {
  const { command, args, cwd, url, env, headers, oauth_client_id, oauth_client_secret } = server;
  const given = { ...(isTable(env) && env), ...(isTable(headers) && headers) };
  const taken = new Set(
    [url, oauth_client_id, oauth_client_secret, ...Object.values(given)].flatMap((text) => variablesIn(String(text))),
  );
  const parts = [
    command && `starts ${[command, args ?? []].flat().map(word).join(' ')}${cwd ? ` in ${word(cwd)}` : ''}`,
    url && `contacts ${word(String(url).replace(/(?<=\/\/)[^/]*@|\?.*/gs, ''))}`,
    Object.keys(given).length > 0 && `is given ${Object.keys(given).map(word).join(', ')}`,
    taken.size > 0 && `gets your ${[...taken].map((variable) => `$${word(variable)}`).join(', ')}`,
  ].filter(Boolean);
  return parts.length > 0 ? [`The MCP server ${JSON.stringify(name)} ${parts.join('; ')}`] : [];
}

export const effectsOf = ({ servers }: Table): string[] =>
  Object.entries(isTable(servers) ? servers : {}).flatMap(([name, entry]) =>
    isTable(entry) ? effectOf(name, entry) : [],
  );
