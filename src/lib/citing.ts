/** Told to a model wherever it learns how to cite, so that it need not be sent back to find out. */
export const NUMBERS_ARE_CHECKED =
  'Each number in a cited claim must be in the quoted sentence or row, or be worked out from cited numbers, as [calc: 120 - 100 = 20].';

export const CITING_A_SCRIPT = 'Cite what a script worked out as [shell: "its exact output"].';
