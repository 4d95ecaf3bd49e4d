import { ProtocolError, SdkError, SdkErrorCode, SdkHttpError, type Transport } from '@modelcontextprotocol/client';
import { HeddleError, type Secrets } from 'heddle/pack';
import { oneLine, tail } from '../../../lib/clip.ts';
import { messageOf, systemCode } from '../../../lib/errors.ts';
import { HUNG_UP } from './http.ts';
import { ProgramTransport } from './stdio.ts';

const LONGEST_QUOTE = 600;

export interface Circumstances {
  readonly name: string;
  readonly seconds: number;
  readonly secrets: Secrets;
}

export const isTimeout = (error: unknown): boolean =>
  error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;

/** Whether the server itself answered with this error, and so is still there. */
export const isRefusal = (error: unknown): error is ProtocolError =>
  error instanceof ProtocolError && error.code !== HUNG_UP;

const isClosed = (error: unknown) =>
  error instanceof ProtocolError || (error instanceof SdkError && error.code === SdkErrorCode.ConnectionClosed);

function adviceOn(status: number): string {
  if (status === 401 || status === 403) return '. Check the token in its headers; Heddle does not sign in with OAuth';
  return status === 404 || status === 405 ? '. Check that its url is a streamable HTTP endpoint, often /mcp' : '';
}

/** An error that names the server, with the last that it said. */
export function faultOf(error: unknown, transport: Transport, { name, seconds, secrets }: Circumstances): HeddleError {
  const said = (text: string) => JSON.stringify(oneLine(secrets.hide(text), LONGEST_QUOTE));
  const ending = (label: string, text = '') =>
    text.trim() ? ` ${label}: ${JSON.stringify(tail(secrets.hide(text).trim(), LONGEST_QUOTE))}` : '';
  const program = transport instanceof ProgramTransport ? transport : undefined;

  function problem(): string {
    if (isRefusal(error)) return `answered with an error: ${said(error.message)}`;
    if (program?.fate) return program.fate;
    if (isTimeout(error)) return `did not answer in ${seconds} s. If it needs longer, raise its timeout_seconds`;
    if (isClosed(error)) return 'closed the connection before it answered';
    if (error instanceof SdkHttpError) {
      const body = error.message.replace(/^Error POSTing to endpoint: /, '');
      return `answered with HTTP ${error.status}${body ? ` (${said(body)})` : ''}${adviceOn(error.status)}`;
    }
    const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
    const code = systemCode(cause);
    return code && /^E[A-Z_]+$/.test(code) && !program
      ? `could not be reached (${code}). Check that it is running, and its url`
      : `failed: ${said(messageOf(cause))}`;
  }

  const last =
    ending('Its stderr ends', program?.complaints) + ending('It printed text that is not MCP', program?.chatter);
  return new HeddleError(
    isTimeout(error) ? 'timeout' : 'server_failed',
    `The MCP server "${name}" ${problem()}.${last}`,
  );
}
