import { HeddleError } from '../../kernel/index.ts';

const FORM = 'postgres://USER:PASSWORD@HOST:PORT/DATABASE';
const MAX_URL_LENGTH = 8000;

/** No part of a URL that is refused is shown, since it is not known which part is the password. */
const refused = (problem: string) =>
  new HeddleError('invalid_config', `The database URL (HEDDLE_DATABASE_URL, or store.database_url) ${problem}`);

/** Where a URL leads, in words that are safe to show. Throws if it is malformed. */
export function addressOf(text: string | undefined): string {
  if (text === undefined)
    throw new HeddleError('not_ready', `This needs Postgres. Set HEDDLE_DATABASE_URL to ${FORM}.`);
  if (text.length > MAX_URL_LENGTH) throw refused('is over the limit of 8,000 characters.');
  if (!/^postgres(ql)?:\/\//i.test(text)) throw refused(`must have the form ${FORM}.`);
  // A socket's folder is given as a parameter, and then there is no host.
  const url = URL.parse(text.replace(/^([^/]*\/\/[^/?#]*@)(?=[/?]|$)/, '$1localhost'));
  // An unescaped "/", "?" or "#" in a password ends the host early, and the rest would be taken for a name.
  const isSplit = /^[^/]*\/\/[^/?#@]*:[^/?#@]*[/?#].*@/s.test(text) || url?.hash || url?.pathname.includes('@');
  // With an "@" before it, the real host ends up among the parameters.
  const hasSecondHost = /[?&][^&=]*@|@[^&=]*\//.test(url?.search ?? '');
  if (!url || isSplit || hasSecondHost)
    throw refused(`cannot be read as ${FORM}. In a password, write / as %2F, ? as %3F, # as %23 and @ as %40.`);
  const host = url.searchParams.get('host') ?? (url.hostname || 'localhost');
  return `${host}:${url.searchParams.get('port') ?? (url.port || 5432)}${url.pathname}`;
}
