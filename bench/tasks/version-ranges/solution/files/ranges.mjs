function parse(text) {
  const match = /^(\d+)\.(\d+)\.(\d+)(?:-([\w-]+(?:\.[\w-]+)*))?$/.exec(text);
  if (!match) throw new TypeError(`"${text}" is not a version`);
  return { numbers: match.slice(1, 4).map(Number), tag: match[4]?.split('.') };
}

function compareParts(a, b) {
  if (a === undefined || b === undefined) return (a !== undefined) - (b !== undefined);
  const [aIsNumber, bIsNumber] = [a, b].map((part) => /^\d+$/.test(part));
  return aIsNumber && bIsNumber ? a - b : bIsNumber - aIsNumber || (a > b) - (a < b);
}

const compareLists = (a, b) => (a.length > b.length ? a : b).map((_, i) => compareParts(a[i], b[i])).find(Boolean) ?? 0;

const compare = (a, b) =>
  compareLists(a.numbers, b.numbers) || (a.tag && b.tag ? compareLists(a.tag, b.tag) : !a.tag - !b.tag);

function judge(version, condition) {
  if (condition === '*') return { holds: true };
  const [, operator = '=', rest] = /^(<=|>=|[<>=~^])?(.*)$/.exec(condition);
  const named = parse(rest);
  const order = compare(version, named);
  const shares = (count) => named.numbers.slice(0, count).every((number, i) => number === version.numbers[i]);
  const holds = {
    '=': order === 0,
    '<': order < 0,
    '<=': order <= 0,
    '>': order > 0,
    '>=': order >= 0,
    '~': order >= 0 && shares(2),
    '^': order >= 0 && shares(named.numbers.findIndex(Boolean) + 1 || 3),
  }[operator];
  return { holds, admitsTag: Boolean(named.tag) && shares(3) };
}

export function satisfies(text, range) {
  const version = parse(text);
  return range
    .split('||')
    .map((alternative) => alternative.trim().split(/\s+/).map((condition) => judge(version, condition)))
    .some((all) => all.every(({ holds }) => holds) && (!version.tag || all.some(({ admitsTag }) => admitsTag)));
}
