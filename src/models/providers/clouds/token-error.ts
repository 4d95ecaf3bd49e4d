import { messageOf, systemCode } from '../../../kernel/index.ts';
import { oneLine } from '../../../lib/clip.ts';
import { ModelError } from '../../provider.ts';

/** How long a cloud may take to give a token. */
export const TOKEN_TIMEOUT_MS = 30_000;

const NETWORK_CODE = /^(ECONN|ENOTFOUND|EAI_|ETIMEDOUT|EHOST|ENET|UND_ERR)/;

/** A failure to get a token is retried only if it is the network's. */
export function tokenError(source: string, error: unknown, advice: string): ModelError {
  const isTransient = NETWORK_CODE.test(systemCode(error) ?? '');
  const cause = oneLine(messageOf(error), 400).replace(/\.$/, '');
  return new ModelError(isTransient ? 'unreachable' : 'unauthorized', `${source} gave no token: ${cause}. ${advice}`);
}
