// The look of a Word file. Distances are in twentieths of a point, and font sizes in halves of one.
import type { ILevelsOptions, IStylesOptions } from 'docx';

export const INDENT = 480;
/** Between the default margins of an A4 page. */
export const TEXT_WIDTH = 9026;
/** The same, in the pixels that pictures are measured in. */
export const TEXT_PIXELS = 600;
/** Word's lists have nine levels. */
export const MAX_LEVEL = 8;

/** Every system has it, or one with its measures, so pages break alike everywhere. */
export const FONT_NAME = 'Arial';
export const ACCENT = '1F3864';
export const LINE = { style: 'single', size: 4, color: 'CCD2DA' } as const;
export const RULE = { style: 'single', size: 8, color: ACCENT } as const;
const SHADE = { type: 'clear', color: 'auto', fill: 'F2F2F2' } as const;
/** Without its rule, LibreOffice takes a line's height as exact, and clips a picture to it. */
const SINGLE = { line: 240, lineRule: 'auto' } as const;
const GREY = '595959';
const MONOSPACE = { font: 'Courier New', size: 19 };

const heading = (outlineLevel: number, size: number) => ({
  run: { size, bold: true, color: ACCENT },
  paragraph: { outlineLevel, keepNext: true, keepLines: true, spacing: { before: size * 11, after: 100 } },
});

const style = (name: string) => ({ id: name.replaceAll(' ', ''), name, basedOn: 'Normal' });

export const styles: IStylesOptions = {
  default: {
    document: {
      run: { font: FONT_NAME, size: 21 },
      paragraph: { spacing: { after: 140, line: 276, lineRule: 'auto' } },
    },
    title: {
      run: { size: 42, bold: true, color: ACCENT },
      paragraph: { keepNext: true, spacing: { after: 240, ...SINGLE }, border: { bottom: { ...RULE, space: 8 } } },
    },
    heading1: heading(0, 34),
    heading2: heading(1, 28),
    heading3: heading(2, 24),
    heading4: heading(3, 22),
    heading5: heading(4, 22),
    heading6: heading(5, 22),
    listParagraph: { paragraph: { spacing: { after: 80 } } },
    footnoteText: { run: { size: 16, color: '404040' }, paragraph: { spacing: { after: 30, ...SINGLE } } },
  },
  paragraphStyles: [
    { id: 'Normal', name: 'Normal', quickFormat: true },
    { ...style('Quote'), run: { italics: true, color: GREY } },
    { ...style('Code'), run: MONOSPACE, paragraph: { shading: SHADE, spacing: SINGLE } },
    { ...style('Table Text'), run: { size: 19 }, paragraph: { spacing: { before: 50, after: 50, ...SINGLE } } },
    { ...style('Figure'), paragraph: { alignment: 'center', spacing: { before: 120, after: 60, ...SINGLE } } },
    {
      ...style('Caption'),
      run: { size: 18, color: GREY },
      paragraph: { alignment: 'center', keepLines: true, spacing: { after: 220 } },
    },
    { ...style('Footer'), run: { size: 17, color: GREY }, paragraph: { spacing: { before: 120, after: 0 } } },
  ],
  characterStyles: [{ id: 'InlineCode', name: 'Inline Code', run: { ...MONOSPACE, shading: SHADE } }],
};

/** `start` is a numbered list's first number. Without it, the list has bullets. */
export const listLevels = (start?: number): ILevelsOptions[] =>
  Array.from({ length: MAX_LEVEL + 1 }, (_, level) => ({
    level,
    ...(start === undefined
      ? { format: 'bullet', text: level % 2 ? '–' : '•' }
      : { format: 'decimal', text: `%${level + 1}.`, start }),
    style: { paragraph: { indent: { left: INDENT * (level + 1), hanging: 360 } } },
  }));
