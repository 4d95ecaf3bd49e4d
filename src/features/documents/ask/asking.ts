import type { DocumentIndex } from '../document-index.ts';
import type { Pipeline } from '../search/pipelines.ts';
import type { UsageMeter } from './usage-meter.ts';

/** A question, with all that answering it takes. */
export interface Asking {
  readonly question: string;
  readonly index: DocumentIndex;
  readonly pipeline: Pipeline;
  readonly limit: number;
  /** How much text the model may be given. */
  readonly tokens: number;
  readonly meter: UsageMeter;
  readonly model: string;
  /** Whether the model is the local fallback. */
  readonly isSmall: boolean;
  /** Whether it may take pictures, and whether the user has chosen another model for those. */
  readonly seesPictures: boolean;
  readonly hasVisionRole: boolean;
  /** Warns of each thing once. */
  warn(note: string): void;
  /** Gets the whole answer so far, each time that a statement has passed its check. */
  onText?(text: string): void;
}
