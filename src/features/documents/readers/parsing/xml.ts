import { Parser } from 'htmlparser2';

/** Names have no prefix. Of `id` and `r:id` on one element, the second is kept. */
export interface Xml {
  readonly name: string;
  readonly attributes: Readonly<Record<string, string | undefined>>;
  readonly children: Xml[];
  /** The text directly inside. */
  text: string;
}

const local = (name: string) => name.slice(name.indexOf(':') + 1);

/**
 * Hands over each outermost element of a name as it ends, so that a large part is never a tree all at once. The parser
 * knows nothing of document types, so it expands no entity that one declares and fetches nothing.
 */
export function eachElement(source: string, wanted: string | undefined, take: (element: Xml) => void): void {
  const open: Xml[] = [];
  const parser = new Parser(
    {
      onopentag(tag, given) {
        const name = local(tag);
        if (open.length === 0 && wanted && name !== wanted) return;
        for (const key in given) if (key.includes(':')) given[local(key)] = given[key] ?? '';
        const element = { name, attributes: given, children: [], text: '' };
        open.at(-1)?.children.push(element);
        open.push(element);
      },
      ontext(text) {
        const element = open.at(-1);
        if (element) element.text += text;
      },
      onclosetag() {
        const element = open.pop();
        if (element && open.length === 0) take(element);
      },
    },
    { xmlMode: true },
  );
  parser.end(source);
}

/** A nameless element that holds the document's root. */
export function parseXml(source = ''): Xml {
  const children: Xml[] = [];
  eachElement(source, undefined, (root) => children.push(root));
  return { name: '', attributes: {}, children, text: '' };
}

export const child = (parent: Xml | undefined, ...path: string[]): Xml | undefined =>
  path.reduce((element, name) => element?.children.find((it) => it.name === name), parent);

/** The outermost elements of these names. Office's `Fallback` is passed over, as it repeats what is beside it. */
export function findAll(parent: Xml | undefined, ...names: string[]): Xml[] {
  return (parent?.children ?? []).flatMap((it) => {
    if (names.includes(it.name)) return it;
    return it.name === 'Fallback' ? [] : findAll(it, ...names);
  });
}

export const valueAt = (parent: Xml | undefined, ...path: string[]): string | undefined =>
  child(parent, ...path)?.attributes.val;

export const isTrue = (value: string | undefined): boolean => /^(1|true|on)$/.test(value ?? '');

/** Office's switches are on by being there, unless their value says otherwise. */
export const isOn = (element: Xml | undefined): boolean => !!element && isTrue(element.attributes.val ?? '1');
