import { defineContract } from 'heddle/pack';

/**
 * A run's one way onto the web, for `fetch` and the browser alike. It applies `--no-network` and the address rule to
 * each connection, and sends loopback to the run's own servers. It starts on first use, and ends with the run.
 */
export interface Gateway {
  /** An HTTP proxy on this machine's loopback, which serves only those who give these credentials. */
  proxy(): Promise<{ readonly server: string; readonly username: string; readonly password: string }>;
  /** Whether an http or https address stands for one of the run's own servers. It asks no resolver. */
  isOwn(url: URL): boolean;
  /** Why the proxy last refused or failed a connection to this address's host and port, in words for a model. */
  faultOf(url: URL): string | undefined;
}

export const Gateway = defineContract<Gateway>('Gateway');

/** A header that only the gateway's own refusals have: an error's code, a space, and its message, percent-encoded. */
export const GATEWAY_FAULT = 'x-heddle-fault';
