// A Word file opened for a change in place. A part's XML is cut and joined as text, so what is not changed keeps its bytes.
import { posix } from 'node:path';
import { unzipSync, zipSync } from 'fflate';
import { HeddleError } from 'heddle/pack';
import { Parser } from 'htmlparser2';
import { formatBytes } from '../../../../lib/format.ts';

export const MAX_WORD_BYTES = 200e6;

export interface Span {
  readonly start: number;
  readonly end: number;
}

/** An element, and where it is in its part. */
export interface Element extends Span {
  readonly name: string;
  readonly attributes: Readonly<Record<string, string | undefined>>;
  readonly parent?: Element;
  readonly children: Element[];
  end: number;
  text: string;
}

export interface Splice extends Span {
  readonly xml: string;
}

export function parseElements(xml: string): Element {
  let open: Element = { name: '', attributes: {}, children: [], start: 0, end: xml.length, text: '' };
  const parser: Parser = new Parser(
    {
      onopentag(name, attributes) {
        const start = xml.lastIndexOf('<', parser.endIndex);
        const element = { name, attributes, parent: open, children: [], start, end: start, text: '' };
        open.children.push(element);
        open = element;
      },
      ontext(text) {
        open.text += text;
      },
      onclosetag() {
        open.end = xml.indexOf('>', parser.endIndex) + 1;
        open = open.parent ?? open;
      },
    },
    { xmlMode: true },
  );
  parser.end(xml);
  return open;
}

export const childOf = (parent: Element | undefined, ...path: string[]) =>
  path.reduce((element, name) => element?.children.find((child) => child.name === name), parent);

/** The outermost elements of a name. A `Fallback` only repeats what is beside it. */
export const within = (parent: Element | undefined, name: string): Element[] =>
  (parent?.children ?? []).flatMap((child) => {
    if (child.name === name) return child;
    return child.name === 'mc:Fallback' ? [] : within(child, name);
  });

export const around = (element: Element | undefined, name: string): Element | undefined =>
  element?.parent && (element.parent.name === name ? element.parent : around(element.parent, name));

export class WordFile {
  readonly #parts: Record<string, Uint8Array>;
  /** The part that holds the body. */
  readonly main: string;

  constructor(bytes: Uint8Array, shown: string) {
    let room = MAX_WORD_BYTES;
    try {
      this.#parts = unzipSync(bytes, {
        filter({ originalSize }) {
          room -= originalSize;
          return room >= 0;
        },
      });
    } catch {
      throw new HeddleError('corrupt', `${shown} is damaged or encrypted, or is not a Word file despite its name.`);
    }
    if (room < 0)
      throw new HeddleError('too_large', `${shown} unpacks to more than the limit of ${formatBytes(MAX_WORD_BYTES)}.`);
    this.main = this.linked('', /officeDocument/)[0]?.part ?? '';
    if (!this.main) throw new HeddleError('corrupt', `${shown} is not a Word file, despite its name.`);
  }

  bytesOf = (part: string): Uint8Array | undefined => this.#parts[part];

  xml = (part: string): string => Buffer.from(this.#parts[part] ?? []).toString();

  set(part: string, bytes: Uint8Array): void {
    this.#parts[part] = bytes;
  }

  /** The spans may not overlap. */
  splice(part: string, splices: readonly Splice[]): void {
    if (splices.length === 0) return;
    const old = this.xml(part);
    let [done, from] = ['', 0];
    for (const { start, end, xml } of splices.toSorted((a, b) => a.start - b.start || a.end - b.end)) {
      done += old.slice(from, start) + xml;
      from = end;
    }
    this.set(part, Buffer.from(done + old.slice(from)));
  }

  /** The parts that a part refers to, by the last word of their type. */
  linked(from: string, type: RegExp): { id?: string; part: string }[] {
    const links = within(parseElements(this.xml(from.replace(/[^/]*$/, '_rels/$&.rels'))), 'Relationship');
    return links.flatMap(({ attributes: { Id: id, Type = '', Target = '' } }) => {
      const part = posix.resolve('/', posix.dirname(from), Target).slice(1);
      return type.exec(posix.basename(Type))?.[0] === posix.basename(Type) && this.#parts[part] ? { id, part } : [];
    });
  }

  pack = (): Buffer => Buffer.from(zipSync(this.#parts));
}
