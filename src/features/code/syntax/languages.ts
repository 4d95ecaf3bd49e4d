import { extname } from 'node:path';

export interface Language {
  readonly name: string;
  /** The grammar's name in its file name. */
  readonly grammar: string;
  readonly extensions: readonly string[];
  /** The types of the nodes that are names. */
  readonly identifiers: readonly string[];
  /**
   * Captures a definition as `@define.KIND` with its `@name`, a type that owns it from afar within `@owner`, and an
   * imported module as `@import`. Of two patterns that capture one name, the earlier wins.
   */
  readonly query: string;
  /** Valid syntax that the grammar rejects, each with a stand-in that it accepts. For syntax checks only. */
  readonly gaps: readonly (readonly [gap: RegExp, standIn: string])[];
}

const JS_FUNCTION = '[(arrow_function) (function_expression) (generator_function)]';
const JS_VARIABLE = `(variable_declarator name: [
  (identifier) @name
  (array_pattern (identifier) @name)
  (object_pattern [(shorthand_property_identifier_pattern) @name (pair_pattern value: (identifier) @name)])
]) @define.variable`;
const JS_DECLARATION = `[(lexical_declaration ${JS_VARIABLE}) (variable_declaration ${JS_VARIABLE})]`;

const JS_MEMBER = '[(property_identifier) (private_property_identifier)] @name';

/** What TypeScript's grammar has in common with JavaScript's. */
const JS_QUERY = `
  (function_declaration name: (_) @name) @define.function
  (generator_function_declaration name: (_) @name) @define.function
  (function_expression name: (_) @name) @define.function
  (class_declaration name: (_) @name) @define.class
  (class name: (_) @name) @define.class
  (method_definition name: ${JS_MEMBER}) @define.method
  (pair key: (property_identifier) @name value: ${JS_FUNCTION}) @define.method
  (variable_declarator name: (identifier) @name value: ${JS_FUNCTION}) @define.function
  (assignment_expression left: (member_expression property: (_) @name) right: ${JS_FUNCTION}) @define.function
  (program ${JS_DECLARATION})
  (export_statement ${JS_DECLARATION})

  (import_statement source: (string) @import)
  (export_statement source: (string) @import)
  (call_expression function: (import) arguments: (arguments . (string) @import))
  (call_expression function: (identifier) @callee arguments: (arguments . (string) @import) (#eq? @callee "require"))
`;

