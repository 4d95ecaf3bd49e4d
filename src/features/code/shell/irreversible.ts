// Guesses what a shell line would change for good. The guess decides only whether the model is asked to think twice.
import type { Permission } from 'heddle/pack';
import { oneLine } from '../../../lib/clip.ts';

/** The actions that matter are at the start of a command, and the rest may be a long text. */
const MAX_COMMAND_LENGTH = 2000;

const SIMPLE_COMMAND = /(?:'[^']*'|"[^"]*"|[^;|&\n()])+/g;
/** What may come before the program's name. */
const PREFIX = /^(?:(?:\w+=\S*|sudo|env|time|npx|xargs|then|do|timeout \S+)\s+)*(?:\S*\/)?/;

const HOST = /\b[a-z][a-z\d+]*:\/\/(?:[^\s/@]*@)?([\w.-]+)|\s\w+@([a-z][\w.-]*)/gi;
const LOOPBACK = /^(localhost|127\.[\d.]+|0\.0\.0\.0)$/i;

/** Commands that change something on another machine. Installs, clones and plain GETs are not among them. */
const SENDS = [
  /^(git|hg|docker|podman|gem|helm)(\s+-[Cc]\s+\S+)*\s+push\b/,
  /^(npm|pnpm|yarn|bun|cargo|poetry|uv|twine|mvn|gradlew?|make)(\s+run)?\s+(publish|unpublish|yank|upload|deploy|release)\b/,
  /^(deploy|publish|release)\b/,
  /^curl\b.*\s(-[a-zA-Z]*[dFT]|--(data|form|json|upload-file)|(-[a-zA-Z]*X\s*|--request[\s=])['"]?(POST|PUT|PATCH|DELETE))/s,
  /^wget\b.*\s--(post-|body-|method)/s,
  /^(ssh|sftp|sendmail|mail)\s/,
  /^(scp|rsync)\s.*\s[\w@.-]+:\S*$/s,
  /^(gh|glab|kubectl|helm|terraform|tofu|pulumi|aws|gcloud|az|fly|vercel)\b.*\s(apply|create|delete|deploy|destroy|merge|put|rm|sync|terminate|uninstall|up|upgrade|POST|PUT|PATCH|DELETE)\b/s,
  /^(psql|mysql|mongosh|redis-cli)\b.*\b(drop|delete|truncate|update|alter|flush)/is,
];

/** With no sandbox, these reach files that no snapshot has. */
const REMOVES_OUTSIDE = /^(rm|shred)\b.*\s['"]?(\/(?!tmp\/)|~|\.\.|\$\{?HOME)/s;

const byName = (command: string) => `whatever "${oneLine(command.split(/\s+/, 2).join(' '), 80)}" acts on`;

function targetsOf(command: string, permissions: readonly Permission[]): string[] {
  if (permissions.includes('destroy') && REMOVES_OUTSIDE.test(command)) return ['files outside the workspace'];
  if (!permissions.includes('network') || !SENDS.some((pattern) => pattern.test(command))) return [];
  const hosts = Array.from(command.matchAll(HOST), ([, inUrl, afterUser]) => (inUrl ?? afterUser ?? '').toLowerCase());
  return hosts.length > 0 ? hosts.filter((host) => !LOOPBACK.test(host)) : [byName(command)];
}

export function irreversibleTarget(line: string, permissions: readonly Permission[]): string | undefined {
  const commands = line.replaceAll('\\\n', ' ').match(SIMPLE_COMMAND) ?? [];
  const targets = commands.flatMap((command) =>
    targetsOf(command.trim().slice(0, MAX_COMMAND_LENGTH).replace(PREFIX, ''), permissions),
  );
  if (permissions.includes('overwrite')) targets.push('files that undo cannot bring back');
  return [...new Set(targets)].sort().join(' and ') || undefined;
}
