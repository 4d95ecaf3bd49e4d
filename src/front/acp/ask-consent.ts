import { randomUUID } from 'node:crypto';
import type { PermissionOption } from '@agentclientprotocol/sdk';
import type { Approval, Approve } from '../../protocol/index.ts';
import { describeArguments, speaksForItself } from '../describe.ts';
import { commandLineOf, headlineOf, isForUsersServer, keeping, waysToKeep } from '../describe-consent.ts';
import type { Editor } from './editor.ts';
import { block, prose } from './markdown.ts';
import type { Calls } from './tool-calls.ts';

const ONCE: PermissionOption = { optionId: 'once', name: 'Allow once', kind: 'allow_once' };
const REFUSE: PermissionOption = { optionId: 'refuse', name: 'Refuse', kind: 'reject_once' };

const toOption = ({ value, text }: { value: string; text: string }): PermissionOption => ({
  optionId: value,
  name: text.charAt(0).toUpperCase() + text.slice(1),
  kind: 'allow_always',
});

function approvalOf(chosen: string | undefined): Approval {
  return chosen === 'session' || chosen === 'always' ? keeping(chosen) : chosen === ONCE.optionId;
}

/** Puts a request for consent to the editor's user. Anything but one of the offered ways to allow it is a refusal. */
export const approverFor =
  (editor: Editor, calls: Calls): Approve =>
  async (request, { signal }) => {
    signal.throwIfAborted();
    const { command, input, summary } = request;
    const yes = isForUsersServer(request) ? { ...ONCE, name: 'Allow for this session' } : ONCE;
    const options = [yes, ...waysToKeep(request).map(toOption), REFUSE];
    const given = commandLineOf(request) ?? describeArguments(input).join('\n');
    const content = [
      prose(headlineOf(request)),
      ...(given ? [block(given)] : []),
      ...summary.split('\n').map((line) => prose(line.trim())),
    ];
    const about = {
      ...calls.describe(command, input),
      ...(speaksForItself(request) ? { title: summary } : { content }),
    };
    // A download, a typed command and a delegate's call are not in the editor's list.
    const listed = calls.idFor(request);
    const toolCall = { ...about, toolCallId: listed ?? randomUUID(), status: 'pending' } as const;
    if (!listed) calls.list(toolCall);

    let approval: Approval = false;
    try {
      const { sessionId } = editor;
      const outcome = (await editor.ask('session/request_permission', { sessionId, toolCall, options }, signal))
        ?.outcome;
      const chosen = options.find(({ optionId }) => outcome?.outcome === 'selected' && outcome.optionId === optionId);
      approval = approvalOf(chosen?.optionId);
      return approval;
    } finally {
      const { toolCallId } = toolCall;
      if (!listed) calls.update({ toolCallId, status: approval ? 'completed' : 'failed' });
      else if (approval) calls.update({ toolCallId, status: 'in_progress', content: [] });
    }
  };
