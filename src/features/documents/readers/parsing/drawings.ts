// The pictures, charts and diagrams that all three Office formats embed.
import type { Block } from 'heddle/pack';
import { chartBlocks } from './charts.ts';
import { paragraphsOf } from './drawing-text.ts';
import type { Links } from './office.ts';
import { isDecoration, type Pictures } from './pictures.ts';
import { findAll, isTrue, type Xml } from './xml.ts';
import type { Archive } from './zip.ts';

export type DrawingReader = (drawing: Xml) => Block[];

const EMU_PER_PIXEL = 9525;
const PIXELS_PER: Readonly<Record<string, number>> = { pt: 4 / 3, in: 96, cm: 37.8, mm: 3.78, px: 1 };

/** Whether a shape, or a group of them, is switched off. */
export function isHiddenDrawing({ children }: Xml): boolean {
  const properties = children.flatMap((it) => (/^(nv\w+Pr|inline|anchor)$/.test(it.name) ? it.children : []));
  return properties.some(({ name, attributes }) => /^(cNvPr|docPr)$/.test(name) && isTrue(attributes.hidden));
}

function sizeOf(drawing: Xml): [width: number, height: number] {
  const extent = findAll(drawing, 'extent', 'ext').find(({ attributes }) => Number(attributes.cx))?.attributes;
  if (extent) return [Number(extent.cx) / EMU_PER_PIXEL, Number(extent.cy) / EMU_PER_PIXEL];
  const style = findAll(drawing, 'shape')[0]?.attributes.style ?? '';
  const length = (side: string) => {
    const [, number, unit = ''] = new RegExp(`(?:^|;)\\s*${side}:\\s*([\\d.]+)(\\w+)`).exec(style) ?? [];
    return Number(number) * (PIXELS_PER[unit] ?? Number.NaN);
  };
  return [length('width'), length('height')];
}

/** A drawing's alternative text. */
export function descriptionOf(drawing: Xml): string {
  const described = findAll(drawing, 'docPr', 'cNvPr', 'shape').map(
    ({ attributes: it }) => it.descr || it.alt || it.title,
  );
  return described.find(Boolean) ?? '';
}

/** Loads what the drawings in a part refer to, so that each can then be read where it stands. */
export async function drawingReader(
  archive: Archive,
  part: Xml,
  links: Links,
  pictures: Pictures,
): Promise<DrawingReader> {
  const embedded = new Map<string | undefined, Block[]>();
  for (const { name, attributes } of findAll(part, 'chart', 'relIds')) {
    const id = attributes.dm ?? attributes.id;
    const content = await archive.xml(links.byId(id));
    embedded.set(id, name === 'chart' ? chartBlocks(content) : [{ text: paragraphsOf(content).join('\n') }]);
  }
  return (drawing) => {
    const [object] = findAll(drawing, 'OLEObject', 'oleObj');
    const program = object && (object.attributes.ProgID ?? object.attributes.progId ?? 'unknown');
    const isSmall = !object && isDecoration(...sizeOf(drawing));
    // A text box's own drawings are read with its paragraphs, and a bullet is no picture.
    const parts = findAll(drawing, 'chart', 'relIds', 'pic', 'blip', 'imagedata', 'txbxContent', 'txBody');
    const blocks = parts.flatMap((part) => {
      if (/^(chart|relIds)$/.test(part.name)) return embedded.get(part.attributes.dm ?? part.attributes.id) ?? [];
      if (isSmall || part.name.startsWith('tx')) return [];
      const { embed, id, link } = (findAll(part, 'blip')[0] ?? part).attributes;
      const words = program
        ? `an embedded ${program} object, whose content is not read`
        : descriptionOf(part) || descriptionOf(drawing);
      return pictures.add(() => archive.bytes(links.byId(embed ?? id)) ?? links.addressOf(link ?? id), words);
    });
    if (program && blocks.length === 0) return [{ text: `[An embedded ${program} object, whose content is not read]` }];
    return blocks.filter(({ text }) => text);
  };
}
