import { type StoredEvent, showsFailure } from '../../protocol/index.ts';

export type Finished = Extract<StoredEvent, { type: 'tool.finished' }>;

/** A hold's own words are meant for the model. */
export const HELD = 'Held back once, so that the model checks what this acts on.';

/** To a person, a command that ran and exited with an error has failed too. */
export const hasFailed = ({ outcome, evidence }: Finished): boolean => outcome === 'failed' || showsFailure(evidence);
