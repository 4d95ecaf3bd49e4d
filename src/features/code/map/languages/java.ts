import type { Language } from './language.ts';

export const java: Language = {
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
};
