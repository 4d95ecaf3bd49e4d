import type { ILevelsOptions, IStylesOptions } from 'docx';

// Distances are in twentieths of a point, and font sizes in halves of one.

export const INDENT = 480;
/** Between the default margins of an A4 page. */
export const TEXT_WIDTH = 9026;
/** Word's lists have nine levels. */
export const DEEPEST_LEVEL = 8;

export const SHADE = { type: 'clear', color: 'auto', fill: 'F2F2F2' } as const;
export const LINE = { style: 'single', size: 4, color: 'BFBFBF' } as const;

const MONOSPACE = { font: 'Courier New', size: 19 };

const heading = (outlineLevel: number, size: number) => ({
  run: { size, bold: true, color: '1F3864' },
  paragraph: { outlineLevel, keepNext: true, spacing: { before: size * 10, after: 120 } },
});

export const styles: IStylesOptions = {
  default: {
    document: { run: { font: 'Calibri', size: 22 }, paragraph: { spacing: { after: 140, line: 269 } } },
    heading1: heading(0, 40),
    heading2: heading(1, 30),
    heading3: heading(2, 25),
    heading4: heading(3, 22),
    heading5: heading(4, 22),
    heading6: heading(5, 22),
    listParagraph: { paragraph: { contextualSpacing: true } },
  },
  paragraphStyles: [
    { id: 'Normal', name: 'Normal', quickFormat: true },
    { id: 'Quote', name: 'Quote', basedOn: 'Normal', run: { italics: true, color: '595959' } },
    {
      id: 'Code',
      name: 'Code',
      basedOn: 'Normal',
      run: MONOSPACE,
      paragraph: { shading: SHADE, spacing: { line: 240 } },
    },
    { id: 'TableText', name: 'Table Text', basedOn: 'Normal', paragraph: { spacing: { before: 40, after: 40 } } },
  ],
  characterStyles: [{ id: 'InlineCode', name: 'Inline Code', run: { ...MONOSPACE, shading: SHADE } }],
};

/** `start` is a numbered list's first number. Without it, the list has bullets. */
export const listLevels = (start?: number): ILevelsOptions[] =>
  Array.from({ length: DEEPEST_LEVEL + 1 }, (_, level) => ({
    level,
    ...(start === undefined
      ? { format: 'bullet', text: level % 2 ? '–' : '•' }
      : { format: 'decimal', text: `%${level + 1}.`, start }),
    style: { paragraph: { indent: { left: INDENT * (level + 1), hanging: 360 } } },
  }));
