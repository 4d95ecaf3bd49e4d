import type { Block, Document, DocumentFile } from 'heddle/pack';
import { type FigurePlace, figureLine } from '../../../../lib/figures.ts';
import { fault } from '../worker/protocol.ts';

/** In pixels, at 96 to the inch. What is no larger either way is an icon, and what is thinner is a rule or a spacer. */
const MAX_ICON_SIZE = 40;
const MAX_RULE_THICKNESS = 6;
const SHOWN_AS_IT_IS = /^(?:89504e47|ffd8ff|47494638|52494646.{8}57454250)/;
const METAFILE = /^(?:d7cdc69a|0[12]000900|01000000.{72}20454d46)/;

/** A size that is not known is NaN. */
export const isDecoration = (width: number, height: number): boolean =>
  width <= MAX_RULE_THICKNESS ||
  height <= MAX_RULE_THICKNESS ||
  ((width || height) <= MAX_ICON_SIZE && (height || width) <= MAX_ICON_SIZE);

/** Gives a picture's bytes, or else where it is kept, if that is known. */
export type PictureSource = () => Uint8Array | string | undefined;

/** A document's pictures, numbered as a reader meets them. */
export class Pictures {
  readonly #sources: PictureSource[] = [];

  add(source: PictureSource, words?: string): Block {
    return { text: figureLine({ picture: this.#sources.push(source) }, words) };
  }

  async get(place: FigurePlace): Promise<Uint8Array> {
    const count = this.#sources.length;
    const has = `It has ${count || 'no'} picture${count === 1 ? '' : 's'}`;
    if ('page' in place)
      throw fault('unsupported', `${has}, and no pages that can be drawn. To see pages, save it as a PDF.`);
    const source = this.#sources[place.picture - 1];
    if (!source) throw fault('unsupported', `${has}, so there is no picture ${place.picture}.`);
    const bytes = source();
    if (typeof bytes !== 'object') {
      throw fault('unsupported', `It does not hold picture ${place.picture}${bytes ? `, which is at ${bytes}` : ''}.`);
    }
    const start = Buffer.from(bytes.subarray(0, 44)).toString('hex');
    if (SHOWN_AS_IT_IS.test(start)) return bytes;
    const refusal = (kind: string) =>
      fault(
        'unsupported',
        `It holds picture ${place.picture} ${kind}, which cannot be shown. Save the document as a PDF, and look at that page.`,
      );
    if (METAFILE.test(start)) throw refusal('as a Windows metafile (EMF or WMF)');
    const { default: sharp } = await import('sharp');
    try {
      return await sharp(bytes).png().toBuffer();
    } catch {
      throw refusal('in a rare format or a damaged form');
    }
  }
}

/** A reader's two exports from one function, so that a picture's number is the same in both. */
export function withPictures(read: (file: DocumentFile, pictures: Pictures) => Promise<Document>) {
  return {
    read: (file: DocumentFile): Promise<Document> => read(file, new Pictures()),
    async picture(file: DocumentFile, place: FigurePlace): Promise<Uint8Array> {
      const pictures = new Pictures();
      await read(file, pictures);
      return pictures.get(place);
    },
  };
}