const JS_GAPS: Language['gaps'] = [
  [/(?<=\bfrom ?['"][^'"\n]+['"]) with ?\{[^{}]{0,200}\}/g, ''],
  [/(?<=\bimport )defer (?=\*)/g, ''],
  [/\baccessor (?=[#\w$]+ ?[=;:!?\n])/g, ''],
  [/(?<=\bfor (?:await )?\()(?:await )?using(?= [\w$]+ of\b)/g, 'const'],
];

/** A bare ampersand in JSX text or an attribute. Its stand-in is an operator wherever an ampersand is. */
const JSX_GAP: Language['gaps'][number] = [/&/g, '|'];

const javascript: Language = {
  name: 'JavaScript',
  grammar: 'javascript',
  extensions: ['.js', '.jsx', '.mjs', '.cjs'],
  identifiers: [
    'identifier',
    'property_identifier',
    'private_property_identifier',
    'shorthand_property_identifier',
    'shorthand_property_identifier_pattern',
  ],
  query: `${JS_QUERY}
    (field_definition property: ${JS_MEMBER}) @define.field
  `,
  gaps: [...JS_GAPS, JSX_GAP, [/(?<=\w as )(?:null|true|false|void|function|enum|catch)(?=\s*[,}])/g, 'x']],
};

const typescript: Language = {
  name: 'TypeScript',
  grammar: 'typescript',
  extensions: ['.ts', '.mts', '.cts'],
  identifiers: [...javascript.identifiers, 'type_identifier'],
  query: `${JS_QUERY}
    (function_signature name: (_) @name) @define.function
    (abstract_class_declaration name: (_) @name) @define.class
    (interface_declaration name: (_) @name) @define.interface
    (type_alias_declaration name: (_) @name) @define.type
    (enum_declaration name: (_) @name) @define.enum
    (enum_body name: (property_identifier) @name @define.variant)
    (enum_assignment name: (property_identifier) @name) @define.variant
    (internal_module name: (identifier) @name) @define.module
    (method_signature name: ${JS_MEMBER}) @define.method
    (abstract_method_signature name: ${JS_MEMBER}) @define.method
    (public_field_definition name: ${JS_MEMBER}) @define.field
    (required_parameter [(accessibility_modifier) "readonly"] pattern: (identifier) @name) @define.field
    (interface_body (property_signature name: ${JS_MEMBER}) @define.field)
    (type_alias_declaration value: (object_type (property_signature name: ${JS_MEMBER}) @define.field))
    (ambient_declaration (_ (variable_declarator name: (identifier) @name) @define.variable))

    (import_require_clause source: (string) @import)
  `,
  gaps: [
    ...JS_GAPS,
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

const pythonAssignment = (kind: string) => `(expression_statement
  (assignment left: [(identifier) @name (pattern_list (identifier) @name)]) @define.${kind})`;
const PYTHON_METHOD = '(function_definition name: (_) @name) @define.method';
const GO_VARIABLE = '(var_spec (identifier) @name) @define.variable';
const RUST_FUNCTION = '[(function_item name: (_) @name) (function_signature_item name: (_) @name)]';
const RUST_NAMES = '(type_identifier) @name (scoped_type_identifier name: (_) @name)';
const RUST_TYPE = `[${RUST_NAMES} (primitive_type) @name (generic_type [${RUST_NAMES}])]`;

/** To add a language to the code map and the syntax check, add a row. Its grammar must be in @vscode/tree-sitter-wasm. */
export const LANGUAGES: readonly Language[] = [
  typescript,
  // `&` joins types as `|` does, so the stand-in suits them too.
  { ...typescript, grammar: 'tsx', extensions: ['.tsx'], gaps: [...typescript.gaps, JSX_GAP] },
  javascript,
  {
    name: 'Python',
    grammar: 'python',
    extensions: ['.py', '.pyi'],
    identifiers: ['identifier'],
    query: `
      (class_definition body: (block [${PYTHON_METHOD} (decorated_definition ${PYTHON_METHOD})]))
      (function_definition name: (_) @name) @define.function
      (class_definition name: (_) @name) @define.class
      (type_alias_statement . (type [(identifier) @name (generic_type (identifier) @name)])) @define.type
      (class_definition body: (block ${pythonAssignment('field')}))
      (module ${pythonAssignment('variable')})
      (module [(if_statement (block ${pythonAssignment('variable')})) (try_statement (block ${pythonAssignment('variable')}))])

      (import_statement name: [(dotted_name) @import (aliased_import name: (_) @import)])
      (import_from_statement module_name: (_) @import)
      (future_import_statement "__future__" @import)
    `,
    gaps: [
      // A type parameter's default.
      [/=(?<=\b(?:def|class|type) \w+\[[^()\n]{1,200}=)(?=[^=\n]{0,200}(?:=[^=\n]{0,200}){0,4}\] ?[(:=])/g, ','],
      [/^lazy (?=import |from )/gm, ''],
    ],
  },
  {
    name: 'Go',
    grammar: 'go',
    extensions: ['.go'],
    identifiers: ['identifier', 'type_identifier', 'field_identifier', 'package_identifier'],
    query: `
      (function_declaration name: (_) @name) @define.function
      (method_declaration receiver: (_) @owner name: (_) @name) @define.method
      (method_elem name: (_) @name) @define.method
      (type_spec name: (_) @name type: (struct_type)) @define.struct
      (type_spec name: (_) @name type: (interface_type)) @define.interface
      (type_spec name: (_) @name) @define.type
      (type_alias name: (_) @name) @define.type
      (type_spec type: (struct_type (field_declaration_list (field_declaration (field_identifier) @name) @define.field)))
      (source_file (const_declaration (const_spec (identifier) @name) @define.constant))
      (source_file (var_declaration [${GO_VARIABLE} (var_spec_list ${GO_VARIABLE})]))

      (import_spec path: (_) @import)
    `,
    gaps: [
      // A generic alias.
      [/=(?<=^[ \t]*(?:type )?\w+\[\w+(?:, \w+)* [^-+*/%&|^<>:=\n][^\n=]{0,200}\] ?=)/gm, ' '],
      // `new` of a value. An argument that can only be a type needs the grammar's own rule.
      [/\bnew(?=\((?!\**(?:\[|<-|(?:map|chan|struct|interface|func)\b)))/g, 'x'],
      // A group of declarations on one line.
      [/\)(?<=\b(?:var|const|type) \([^()\n]{0,200}\w\))/g, ';)'],
    ],
  },
  {
    name: 'Rust',
    grammar: 'rust',
    extensions: ['.rs'],
    identifiers: ['identifier', 'type_identifier', 'field_identifier', 'shorthand_field_identifier'],
    query: `
      (impl_item body: (declaration_list ${RUST_FUNCTION} @define.method))
      (trait_item body: (declaration_list ${RUST_FUNCTION} @define.method))
      ${RUST_FUNCTION} @define.function
      (struct_item name: (_) @name) @define.struct
      (union_item name: (_) @name) @define.struct
      (enum_item name: (_) @name) @define.enum
      (enum_variant name: (_) @name) @define.variant
      (field_declaration name: (_) @name) @define.field
      (trait_item name: (_) @name) @define.trait
      (type_item name: (_) @name) @define.type
      (associated_type name: (_) @name) @define.type
      (const_item name: (_) @name) @define.constant
      (static_item name: (_) @name) @define.variable
      (mod_item name: (_) @name) @define.module
      (macro_definition name: (_) @name) @define.macro
      (impl_item type: ${RUST_TYPE}) @define.impl
      (impl_item type: (reference_type ${RUST_TYPE})) @define.impl

      (use_declaration argument: (_) @import)
      (extern_crate_declaration name: (_) @import)
      (mod_item name: (_) @import !body)
    `,
    gaps: [
      [/\bsafe (?=fn |static )|\bunsafe (?=static |extern (?:"[\w-]+" ?)?\{)/g, ''],
      [/\btry(?=!)/g, 'x'],
      [/~/g, '!'],
      // An attribute on a field of a pattern.
      [/#\[cfg\([^\]\n]{1,200}\)\]/g, ''],
    ],
  },
  {
    name: 'Java',
    grammar: 'java',
    extensions: ['.java'],
    identifiers: ['identifier', 'type_identifier'],
    query: `
      (class_declaration name: (_) @name) @define.class
      (record_declaration name: (_) @name) @define.class
      (record_declaration parameters: (_ (formal_parameter name: (_) @name) @define.field))
      (interface_declaration name: (_) @name) @define.interface
      (annotation_type_declaration name: (_) @name) @define.interface
      (enum_declaration name: (_) @name) @define.enum
      (enum_constant name: (_) @name) @define.variant
      (method_declaration name: (_) @name) @define.method
      (annotation_type_element_declaration name: (_) @name) @define.method
      (constructor_declaration name: (_) @name) @define.constructor
      (compact_constructor_declaration name: (_) @name) @define.constructor
      (field_declaration (variable_declarator name: (_) @name) @define.field)
      (constant_declaration (variable_declarator name: (_) @name) @define.constant)

      (import_declaration [(identifier) (scoped_identifier)] @import)
    `,
    gaps: [
      [/(?<=\bimport )module (?=\w)/g, ''],
      // A call of another constructor that is not the first statement.
      [/\b(?:super|this)(?=\()/g, 'x'],
      // A record pattern with a qualified name, and several patterns in one case.
      [/(?<=\b(?:case|instanceof) )(?:\w+\.)+(?=\w+\()/g, ''],
      [/(?<=\bcase )(?:[\w.]+ _,\s*)+/g, ''],
      [/@\w+ ?(?=\.\.\.)/g, ''],
    ],
  },
];

export const LANGUAGE_NAMES = [...new Set(LANGUAGES.map(({ name }) => name))].join(', ').replace(/, (?!.*, )/, ' and ');

/** No larger file is parsed. */
export const MAX_SOURCE_BYTES = 2_000_000;

export const languageOf = (path: string): Language | undefined =>
  LANGUAGES.find(({ extensions }) => extensions.includes(extname(path)));
