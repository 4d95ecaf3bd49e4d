// What Heddle and its supervisor say to each other, one JSON object a line. A request's bytes are in base64. A report's
// follow its line, where `data` is their number, since as text they would swell the heaps at both ends.

export type Request =
  | {
      readonly type: 'spawn';
      readonly id: number;
      readonly argv: readonly string[];
      readonly cwd: string;
      readonly resident?: boolean;
      readonly env: Readonly<Record<string, string>>;
      /** Variables of the supervisor's own that the program does not get. */
      readonly unset: readonly string[];
      readonly terminal?: { readonly columns: number; readonly rows: number };
    }
  /** With `shared`, the loopback is the user's too, and only a listener of the run's own will do. */
  | { readonly type: 'connect'; readonly id: number; readonly port: number; readonly shared: boolean }
  /** Has each connection to a port of the loopback handed over, until `disconnect`. With 0, any free port will do. */
  | { readonly type: 'listen'; readonly id: number; readonly port: number }
  | { readonly type: 'write'; readonly id: number; readonly data: string }
  | { readonly type: 'end' | 'interrupt' | 'disconnect'; readonly id: number }
  /** Answered by a `reply` under its own `id`. */
  | { readonly type: 'kill'; readonly id: number; readonly target: number }
  | { readonly type: 'busy'; readonly id: number };

export type Report =
  | { readonly type: 'stdout' | 'stderr'; readonly id: number; readonly data: Buffer }
  | { readonly type: 'exit'; readonly id: number; readonly code: number }
  /** A listener has a connection, whose id is negative. */
  | { readonly type: 'accepted'; readonly id: number; readonly connection: number }
  /** With id 0, the supervisor says that it is ready. `foreign` says that a port is another program's, and `port` is a listener's. */
  | {
      readonly type: 'reply';
      readonly id: number;
      readonly yes: boolean;
      readonly foreign?: boolean;
      readonly port?: number;
    };
