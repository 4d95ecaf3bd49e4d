// Shorter keys are placeholders such as "none", which also occur in ordinary text.
const SHORTEST_SECRET = 8;

export function redact(text: string, secrets: readonly string[]): string {
  return secrets
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text);
}
