const LONGEST_SERVER = 30;
/** The shortest limit that a provider puts on a tool's name. */
const LONGEST_NAME = 64;

const digest = (text: string) => process.getBuiltinModule('node:crypto').hash('sha256', text).slice(0, 8);

/**
 * A form of each name that providers take. One that is too long, or that would be mistaken for another, ends in a digest
 * of the original, so none depends on the order of the list.
 */
function spell(names: readonly string[], room: number, clean: (name: string) => string): string[] {
  const alike = Map.groupBy(names, clean);
  return names.map((name) => {
    const plain = clean(name);
    const fits = plain !== '' && plain.length <= room && (plain === name || alike.get(plain)?.length === 1);
    return fits ? plain : `${plain.slice(0, room - 9)}-${digest(name)}`;
  });
}

export const groupNames = (servers: readonly string[]): string[] =>
  spell(servers, LONGEST_SERVER, (name) => name.replace(/[^a-zA-Z\d-]+/g, '_').replace(/^_|_$/g, '')).map(
    (name) => `mcp__${name}`,
  );

export const toolNames = (group: string, tools: readonly string[]): string[] =>
  spell(tools, LONGEST_NAME - group.length - 2, (name) => name.replace(/[^\w-]+/g, '_')).map(
    (name) => `${group}__${name}`,
  );
