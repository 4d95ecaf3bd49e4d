import type { Language } from './language.ts';

const FUNCTION = '[(function_item name: (_) @name) (function_signature_item name: (_) @name)]';
const NAMES = '(type_identifier) @name (scoped_type_identifier name: (_) @name)';
const TYPE = `[${NAMES} (primitive_type) @name (generic_type [${NAMES}])]`;

export const rust: Language = {
  grammar: 'rust',
  extensions: ['.rs'],
  identifiers: ['identifier', 'type_identifier', 'field_identifier', 'shorthand_field_identifier'],
  query: `
    (impl_item body: (declaration_list ${FUNCTION} @define.method))
    (trait_item body: (declaration_list ${FUNCTION} @define.method))
    ${FUNCTION} @define.function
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
    (impl_item type: ${TYPE}) @define.impl
    (impl_item type: (reference_type ${TYPE})) @define.impl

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
};
