/** The `mcp__SERVER` of a name that is that, or `mcp__SERVER__TOOL`. The server's part never holds two underscores in a row. */
export const mcpServerOf = (name: string): string | undefined =>
  /^(mcp__[a-zA-Z\d-]+(?:_[a-zA-Z\d-]+)*)(?:__[\w-]+)?$/.exec(name)?.[1];
