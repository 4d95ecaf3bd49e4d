import { resolve } from 'node:path';
import { Ajv, type ErrorObject } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import formats from 'ajv-formats';
import { type Context, HeddleError, isTable, messageOf, systemCode } from '../../kernel/index.ts';
import { readText } from '../../lib/bounded-file.ts';
import { oneLine } from '../../lib/clip.ts';
import { formatBytes } from '../../lib/format.ts';
import { isRemote, type Terms } from '../../protocol/index.ts';

type Schema = NonNullable<Terms['outputSchema']>;

/** The model is sent all of it. */
const MAX_BYTES = 100_000;
const MAX_PROBLEMS = 8;

const DRAFTS = [
  [/\/draft-0[67]\//, Ajv],
  [/\/2019-09\//, Ajv2019],
  [/\/2020-12\//, Ajv2020],
] as const;

const refused = (problem: string) => new HeddleError('invalid_input', `The output schema cannot be used: ${problem}`);

function describe({ instancePath, message, params }: ErrorObject): string {
  const detail = params.additionalProperty ?? params.allowedValues ?? params.allowedValue;
  return oneLine(
    `${instancePath || 'the value'} ${message}${detail === undefined ? '' : `: ${JSON.stringify(detail)}`}`,
    300,
  );
}

/** Gives a function that lists what is wrong with a value. Throws if the schema is not one. */
export function validatorFor({ $schema: draft = '/2020-12/', ...schema }: Schema): (value: unknown) => string[] {
  const Validator = DRAFTS.find(([name]) => name.test(String(draft)))?.[1];
  if (!Validator) throw refused('its "$schema" must be draft 6, 7, 2019-09 or 2020-12.');
  // With this keyword the validator gives a promise, which would pass for "valid".
  if (schema.$async) throw refused('"$async" is no part of JSON Schema.');
  // The standard lets a schema have keywords of its own, which strict mode would refuse.
  const ajv = new Validator({ strict: false, allErrors: true, logger: false, ownProperties: true });
  formats.default(ajv);
  try {
    if (!ajv.validateSchema(schema)) throw new Error(ajv.errors?.slice(0, 1).map(describe).join(''));
    const validate = ajv.compile(schema);
    return (value) => (validate(value) ? [] : [...new Set(validate.errors?.map(describe))].slice(0, MAX_PROBLEMS));
  } catch (error) {
    throw refused(`${oneLine(messageOf(error), 300)}.`);
  }
}

async function readSchema(file: string, ctx: Context): Promise<unknown> {
  if (isRemote(ctx.caller)) throw refused('give the schema itself, as an object.');
  if (file.trimStart().startsWith('{')) throw refused('put it in a file, and name the file.');
  try {
    return JSON.parse(await readText(resolve(ctx.cwd, file), MAX_BYTES, file));
  } catch (error) {
    if (error instanceof SyntaxError) throw refused(`${file} is not JSON. ${oneLine(error.message, 200)}.`);
    throw refused(systemCode(error) === 'ENOENT' ? `there is no file ${file}.` : messageOf(error));
  }
}

/** The schema that was given, or that a file holds. Throws unless answers can be checked against it. */
export async function loadSchema(given: string | Schema, ctx: Context): Promise<Schema> {
  const schema = typeof given === 'string' ? await readSchema(given, ctx) : given;
  if (!isTable(schema)) throw refused('it must be a JSON object, such as {"type": "string"}.');
  if (Buffer.byteLength(JSON.stringify(schema)) > MAX_BYTES) throw refused(`it is over ${formatBytes(MAX_BYTES)}.`);
  validatorFor(schema);
  return schema;
}
