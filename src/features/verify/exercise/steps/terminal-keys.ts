import { suggest } from '../../../../lib/suggest.ts';

const ESC = '\x1b';

/** These end a sequence whose start depends on the mode that the program has set. */
const CURSOR_KEYS = { Up: 'A', Down: 'B', Right: 'C', Left: 'D', Home: 'H', End: 'F' };

const OTHER_KEYS = {
  Enter: '\r',
  Tab: '\t',
  'Shift-Tab': `${ESC}[Z`,
  Escape: ESC,
  Space: ' ',
  Backspace: '\x7f',
  Insert: `${ESC}[2~`,
  Delete: `${ESC}[3~`,
  PageUp: `${ESC}[5~`,
  PageDown: `${ESC}[6~`,
  ...Object.fromEntries(
    ['OP', 'OQ', 'OR', 'OS', '[15~', '[17~', '[18~', '[19~', '[20~', '[21~', '[23~', '[24~'].map((code, index) => [
      `F${index + 1}`,
      ESC + code,
    ]),
  ),
};

const plain = (name: string) =>
  name
    .toLowerCase()
    .replace(/^arrow|[-+_ ]/g, '')
    .replace(/^esc$/, 'escape')
    .replace(/^return$/, 'enter');

const lookUp = (keys: Record<string, string>, name: string) =>
  Object.entries(keys).find(([known]) => plain(known) === plain(name))?.[1];

/** What a terminal sends for a key. */
export function keyCode(name: string, applicationCursor: boolean): string {
  if ([...name].length === 1) return name;
  const [, control] = /^(?:ctrl|control|c)[-+]([a-z@[\\\]^_])$/i.exec(name) ?? [];
  if (control) return String.fromCharCode(control.charCodeAt(0) & 0x1f);
  const [, alt] = /^alt[-+](.)$/i.exec(name) ?? [];
  if (alt) return ESC + alt;
  const cursor = lookUp(CURSOR_KEYS, name);
  const code = cursor ? ESC + (applicationCursor ? 'O' : '[') + cursor : lookUp(OTHER_KEYS, name);
  if (code) return code;
  const names = [...Object.keys({ ...CURSOR_KEYS, ...OTHER_KEYS }), 'Ctrl-C', 'Alt-x'];
  throw new Error(`there is no key "${name}". Text goes in "type". ${suggest(name, names)}`);
}
