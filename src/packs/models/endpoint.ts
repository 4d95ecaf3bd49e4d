import { type Context, HeddleError } from '../../kernel/index.ts';
import { providerSettings, type Vendor } from './vendors.ts';

export interface Endpoint {
  readonly provider: string;
  readonly vendor: Vendor;
  readonly baseUrl: string;
  readonly apiKey: string | undefined;
  /** The flag or variable with which a person chooses another model. */
  readonly chosenBy: string;
}

/** Ollama's own variable is usually a bare host, with or without a port. */
function withScheme(provider: string, address: string): string {
  if (provider !== 'ollama' || address.includes('://')) return address;
  return `http://${address}${/:\d+/.test(address) ? '' : ':11434'}`;
}

function baseUrlOf(provider: string, vendor: Vendor, address: string): string {
  const url = URL.parse(withScheme(provider, address));
  if (!url || !['http:', 'https:'].includes(url.protocol) || url.username || url.password) {
    const rule = 'must be an http:// or https:// address with no password in it, such as http://localhost:8080/v1';
    throw new HeddleError('not_ready', `${vendor.urlVariable} (providers.${provider}.base_url) ${rule}.`);
  }
  // Vendors' own clients take these variables without the version, so people set them that way.
  const version = vendor.baseUrl && url.pathname === '/' ? new URL(vendor.baseUrl).pathname : '';
  return `${url.origin}${version || url.pathname.replace(/(\/chat\/completions)?\/*$/, '')}`;
}

export async function endpointOf(
  provider: string,
  vendor: Vendor,
  ctx: Context,
  chosenBy = '--model',
): Promise<Endpoint> {
  const { base_url: address = vendor.baseUrl, api_key: apiKey } =
    (await ctx.settings(providerSettings))[provider] ?? {};
  const [keyVariable] = vendor.keyVariables;
  if (!address) {
    const advice = `Set ${vendor.urlVariable} to the server's address, such as http://localhost:8080/v1.`;
    throw new HeddleError('not_ready', `The provider "${provider}" has no address. ${advice}`);
  }
  if (!apiKey && !vendor.keyOptional) {
    const advice = `Set ${keyVariable}, or choose another model with ${chosenBy}.`;
    throw new HeddleError('not_ready', `The provider "${provider}" needs a key. ${advice}`);
  }
  if (apiKey && /[^ -~]/.test(apiKey)) {
    throw new HeddleError(
      'not_ready',
      `${keyVariable} holds a line break or another character that no key has. Copy it again.`,
    );
  }
  return { provider, vendor, apiKey, chosenBy, baseUrl: baseUrlOf(provider, vendor, address) };
}
