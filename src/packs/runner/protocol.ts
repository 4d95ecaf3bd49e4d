// What Heddle and its supervisor say to each other, one JSON object a line. Bytes are in base64.

export type Order =
  | {
      readonly type: 'spawn';
      readonly id: number;
      readonly argv: readonly string[];
      readonly cwd: string;
      readonly resident?: boolean;
      readonly env: Readonly<Record<string, string>>;
      readonly terminal?: { readonly columns: number; readonly rows: number };
    }
  | { readonly type: 'connect'; readonly id: number; readonly port: number }
  | { readonly type: 'write'; readonly id: number; readonly data: string }
  | { readonly type: 'end' | 'interrupt'; readonly id: number }
  /** Answered by a `reply` under its own `id`. */
  | { readonly type: 'kill'; readonly id: number; readonly target: number }
  | { readonly type: 'busy'; readonly id: number };

export type Report =
  | { readonly type: 'stdout' | 'stderr'; readonly id: number; readonly data: string }
  | { readonly type: 'exit'; readonly id: number; readonly code: number }
  /** With id 0, the supervisor says that it is ready. */
  | { readonly type: 'reply'; readonly id: number; readonly yes: boolean };
