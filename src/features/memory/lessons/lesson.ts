export const MAX_LESSONS = 200;
export const MAX_SOURCES = 20;
export const LONGEST_TEXT = 300;
export const LONGEST_TOPIC = 80;

export interface Origin {
  readonly runId: string;
  readonly sessionId: string;
  /** In ISO 8601, in UTC. */
  readonly at: string;
}

export interface Lesson {
  readonly id: string;
  /** The kind of work that it bears on, such as "running the tests". */
  readonly topic: string;
  readonly text: string;
  /** The runs that taught it, oldest first. There is at least one. */
  readonly sources: readonly Origin[];
}

export const newId = (): string =>
  Math.floor(Math.random() * 2 ** 32)
    .toString(16)
    .padStart(8, '0');

export const latestSource = ({ sources }: Lesson): Origin => sources.at(-1) as Origin;

export const newestFirst = (a: Lesson, b: Lesson): number =>
  Date.parse(latestSource(b).at) - Date.parse(latestSource(a).at) || (a.id < b.id ? -1 : 1);

/** The collection of a workspace's lessons. */
export const shelfName = (workspace: string): string => `lessons ${workspace}`;
