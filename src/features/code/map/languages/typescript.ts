import { JSX_GAP, javascript, MEMBER, SHARED_GAPS, SHARED_QUERY } from './javascript.ts';
import type { Language } from './language.ts';

export const typescript: Language = {
  grammar: 'typescript',
  extensions: ['.ts', '.mts', '.cts'],
  identifiers: [...javascript.identifiers, 'type_identifier'],
  query: `${SHARED_QUERY}
    (function_signature name: (_) @name) @define.function
    (abstract_class_declaration name: (_) @name) @define.class
    (interface_declaration name: (_) @name) @define.interface
    (type_alias_declaration name: (_) @name) @define.type
    (enum_declaration name: (_) @name) @define.enum
    (enum_body name: (property_identifier) @name @define.variant)
    (enum_assignment name: (property_identifier) @name) @define.variant
    (internal_module name: (identifier) @name) @define.module
    (method_signature name: ${MEMBER}) @define.method
    (abstract_method_signature name: ${MEMBER}) @define.method
    (public_field_definition name: ${MEMBER}) @define.field
    (required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name) @define.field
    (interface_body (property_signature name: ${MEMBER}) @define.field)
    (type_alias_declaration value: (object_type (property_signature name: ${MEMBER}) @define.field))
    (ambient_declaration (_ (variable_declarator name: (identifier) @name) @define.variable))

    (import_require_clause source: (string) @import)
  `,
  gaps: [
    ...SHARED_GAPS,
    [/(?<=\bexport )type (?=\*)/g, ''],
    [/(?<=(?:[<,]|\*\/)\s{0,20})(?:in out|in|out) (?=[A-Z])/g, ''],
    [/\bimport\(\s*(['"])[^'"\n]+\1\s*\)/g, 'x'],
    [/(?<=\bkeyof )readonly /g, ''],
    [/(?<=^[ \t]{1,20})global(?= \{)/gm, 'namespace x'],
    [/\b(?:abstract|accessor)(?=\??:)|\busing(?= ?[=.:,;)])|(?<=\()(?:any|string|number)(?=\) ?=>)/g, 'x'],
    [/(?<=\bexport default function) ?(?=[(<])/g, ' x'],
    [/(?<=\[)type(?= in )/g, 'x'],
    // A tuple's label that is a keyword elsewhere.
    [
      /(?<=[[,]\s{0,20}(?:\.\.\.)?)(?:module|namespace|type|get|set|async|declare|readonly|any|string|number|boolean|symbol|object)(?=\??:)/g,
      'x',
    ],
    // Generic call signatures that no semicolon parts.
    [
      /(?<=[\w>\])}](?:[ \t]*\n){1,3}(?:[ \t]*(?:\/\/|\/?\*).*\n){0,99}[ \t]*)<(?=(?:const )?[A-Z]\w*(?:>\(|,| extends | = )|\n)/g,
      'x<',
    ],
  ],
};

export const tsx: Language = {
  ...typescript,
  grammar: 'tsx',
  extensions: ['.tsx'],
  // `&` joins types as `|` does, so the stand-in suits them too.
  gaps: [...typescript.gaps, JSX_GAP],
};
