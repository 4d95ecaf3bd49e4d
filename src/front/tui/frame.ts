import { CURSOR_MARKER, FAKE_CURSOR_END, FAKE_CURSOR_START } from '@earendil-works/pi-tui/dist/tui.js';
import { visibleWidth } from '@earendil-works/pi-tui/dist/utils.js';

/** The live rows at the end of the screen, or a part of them. */
export interface Frame {
  readonly rows: readonly string[];
  readonly cursor?: { readonly row: number; readonly column: number };
}

/** Editors turn tabs into spaces. A pasted Makefile must arrive as it was, so this stands in for them meanwhile. */
export const TAB = '␉';

/** Takes the place of the cursor out of the rows of an editor, so that the terminal's own can be put there. */
export function frameOf(rendered: readonly string[]): Frame {
  const row = rendered.findIndex((line) => line.includes(CURSOR_MARKER));
  const column = visibleWidth(rendered[row]?.split(CURSOR_MARKER)[0] ?? '');
  const rows = rendered.map((line) =>
    line.replace(CURSOR_MARKER, '').replace(FAKE_CURSOR_START, '').replace(FAKE_CURSOR_END, '').trimEnd(),
  );
  return { rows, cursor: row === -1 ? undefined : { row, column } };
}

/** One below another. The last that has a cursor keeps it. */
export const stacked = (...parts: readonly (Frame | readonly string[])[]): Frame =>
  parts.reduce<Frame>(
    (above, part) => {
      const { rows, cursor } = 'rows' in part ? part : { rows: part, cursor: undefined };
      return {
        rows: [...above.rows, ...rows],
        cursor: cursor ? { ...cursor, row: above.rows.length + cursor.row } : above.cursor,
      };
    },
    { rows: [] },
  );
