// Reads the entries of `sandbox.hosts` and of `host:` rules.
import { meansThisMachine } from '../loopback.ts';
import { authorityOf, parseAllowance, type Target } from './address.ts';

/** Stands for the well-known package registries, and those in the user's own settings. */
export const REGISTRIES = 'registries';

export const HOST_FORMS = `a host, such as example.com, *.example.com or example.com:8443, a range, such as 10.0.0.0/8, or "${REGISTRIES}". Loopback needs its port`;

const NAME = /^[\w-]+(\.[\w-]+)*$|^[\da-f:]+$/;
const MAX_NAME_LENGTH = 253;

export const isHostName = (host: string): boolean => host.length <= MAX_NAME_LENGTH && NAME.test(host);

/** `*.com` and `*.1.2` are refused, since neither is anybody's own domain. */
export function isHostPattern(text: string): boolean {
  const entry = parseAllowance(text.replace(/^\*\./, ''));
  if (!entry || 'network' in entry) return !!entry && !text.startsWith('*');
  return isHostName(entry.host) && (!text.startsWith('*') || /\.[a-z][\w-]*$/.test(entry.host));
}

const isWebPort = (port: number) => port === 80 || port === 443;

/** A pattern with no port covers those of http and https. `*.example.com` does not cover example.com itself. */
export function matchesHost(pattern: string, { host, port }: Target): boolean {
  const entry = pattern === REGISTRIES ? undefined : parseAllowance(pattern.replace(/^\*\./, ''));
  if (!entry || 'network' in entry || !(entry.port ? entry.port === port : isWebPort(port))) return false;
  if (pattern.startsWith('*')) return host.endsWith(`.${entry.host}`);
  return host === entry.host || (meansThisMachine(host) && meansThisMachine(entry.host));
}

/** The narrowest usual pattern that covers a target. */
export const patternOf = (target: Target): string =>
  isWebPort(target.port) && !meansThisMachine(target.host) && !target.host.includes(':')
    ? target.host
    : authorityOf(target);
