import type { Language } from './language.ts';

const FUNCTION = '[(arrow_function) (function_expression) (generator_function)]';
const VARIABLE = `(variable_declarator name: [
  (identifier) @name
  (array_pattern (identifier) @name)
  (object_pattern [(shorthand_property_identifier_pattern) @name (pair_pattern value: (identifier) @name)])
]) @define.variable`;
const DECLARATION = `[(lexical_declaration ${VARIABLE}) (variable_declaration ${VARIABLE})]`;

export const MEMBER = '[(property_identifier) (private_property_identifier)] @name';

/** What TypeScript's grammar has in common with this one. */
export const SHARED_QUERY = `
  (function_declaration name: (_) @name) @define.function
  (generator_function_declaration name: (_) @name) @define.function
  (function_expression name: (_) @name) @define.function
  (class_declaration name: (_) @name) @define.class
  (class name: (_) @name) @define.class
  (method_definition name: ${MEMBER}) @define.method
  (pair key: (property_identifier) @name value: ${FUNCTION}) @define.method
  (variable_declarator name: (identifier) @name value: ${FUNCTION}) @define.function
  (assignment_expression left: (member_expression property: (_) @name) right: ${FUNCTION}) @define.function
  (program ${DECLARATION})
  (export_statement ${DECLARATION})

  (import_statement source: (string) @import)
  (export_statement source: (string) @import)
  (call_expression function: (import) arguments: (arguments . (string) @import))
  (call_expression function: (identifier) @callee arguments: (arguments . (string) @import) (#eq? @callee "require"))
`;

export const SHARED_GAPS: Language['gaps'] = [
  [/(?<=\bfrom ?['"][^'"\n]+['"]) with ?\{[^{}]{0,200}\}/g, ''],
  [/(?<=\bimport )defer (?=\*)/g, ''],
  [/\baccessor (?=[#\w$]+ ?[=;:!?\n])/g, ''],
  [/(?<=\bfor (?:await )?\()(?:await )?using(?= [\w$]+ of\b)/g, 'const'],
];

/** A bare ampersand in JSX text or an attribute. Its stand-in is an operator wherever an ampersand is. */
export const JSX_GAP: Language['gaps'][number] = [/&/g, '|'];

export const javascript: Language = {
  grammar: 'javascript',
  extensions: ['.js', '.jsx', '.mjs', '.cjs'],
  identifiers: [
    'identifier',
    'property_identifier',
    'private_property_identifier',
    'shorthand_property_identifier',
    'shorthand_property_identifier_pattern',
  ],
  query: `${SHARED_QUERY}
    (field_definition property: ${MEMBER}) @define.field
  `,
  gaps: [...SHARED_GAPS, JSX_GAP, [/(?<=\w as )(?:null|true|false|void|function|enum|catch)(?=\s*[,}])/g, 'x']],
};
