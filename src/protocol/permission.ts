export const PERMISSIONS = ['read', 'write', 'network', 'overwrite', 'destroy'] as const;

/** The classes are a set, not a ladder: each class of a call must be allowed. */
export type Permission = (typeof PERMISSIONS)[number];

export const SURFACES = ['cli', 'model', 'mcp', 'http'] as const;

/** Where a command is offered, and so who is calling. `cli` is a person, or the program that embeds Heddle. */
export type Surface = (typeof SURFACES)[number];

/** A server's client. It reaches only the served workspace, and can loosen no guard. */
export const isRemote = (caller: Surface): boolean => caller === 'http' || caller === 'mcp';

export interface Guards {
  readonly readOnly?: boolean;
  readonly noNetwork?: boolean;
  /** When present, the only tools that the model may use. */
  readonly tools?: readonly string[];
  /** Tools that the model may not use. */
  readonly withheld?: readonly string[];
}

export interface ApprovalRequest {
  readonly command: string;
  readonly input: unknown;
  /** The classes that need consent. */
  readonly permissions: readonly Permission[];
  readonly caller: Surface;
  /** What will happen, in a sentence for a person. */
  readonly summary: string;
  /** Set when a call that is already running waits for a host: those that a yes allows, the one it asked for first. */
  readonly hosts?: readonly string[];
  /** The rule that a person can be offered, so as not to be asked again. */
  readonly rule?: OfferedRule;
}

export interface OfferedRule {
  /** What it covers, to follow the word "allow": "commands that start with `git push`". */
  readonly description: string;
  /** The first words of the shell commands that it covers. */
  readonly prefixes: readonly (readonly string[])[];
}

export type Approval =
  | boolean
  | {
      readonly approved: boolean;
      /** For a refusal. The model is told it. */
      readonly reason?: string;
      /** Extends consent to the same call, or the same hosts, in future. */
      readonly remember?: 'session' | 'always';
      /** With `remember`: the person was shown the request's `rule`, and consents to all that it covers. */
      readonly byRule?: boolean;
    };

/** The further classes of a call whose need of consent is not the usual one. */
export interface Assessment {
  readonly permissions: readonly Permission[];
  /** The classes that a person must be asked about, in place of `overwrite` and `destroy`. */
  readonly ask: readonly Permission[];
  /** Why they are asked. */
  readonly why?: string;
  /** How to allow the call ahead of time. It is said only when nobody is there to ask. */
  readonly advice?: string;
}

/** The only source of consent. It must put the request to a person, or apply a person's standing decision. */
export type Approve = (request: ApprovalRequest, options: { signal: AbortSignal }) => Approval | Promise<Approval>;

export const needsConsent = (permission: Permission): boolean => permission === 'overwrite' || permission === 'destroy';

/** Where work happens. Every path is real, with no links in it. */
export interface Place {
  readonly workspace: string | null;
  readonly extraDirs: readonly string[];
  /** True for a workspace at or above the home folder that nobody named. */
  readonly readOnly: boolean;
}
