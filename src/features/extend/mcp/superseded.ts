import { isTable, type Table } from 'heddle/pack';

/** What tells one server from another. */
const IDENTITY = ['command', 'args', 'cwd', 'url'];
const FOR_ONE_SERVER = [...IDENTITY, 'type', 'env', 'headers'];

const reaches = ({ command, url }: Table) => !!(command || url);
const spelled = (value: unknown) => JSON.stringify([value ?? []].flat().map(String));

function pathsLost(own: Table, weaker: Table): string[][] {
  if (!reaches(weaker)) return reaches(own) ? FOR_ONE_SERVER.map((key) => [key]) : [];
  const compared = reaches(own) ? IDENTITY : IDENTITY.filter((key) => own[key] !== undefined);
  return compared.some((key) => spelled(own[key]) !== spelled(weaker[key])) ? [[]] : [];
}

/** A token or a class that was given to one server must not pass to another that takes its name. */
export function supersededServers({ servers: own }: Table, { servers: weaker }: Table): string[][] {
  if (!isTable(own) || !isTable(weaker)) return [];
  return Object.entries(own).flatMap(([name, entry]) => {
    const earlier = weaker[name];
    return isTable(entry) && isTable(earlier)
      ? pathsLost(entry, earlier).map((path) => ['servers', name, ...path])
      : [];
  });
}
