// What one `shell` call printed, which is how a claim cites what a script has worked out.
import type { Shown } from './check.ts';

/** A line that the command spells out was typed by the model, and not worked out. */
export const shownOutput = (command: string, observation: string): Shown => ({
  source: 'shell',
  title: 'Computed by a script',
  computed: true,
  // Each line stands alone, as a sentence does.
  text: observation
    .split('\n')
    .filter((line) => !command.includes(line.trim()))
    .join('\n\n'),
  locate: () => ({}),
});
