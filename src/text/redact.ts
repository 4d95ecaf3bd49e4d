// Others are placeholders such as "none" or "lm-studio", which also occur in ordinary text.
const isReal = (secret: string) => secret.length >= (/\d/.test(secret) ? 8 : 12);

export const REDACTED = '[key hidden by Heddle]';

export function redact(text: string, secrets: readonly string[]): string {
  return secrets.filter(isReal).reduce((rest, secret) => rest.replaceAll(secret, REDACTED), text);
}

/** An object with the secrets gone from every string in it, but for the fields that are `kept`. */
export function redactAll<T extends object>(value: T, secrets: readonly string[], kept: readonly string[]): T {
  if (!secrets.some(isReal)) return value;
  const clean = JSON.parse(
    JSON.stringify(value, (_key, part) => (typeof part === 'string' ? redact(part, secrets) : part)),
  );
  return { ...clean, ...Object.fromEntries(Object.entries(value).filter(([field]) => kept.includes(field))) };
}
