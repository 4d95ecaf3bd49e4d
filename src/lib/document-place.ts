interface Placed {
  readonly page?: number;
  readonly slide?: number;
  readonly sheet?: string;
  readonly cell?: number;
}

/** Such as "Page 3", for the line in brackets above a document's text. Empty if the block has no such place. */
export const placeName = ({ page, slide, sheet, cell }: Placed): string =>
  (page && `Page ${page}`) ||
  (slide && `Slide ${slide}`) ||
  (sheet && `Sheet ${sheet}`) ||
  (cell && `Cell ${cell}`) ||
  '';
