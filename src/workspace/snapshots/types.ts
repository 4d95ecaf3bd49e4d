export interface FileVersion {
  readonly kind: 'file' | 'link';
  readonly mode: number;
  /** A file's bytes or a link's target. Undefined if it was too large to keep. */
  readonly content: Buffer | undefined;
}

export interface FileChange {
  /** Grows with each change in one `root`. */
  readonly id: number;
  /** False if it was made while a background job ran, or after a crash, and so may be someone else's. */
  readonly certain: boolean;
  /** False if it was only seen to change while a command ran, and so may be someone else's too. */
  readonly named: boolean;
  readonly root: string;
  /** Relative to `root`, with forward slashes. */
  readonly path: string;
  readonly before: FileVersion | undefined;
  readonly after: FileVersion | undefined;
}

/** A file that a run has left otherwise than it found it. */
export interface ChangedFile {
  /** Its real path. */
  readonly path: string;
  readonly existed: boolean;
  readonly exists: boolean;
  /** Output that git ignores, which is not the run's work. */
  readonly ignored: boolean;
  /** Whether it is still as the run left it. */
  readonly stands: boolean;
  /** The `id` of its last change. */
  readonly lastChange: number;
  /** If it changed between steps, as a background job's files do, the last step before that. */
  readonly uncertainSince?: number;
}

/** Real paths in the workspace that others would have to walk it for. */
export interface Outline {
  readonly protected: readonly string[];
  /** Python environments, and the folders that a tool can make again. */
  readonly installed: readonly string[];
}
