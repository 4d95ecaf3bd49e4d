import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { Failed } from '../../protocol/index.ts';

const CODES: readonly (readonly [ContentfulStatusCode, readonly string[]])[] = [
  [400, ['invalid_input']],
  [401, ['unauthorized']],
  [403, ['forbidden', 'consent_required', 'consent_refused', 'vetoed', 'outside_workspace', 'protected_path']],
  [404, ['not_found', 'unknown_command']],
  [405, ['wrong_method']],
  [409, ['run_busy', 'lease_lost', 'conflict', 'exists']],
  [413, ['too_large']],
  [429, ['too_many']],
  [500, ['error', 'store_failed', 'store_damaged', 'store_too_new', 'write_failed', 'invalid_pack', 'not_provided']],
  [502, ['model_unavailable', 'bad_response', 'unreachable']],
  [503, ['not_ready', 'store_unreachable', 'invalid_config', 'untrusted_config', 'cancelled']],
];

/** Any other code is a command's own word for why it could not do what was asked. */
export const statusOf = ({ code }: Failed): ContentfulStatusCode =>
  CODES.find(([, codes]) => codes.includes(code))?.[0] ?? 422;
