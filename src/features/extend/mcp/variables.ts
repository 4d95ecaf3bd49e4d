import type { Context } from 'heddle/pack';

export type Env = Context['env'];

/** `${NAME}` and `${NAME:-default}`. VS Code writes the first as `${env:NAME}`. `$${` stands for a plain `${`. */
const REFERENCE = /\$\$\{|\$\{(?:env:)?([^{}]+?)(?::-([^{}]*))?\}/g;

export const variablesIn = (text: string): string[] =>
  text.includes('${') ? [...text.matchAll(REFERENCE)].flatMap(([, name]) => name ?? []) : [];

export const valueOfVariable = (name: string, env: Env): string | undefined =>
  Object.hasOwn(env, name) ? env[name] : undefined;

/** As in a shell, a default stands for an empty variable too. A value is never expanded in its turn. */
export const expand = (text: string, env: Env, onMissing: (name: string) => string = () => ''): string =>
  !text.includes('${')
    ? text
    : text.replace(REFERENCE, (_, name: string | undefined, fallback: string | undefined) => {
        if (name === undefined) return '${';
        const value = valueOfVariable(name, env);
        return value || (fallback ?? value ?? onMissing(name));
      });
