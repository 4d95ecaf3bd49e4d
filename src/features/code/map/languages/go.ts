import type { Language } from './language.ts';

const VARIABLE = '(var_spec (identifier) @name) @define.variable';

export const go: Language = {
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
    (source_file (var_declaration [${VARIABLE} (var_spec_list ${VARIABLE})]))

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
};
