import type { Language } from './language.ts';

const assigned = (kind: string) => `(expression_statement
  (assignment left: [(identifier) @name (pattern_list (identifier) @name)]) @define.${kind})`;
const FUNCTION = '(function_definition name: (_) @name) @define.method';

export const python: Language = {
  grammar: 'python',
  extensions: ['.py', '.pyi'],
  identifiers: ['identifier'],
  query: `
    (class_definition body: (block [${FUNCTION} (decorated_definition ${FUNCTION})]))
    (function_definition name: (_) @name) @define.function
    (class_definition name: (_) @name) @define.class
    (type_alias_statement . (type [(identifier) @name (generic_type (identifier) @name)])) @define.type
    (class_definition body: (block ${assigned('field')}))
    (module ${assigned('variable')})
    (module [(if_statement (block ${assigned('variable')})) (try_statement (block ${assigned('variable')}))])

    (import_statement name: [(dotted_name) @import (aliased_import name: (_) @import)])
    (import_from_statement module_name: (_) @import)
    (future_import_statement "__future__" @import)
  `,
  gaps: [
    // A type parameter's default.
    [/=(?<=\b(?:def|class|type) \w+\[[^()\n]{1,200}=)(?=[^=\n]{0,200}(?:=[^=\n]{0,200}){0,4}\] ?[(:=])/g, ','],
    [/^lazy (?=import |from )/gm, ''],
  ],
};
