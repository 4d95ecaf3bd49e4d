const HOST = /\b[a-z][a-z\d+]*:\/\/(?:[^\s/@]*@)?([\w.-]+)|\b(?:ssh|scp|rsync)\s[^;|&\n]*?\b\w+@([\w.-]+)/gi;
const LOOPBACK = /^(localhost|127\.[\d.]+|0\.0\.0\.0)$/i;

/**
 * What a command that has the network acts on: the hosts that it names, or else its first words if it `asked` to
 * reach outside. It is a guess, which decides only whether the model is asked to think twice.
 */
export function targetOf(command: string, asked: boolean): string | undefined {
  const hosts = Array.from(command.matchAll(HOST), ([, inUrl, afterUser]) => (inUrl ?? afterUser ?? '').toLowerCase());
  const outside = [...new Set(hosts)].filter((host) => !LOOPBACK.test(host));
  if (outside.length > 0) return outside.sort().join(' and ');
  return asked ? `whatever "${command.trim().split(/\s+/, 2).join(' ')}" acts on` : undefined;
}
