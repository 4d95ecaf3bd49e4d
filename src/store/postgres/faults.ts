import { HeddleError, messageOf, systemCode } from '../../kernel/index.ts';
import { Redactor } from '../../lib/secrets/redactor.ts';

/** The classes of SQLSTATE for a lost connection, a server that is stopping or starting, and one that is full of clients. */
const PASSING_STATES = /^(08|57P0[1235]|53300|25P03|25006)/;
const PASSING_CODES = /^(ECONN\w+|EPIPE|ETIMEDOUT|EHOST\w+|ENET\w+|EAI_AGAIN|ENOENT)$/;
/** The driver gives these no code. */
const PASSING_WORDS =
  /^(Connection terminated|Client has encountered a connection error|Query read timeout|timeout exceeded)/;

/** Whether the database could not be reached, so that the same work may succeed later. It may also have taken effect. */
export function isOutage(error: unknown): boolean {
  if (error instanceof HeddleError) return error.code === 'store_unreachable';
  const code = systemCode(error) ?? '';
  return PASSING_STATES.test(code) || PASSING_CODES.test(code) || PASSING_WORDS.test(messageOf(error));
}

const CHECK_URL = 'Check HEDDLE_DATABASE_URL.';

/** The code and the way forward. */
function diagnose(error: unknown): [code: string, advice: string] {
  const [code, message] = [systemCode(error) ?? '', messageOf(error)];
  if (code === '53300') return ['store_unreachable', 'Raise max_connections, or lower store.connections.'];
  if (isOutage(error)) return ['store_unreachable', 'Check that it is running, and that HEDDLE_DATABASE_URL names it.'];
  if (code.startsWith('28') || /^SASL/.test(message))
    return ['invalid_config', 'Check the user and the password in HEDDLE_DATABASE_URL.'];
  if (code === '3D000') return ['invalid_config', `Create it with createdb. ${CHECK_URL}`];
  if (code === 'ENOTFOUND') return ['invalid_config', 'Check the host in HEDDLE_DATABASE_URL.'];
  if (/CERT|SSL|TLS|SIGNATURE/.test(code) || /SSL/.test(message))
    return ['invalid_config', 'Check sslmode and sslrootcert in HEDDLE_DATABASE_URL.'];
  if (code === '42501')
    return ['not_ready', 'The user needs CREATE on the database, and the use of its heddle schemas.'];
  if (code === '53100') return ['disk_full', 'Make room on its disk; nothing stored so far is lost.'];
  return ['store_failed', ''];
}

export function explain(error: unknown, address: string, secrets: readonly string[]): HeddleError {
  if (error instanceof HeddleError) return error;
  const [code, advice] = diagnose(error);
  // A host with several addresses fails with an error for each, and no message of its own.
  const what = new Redactor(secrets)
    .hide(messageOf(error instanceof AggregateError ? error.errors[0] : error))
    .replace(/\.$/, '');
  const verb = code === 'store_unreachable' ? 'reach' : 'use';
  return new HeddleError(code, `Cannot ${verb} Postgres at ${address}: ${what}. ${advice}`.trim(), { cause: error });
}
