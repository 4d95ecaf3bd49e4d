import { type Address, addressNamedBy, pathOf, urlOf } from '../address.ts';
import type { ProviderRow } from '../settings.ts';

/** A deployment is named after its model unless someone chose otherwise. These makers' models take chat completions. */
const CHAT_MODELS = /deepseek|grok|kimi|llama|stral|phi-|qwen|gpt-oss|model-router/i;

function addressFor(url: URL, model: string): Address {
  const path = pathOf(url);
  const root = url.origin + path.replace(/\/openai(\/v1)?$/, '');
  if (/\/deployments\/[^/]+$/.test(path)) return { protocol: 'chat', baseUrl: root };
  if (/claude/i.test(model)) {
    const foundry = root.replace(/\.(openai|cognitiveservices)\.azure\.com$/, '.services.ai.azure.com');
    return { protocol: 'anthropic', baseUrl: `${foundry}/anthropic/v1` };
  }
  const protocol = CHAT_MODELS.test(model) ? 'chat' : 'openai';
  const isDated = /^\d/.test(url.searchParams.get('api-version') ?? '') && !path.endsWith('/v1');
  if (!isDated) return { protocol, baseUrl: `${root}/openai/v1` };
  // The dated API has responses at its top, and all else under a deployment.
  if (protocol === 'openai' && !/embed/i.test(model)) return { protocol, baseUrl: `${root}/openai` };
  return { protocol: 'chat', baseUrl: `${root}/openai/deployments/${encodeURIComponent(model)}` };
}

/** Takes a resource's endpoint, or the whole "target URI" that the portal shows for a deployment. */
export function azureAddress(row: ProviderRow, model: string): Address {
  const url = urlOf(row, undefined, 'https://NAME.openai.azure.com');
  const address = addressNamedBy(url) ?? addressFor(url, model);
  return address.protocol === 'anthropic' ? address : { ...address, keyHeader: 'api-key' };
}
