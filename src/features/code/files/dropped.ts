const MAX_ENTRIES_NAMED = 10;

/** What a change did to a file's secrets. */
export interface Dropped {
  /** The entries whose hidden values the file no longer has. */
  readonly dropped?: readonly string[];
}

export function showDropped({ dropped }: Dropped): string {
  if (!dropped) return '';
  const more = dropped.length > MAX_ENTRIES_NAMED ? ` and ${dropped.length - MAX_ENTRIES_NAMED} more` : '';
  const names = `${dropped.slice(0, MAX_ENTRIES_NAMED).join(', ')}${more}`;
  return ` This removed or overwrote the hidden values of: ${names}. If that was not meant, tell the user.`;
}
