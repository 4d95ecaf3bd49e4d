import type { Approval, ApprovalRequest } from '../protocol/index.ts';
import { fieldsOf, isByModel } from './describe.ts';

// The words in which every front end asks for consent.

/** The command line, if that is what a request is about. */
export function commandLineOf({ command, input }: ApprovalRequest): string | undefined {
  const { command: line } = fieldsOf(input);
  return (command === 'shell' || command === 'check') && typeof line === 'string' ? line : undefined;
}

/** Whether it is for a server that the user runs, to which a plain yes holds for the session. */
export const isForUsersServer = ({ hosts }: ApprovalRequest): boolean => hosts?.[0]?.startsWith('localhost:') ?? false;

/** What Heddle wants, in a sentence that the command line or the call's arguments follow. */
export function headlineOf(request: ApprovalRequest): string {
  const { command, permissions, hosts } = request;
  if (isForUsersServer(request)) return `Heddle wants to use your server at ${hosts?.[0]}:`;
  if (hosts) return `This command wants to connect to ${hosts[0]}:`;
  if (command === 'git hooks') return 'A command has changed what your git runs. To keep that change:';
  const who = isByModel(request) ? 'Heddle wants' : 'Heddle is about';
  const isLine = commandLineOf(request) !== undefined;
  const action = `${who} to ${isLine ? 'run this' : `${isByModel(request) ? 'use' : 'run'} ${command}`}`;
  if (permissions.includes('destroy'))
    return `${action}${isLine ? ' outside the sandbox, where it' : ', which'} cannot be undone:`;
  if (permissions.includes('overwrite')) return `${action}, which could change what undo cannot bring back:`;
  return `${action}${permissions.includes('network') ? ' with the whole network open to it' : ''}:`;
}

/** The ways to keep a yes, each as what follows "Yes, and". There are none for a command that the person typed. */
export function waysToKeep(request: ApprovalRequest): { value: 'session' | 'always'; text: string }[] {
  if (!isByModel(request)) return [];
  const what = request.rule?.description ?? 'the same call';
  const always = { value: 'always', text: `always allow ${what} in this project` } as const;
  return isForUsersServer(request) ? [always] : [{ value: 'session', text: `allow ${what} for this session` }, always];
}

/** The answer of a person who has chosen one of `waysToKeep`. */
export const keeping = (remember: 'session' | 'always'): Approval => ({ approved: true, remember, byRule: true });
