export interface Language {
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
  readonly gaps: readonly (readonly [gap: RegExp, stand: string])[];
}
