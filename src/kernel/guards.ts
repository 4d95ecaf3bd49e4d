import { type Guards, needsConsent, type Permission } from '../protocol/index.ts';

/** Why the guards rule out these classes whatever a person says, if they do. */
export function forbiddenBy(guards: Guards, permissions: readonly Permission[]): string | undefined {
  if (guards.readOnly && permissions.some((permission) => permission === 'write' || needsConsent(permission))) {
    return 'this run is read-only';
  }
  if (guards.noNetwork && permissions.includes('network')) return 'this run may not use the network';
  return undefined;
}

/** The stricter of two sets of guards, so that nothing nested or resumed can loosen one. */
export function tighten(a: Guards, b: Guards = {}): Guards {
  const tools = a.tools && b.tools ? a.tools.filter((tool) => b.tools?.includes(tool)) : (a.tools ?? b.tools);
  const withheld = (a.withheld || b.withheld) && [...new Set([...(a.withheld ?? []), ...(b.withheld ?? [])])];
  return { readOnly: a.readOnly || b.readOnly, noNetwork: a.noNetwork || b.noNetwork, tools, withheld };
}
