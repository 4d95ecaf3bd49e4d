import { runInNewContext } from 'node:vm';
import type { JsonSchemaType } from '@modelcontextprotocol/client';
import { CfWorkerJsonSchemaValidator } from '@modelcontextprotocol/client/validators/cf-worker';
import { isTable, type Table } from 'heddle/pack';
import * as z from 'zod';
import { oneLine } from '../../../lib/clip.ts';

const ONLY_LEADS_ON = /(does not match schema|A subschema had errors|did not match schema)\.$/;
/** A schema's pattern can take for ever, and only `node:vm` can stop one that has started. */
const LONGEST_CHECK_MS = 200;

/** What is wrong with a value, if anything. Where the schema is beyond the validator, the server is left to judge. */
function complaintAbout(value: unknown, schema: Table): string | undefined {
  const draft = /draft-04/.test(String(schema.$schema)) ? '4' : undefined;
  try {
    const validate = new CfWorkerJsonSchemaValidator({ draft }).getValidator(structuredClone(schema) as JsonSchemaType);
    const check = () => validate(JSON.parse(JSON.stringify(value))).errorMessage;
    const message: string | undefined = runInNewContext('check()', { check }, { timeout: LONGEST_CHECK_MS });
    const problems = message?.split(/; (?=#)/);
    const causes = problems?.filter((problem, index) => index === problems.length - 1 || !ONLY_LEADS_ON.test(problem));
    return causes?.map((cause) => cause.replace(/^#(: |\/)/, '').replace(/\bInstance\b/, 'The value')).join(' ');
  } catch {
    return undefined;
  }
}

/** A command's input that shows a server's own schema, and validates against it. A conversion to Zod would lose some of it. */
export function inputFor(schema: Table): z.ZodObject {
  const { $schema, $defs, definitions, anyOf, oneOf, allOf } = schema;
  const parts = [anyOf, oneOf, allOf, schema].flat().filter(isTable);
  const properties = Object.fromEntries(parts.flatMap((part) => Object.entries(part.properties ?? {})));
  const loose = JSON.parse(JSON.stringify({ $schema, $defs, definitions, properties }));
  // By this the kernel tells a null that is meant from one that stands for an argument left out.
  const field = (name: string) =>
    z
      .unknown()
      .refine((value) => value !== null || !complaintAbout({ [name]: null }, loose))
      .optional();
  const input = z
    .looseObject(Object.fromEntries(Object.keys(properties).map((name) => [name, field(name)])))
    .superRefine((value, issues) => {
      const complaint = complaintAbout(value, schema);
      if (complaint) issues.addIssue(oneLine(complaint, 1000));
    });
  return Object.defineProperty(input, 'toJSONSchema', { value: () => schema });
}
