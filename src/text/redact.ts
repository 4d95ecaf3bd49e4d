// Shorter keys are placeholders such as "none", which also occur in ordinary text.
const SHORTEST_SECRET = 8;

export const REDACTED = '[key hidden by Heddle]';

export function redact(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
}

/** A JSON value with the secrets gone from every string in it. */
export function redactAll<T>(value: T, secrets: readonly string[]): T {
  if (secrets.length === 0) return value;
  return JSON.parse(JSON.stringify(value, (_key, part) => (typeof part === 'string' ? redact(part, secrets) : part)));
}
