import { isNotebookName, parseNotebook } from '../../../../lib/notebook/cells.ts';
import { showCells, viewCells } from '../../../../lib/notebook/view.ts';

/** A notebook as the file tools show it. Undefined for any other file, and for one whose JSON is broken. */
export function notebookText(path: string, json: string): string | undefined {
  const notebook = isNotebookName(path) ? parseNotebook(json) : undefined;
  return notebook && showCells(viewCells(notebook.cells));
}
