/// <reference path="../../types/undici.d.ts" />
// undici's main module replaces the dispatcher of the process's own `fetch`, which belongs to whoever embeds Heddle. It
// also loads a `fetch`, WebSockets, caches and mocks. So only the dispatchers are taken, and given their methods as it does.
import api from 'undici/lib/api/index.js';
import Dispatcher from 'undici/lib/dispatcher/dispatcher.js';

Object.assign(Dispatcher.prototype, api);

export { default as Agent } from 'undici/lib/dispatcher/agent.js';
export { default as Client } from 'undici/lib/dispatcher/client.js';
export { default as ProxyAgent } from 'undici/lib/dispatcher/proxy-agent.js';
