// As much of CSS as decides what text says: whether it is shown, raised or struck, and how a list counts.
import type { Element } from './page.ts';

export type Style = Readonly<Record<string, string | undefined>>;

interface Rule {
  /** From the element outwards, each a list of names such as `p`, `.note` and `#top`. */
  readonly steps: readonly { readonly names: readonly string[]; readonly isParent: boolean }[];
  readonly weight: number;
  readonly style: Style;
}

const PROPERTY =
  /^(?:display|visibility|vertical-align|position|top|bottom|font-size|font-family|text-decoration|list-style)$/;
const SIMPLE = /^(?:[a-z][\w-]*)?(?:[.#][\w-]+)*$/i;
/** The reader is taken to be at a wide screen. */
const APPLIES = /^@(?:layer\b|media\s+(?:only\s+)?(?:screen|all)?(?:\s*(?:and\s*)?\(min-width:[^)]*\))?$)/i;

function declarationsOf(text: string): Style {
  const pairs = text
    .toLowerCase()
    .split(';')
    .map((declaration) => declaration.split(':').map((part) => part.trim()));
  return Object.fromEntries(
    pairs
      .map(
        ([name = '', value = '']) =>
          [name.replace(/-(?:line|type)$/, ''), value.replace('!important', '').trim()] as const,
      )
      .filter(([name]) => PROPERTY.test(name)),
  );
}

function ruleOf(selector: string, style: Style): Rule | undefined {
  const parts = selector.replaceAll('>', ' > ').trim().split(/\s+/).reverse();
  if (!parts.every((part) => part === '>' || (part && SIMPLE.test(part)))) return undefined;
  const steps = parts.flatMap((part, at) =>
    part === '>'
      ? []
      : {
          names: part.replace(/^[\w-]+/, (tag) => tag.toLowerCase()).split(/(?=[.#])/),
          isParent: parts[at - 1] === '>',
        },
  );
  const weights = steps.flatMap(({ names }) =>
    names.map((name) => (name[0] === '#' ? 10_000 : name[0] === '.' ? 100 : 1)),
  );
  return { steps, style, weight: weights.reduce((sum, weight) => sum + weight, 0) };
}

/** What a selector that is not understood might show is taken to be shown, since to lose text is the greater fault. */
function doubtfulRule(selector: string, { display }: Style): Rule | undefined {
  const subject =
    selector
      .replace(/\([^()]*\)|\[[^[\]]*\]/g, '')
      .trim()
      .split(/[\s>+~]/)
      .at(-1) ?? '';
  if (!display || display === 'none' || !/[.#]/.test(subject) || /:(?:before|after)|::/.test(subject)) return undefined;
  const rule = ruleOf(subject.replace(/:[\w-]+/g, ''), { display });
  return rule && { ...rule, weight: Number.MAX_SAFE_INTEGER };
}

function* rulesOf(sheet: string): Generator<Rule> {
  const open: string[] = [];
  const pieces = sheet.replace(/\/\*.*?(?:\*\/|$)|<!--|-->|<!\[CDATA\[|\]\]>/gs, '').split(/([{}])/);
  for (let at = 1; at < pieces.length; at += 2) {
    const text = pieces[at - 1] ?? '';
    if (pieces[at] === '{') {
      open.push(text.slice(text.lastIndexOf(';') + 1).trim());
      continue;
    }
    const selectors = open.pop() ?? '';
    const style = declarationsOf(text);
    if (Object.keys(style).length === 0 || !open.every((condition) => APPLIES.test(condition))) continue;
    yield* selectors
      .split(/,(?![^()]*\))/)
      .flatMap((selector) => ruleOf(selector, style) ?? doubtfulRule(selector, style) ?? []);
  }
}

const namesOf = ({ name, attribs }: Element) => [
  name,
  ...(attribs.class?.split(/\s+/).map((it) => `.${it}`) ?? []),
  ...(attribs.id ? [`#${attribs.id}`] : []),
];

/** Gives an element's own style. Selectors of tags, classes and ids are understood, and any other is passed over. */
export function styleReader(sheets: readonly string[]): (element: Element) => Style {
  const rules = sheets.flatMap((sheet) => [...rulesOf(sheet)]).map((rule, order) => ({ ...rule, order }));
  const byName = Map.groupBy(rules, ({ steps }) => steps[0]?.names.at(-1));
  const known = new Map<Element, string[]>();
  // Kept, since elements are renamed once they have been read.
  const names = (element: Element) => known.get(element) ?? known.set(element, namesOf(element)).get(element) ?? [];

  function matches(element: Element, { steps }: Rule): boolean {
    let at: Element['parent'] | Element = element;
    for (const [index, step] of steps.entries()) {
      const fits = (node: typeof at) =>
        !!node && 'attribs' in node && step.names.every((name) => names(node).includes(name));
      while (at && index > 0 && !step.isParent && !fits(at)) at = at.parent;
      if (!at || !fits(at)) return false;
      at = at.parent;
    }
    return true;
  }

  return (element) => {
    const applying = (rules.length > 0 ? names(element) : [])
      .flatMap((name) => byName.get(name) ?? [])
      .filter((rule) => matches(element, rule))
      .sort((a, b) => a.weight - b.weight || a.order - b.order);
    return Object.assign(
      {},
      ...applying.map(({ style }) => style),
      element.attribs.style && declarationsOf(element.attribs.style),
    );
  };
}
