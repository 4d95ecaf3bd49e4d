import { namedTableOf, shapeOf, toJsonSchema } from '../../src/kernel/index.ts';
import { code, codes, page, plain, table } from './markdown.js';
import { MCP_SERVER_KEYS } from './mcp-server-keys.ts';
import { defaultOf, described, typeOf } from './schema.js';

const SAMPLES = [
  true,
  false,
  1,
  20,
  2000,
  1e9,
  ['x'],
  ['x.example'],
  ['low'],
  [{ command: 'x' }],
  'none',
  'low',
  'x',
  'X',
  'a/x',
  'b/x',
  'local/auto',
  'local/x',
  'https://x.example',
];

/** The rule is a function of the value and of the user's own, so it is asked about each pair of samples that the key takes. */
function trustOf(settings, key, schema) {
  if (!settings.needsTrust) return '';
  const json = toJsonSchema(schema);
  const fallback = schema.safeParse(undefined).data;
  const values = [...new Set([...SAMPLES, ...(json.enum ?? []), fallback])].filter(
    (value) => value !== undefined && schema.safeParse(value).success,
  );
  // The default alone would make a guarded key look harmless.
  if (values.every((value) => value === fallback))
    throw new Error(`No sample fits ${settings.section}.${key}. Add one in scripts/reference/configuration.js.`);
  const answers = values.flatMap((value) => [undefined, ...values].map((own) => settings.needsTrust(key, value, own)));
  return answers.every(Boolean) ? 'yes' : answers.some(Boolean) ? 'some values' : '';
}

const unwrap = (schema) => (schema.def.innerType ? unwrap(schema.def.innerType) : schema);

function rowsOf(settings, schema, path = []) {
  const each = namedTableOf(schema);
  if (each) {
    const withVariables = [...new Set(Object.values(settings.env))].map((key) => key.split('.'));
    return [
      ...rowsOf(settings, each, ['NAME']),
      ...withVariables.flatMap(([name, key]) => rowsOf(settings, shapeOf(each)[key], [name, key])),
    ];
  }
  const shape = shapeOf(schema);
  if (shape) return Object.entries(shape).flatMap(([name, child]) => rowsOf(settings, child, [...path, name]));
  const key = path.join('.');
  const full = `${settings.section}.${key}`;
  const notes = [settings.joined?.includes(key) && 'Joined', settings.isSecret?.(key) && 'Secret'].filter(Boolean);
  const meaning = [plain(described(schema.description, `The key ${full}`)), ...notes].join('. ');
  const named = (type, trust) => [code(`${key}.NAME`), type, '', '', trust, meaning];

  if (full === 'mcp.servers') {
    const trust = (field) => (settings.needsTrust(`${key}.NAME.${field}`, 'x') ? 'yes' : '');
    const fields = Object.entries(MCP_SERVER_KEYS).map(([field, [type, fallback, text]]) => [
      code(`${key}.NAME.${field}`),
      type,
      defaultOf(fallback),
      '',
      trust(field),
      text,
    ]);
    return [named('table', ''), ...fields];
  }
  const { valueType } = unwrap(schema).def;
  if (shapeOf(valueType)) return [named('table', ''), ...rowsOf(settings, valueType, [...path, 'NAME'])];
  if (valueType) return [named(typeOf(toJsonSchema(valueType)), trustOf(settings, `${key}.NAME`, valueType))];

  const variables = Object.keys(settings.env ?? {}).filter((variable) => settings.env[variable] === key);
  const fallback = defaultOf(schema.safeParse(undefined).data);
  const trust = trustOf(settings, key, schema);
  return [[code(key), typeOf(toJsonSchema(schema)), fallback, codes(variables), trust, meaning]];
}

export const configurationPage = (sections) =>
  page(
    'Configuration reference',
    'the settings in src/',
    `Every key of \`heddle.toml\` and \`config.toml\`. [Configuration](../configuration.md) says where the files are, and which source wins.`,
    `- **Variable.** Of several for one key, the first that is set wins.
- **Trust.** Whether a workspace's file must be trusted to set the key; no, where it is blank. [Trust](../configuration.md#trust) says which values "some values" are.
- **Joined** marks a list that is joined across sources, where another would be replaced.
- **Secret** marks a value that is never shown or stored.`,
    sections
      .toSorted((a, b) => (a.section < b.section ? -1 : 1))
      .map((settings) => [
        `## [${settings.section}]`,
        settings.pinned ? 'A run keeps the values that it started with, across a resume.' : [],
        table(['Key', 'Type', 'Default', 'Variable', 'Trust', 'Meaning'], rowsOf(settings, settings.schema)),
      ]),
  );
