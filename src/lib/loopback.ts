/** Whether a host, in lower case and with no brackets, is surely this machine. Other spellings of it are not taken. */
export const isLoopback = (host: string): boolean =>
  /^(localhost|::1|127(\.(25[0-5]|(2[0-4]|1\d|[1-9])?\d)){3})$/.test(host);

/** By any spelling that `URL` leaves, since a guard that keeps a run from this machine must miss none. */
export const meansThisMachine = (host: string): boolean =>
  /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|::1?|::ffff:(7f[\da-f]{2}:[\da-f]+|0:0))$/.test(host);

/** A host as a socket takes it. */
export const bare = (host: string): string => host.replace(/^\[|\]$/g, '').toLowerCase();
