import { LIVE, RESULT, SHAPES, STORED } from './event-fields.ts';
import { code, page, table } from './markdown.js';

function fieldRow([name, field]) {
  if (Array.isArray(field)) {
    const [type, meaning] = field;
    return [code(name), type.replace(/[A-Z]\w+/, (shape) => `[${shape}](#${shape.toLowerCase()})`), meaning];
  }
  const choices = Object.entries(field).map(([word, meaning]) => `${code(word)}: ${meaning}.`);
  return [code(name), 'string', choices.join(' ')];
}

const sections = (entries) =>
  Object.entries(entries).map(([name, [meaning, fields]]) => [
    `### ${name}`,
    meaning,
    table(['Field', 'Type', 'Meaning'], Object.entries(fields).map(fieldRow)),
  ]);

export const eventsPage = () =>
  page(
    'Event reference',
    'scripts/reference/event-fields.ts, which tsc holds to src/protocol/events.ts',
    `These are the events of \`heddle run --json\`, of [the library](../library.md), of [the HTTP stream](../servers.md#the-event-stream) and of a pack's
[\`Watcher\`](../packs.md#hooks). Each event of a run has \`type\`, \`runId\` and \`seq\`, its position in the run's journal. Ignore types and
fields that you do not know, since later versions add them. A field with \`?\` may be absent.`,
    '## Stored events',
    'These are read off the journal, so `heddle runs events` gives them again. Their `seq` rises with gaps.',
    sections({ ...STORED, ...RESULT }),
    '## Live events',
    `These are never stored. Each repeats the \`seq\` of the last stored event, or has 0 before the first. Any command may emit
them, and outside a run they have no \`runId\` or \`seq\`.`,
    sections(LIVE),
    '## Objects',
    sections(SHAPES),
  );
