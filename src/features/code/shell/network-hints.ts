import type { Job } from './jobs.ts';

/** These are uv, Cargo and Gradle, which the sandbox keeps offline while their registries are not allowed. */
const KEPT_OFFLINE: readonly (readonly [RegExp, string])[] = [
  [/Network connectivity is disabled|the network was disabled/, 'UV_OFFLINE=0'],
  [
    /using offline mode|offline mode \(|--offline was specified|could not be found in registry index|in the offline mode/,
    'CARGO_NET_OFFLINE=false',
  ],
  [/available for offline mode/, 'HEDDLE_GRADLE_OFFLINE='],
];

const NO_ROUTE = [
  /ENOTFOUND|EAI_AGAIN|ENETUNREACH|Could not resolve|Temporary failure (in name resolution|resolving)|Network is unreachable/i,
  /no such host|dial (tcp|udp)|dns error|UnknownHostException/i,
  // These are pip and Maven, which do not say why they found no package.
  /No matching distribution found|Could not transfer (artifact|metadata)|No plugin found for prefix/,
];

/** A pipe, as into `tail`, hides the exit code. */
const PIPED_PACKAGE_TOOL = /\b(p?npm|npx|yarn|pip[3x]?|uvx?|cargo|go|mvnw?|gradlew?) [^|;]*\|(?!\|)/;

/** What to do about a sandboxed job that may have failed for want of the network. */
export function networkHint({ connections, exitCode, reach }: Job, output: string): string | undefined {
  const { ctx, input, wereTried } = connections;
  const problems = connections.takeProblems();
  if (problems) return problems;
  if (!exitCode && !PIPED_PACKAGE_TOOL.test(String(input.command))) return undefined;
  const variable = KEPT_OFFLINE.find(([pattern]) => pattern.test(output))?.[1];
  if (!variable && (wereTried || !NO_ROUTE.some((pattern) => pattern.test(output)))) return undefined;
  if (reach.readOnly) return 'The run is read-only for now, so commands have no network.';
  if (ctx.guards.noNetwork) return 'This run may not use the network.';
  if (!variable)
    return 'The sandbox reaches the network only through the proxy in HTTPS_PROXY, which a plain test run is not given. If the command needs more, call again with network: true, which asks the user.';
  return ctx.approve
    ? `It tried its cache first. To let it download, run it again after: export ${variable}`
    : 'Its registry is not an allowed host, and nobody is here to allow it. Do without it, or tell the user to pass --allow host:registries.';
}
