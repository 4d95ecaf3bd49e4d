// An agent that applies one patch, and other roles that approve everything. What is left of a verdict is set by code.
import { call, startModel } from '../../test/support/model-server.js';

const AGREEABLE = /^(met|task|pass|approve|fix|change)/;
const APPLIED = 'The patch is applied.';

/** The most agreeable value that fits a JSON schema. */
function agree(schema, key) {
  if ('const' in schema) return schema.const;
  if (schema.enum) return schema.enum.find((value) => AGREEABLE.test(value)) ?? schema.enum[0];
  const [option] = schema.anyOf ?? schema.oneOf ?? [];
  if (option) return agree(option, key);
  const [type] = [schema.type].flat();
  if (type === 'object')
    return Object.fromEntries(Object.entries(schema.properties ?? {}).map(([name, part]) => [name, agree(part, name)]));
  if (type === 'array') {
    const length = Math.min(schema.maxItems ?? Infinity, Math.max(schema.minItems ?? 0, 2));
    return Array.from({ length }, () => agree(schema.items, key));
  }
  // A planner's reply would end the run before any work.
  return { boolean: true, integer: 1, number: 1 }[type] ?? (key === 'reply' ? '' : 'What was asked for is done.');
}

function approve({ response_format, tools = [] }) {
  if (response_format?.json_schema) return JSON.stringify(agree(response_format.json_schema.schema));
  const report = tools.find((tool) => tool.function.name === 'report');
  return report ? call('report', agree(report.function.parameters)) : 'Everything is met.';
}

/** `seen` gets the requests by role, whether the patch applied, and when the agent first answered. */
export async function startAgreeableModel(patch, roles) {
  const seen = { requests: {}, applied: false, answered: undefined };
  const command = `git apply --whitespace=nowarn <<'END_OF_PATCH' && echo '${APPLIED}'\n${patch}END_OF_PATCH`;
  const { url, close } = await startModel(({ model, body, results }) => {
    seen.requests[model] = (seen.requests[model] ?? 0) + 1;
    if (model !== 'agent') return approve(body);
    if (results.length === 0) return call('shell', { command });
    seen.applied ||= results[0].includes(APPLIED);
    seen.answered ??= performance.now();
    return 'I made the change.';
  });
  // Each role has a model of its own name, which is how its requests are told apart.
  const models = roles.map((role) => [`HEDDLE_MODEL_${role.toUpperCase()}`, `compatible/${role}`]);
  const env = { HEDDLE_BASE_URL: `${url}/v1`, HEDDLE_MODEL: 'compatible/other', ...Object.fromEntries(models) };
  return { seen, env, close };
}
