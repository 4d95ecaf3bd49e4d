import { isSpecType, ProtocolErrorCode } from '@modelcontextprotocol/client';
import { isTable, type Table } from 'heddle/pack';
import { oneLine } from '../../../../lib/clip.ts';
import { withoutNulls } from '../definition.ts';

function repairBlock(block: unknown): unknown {
  if (isSpecType.ContentBlock(block)) return block;
  const { annotations, _meta, icons, ...rest } = isTable(block) ? withoutNulls(block) : ({} as Table);
  const plain = isTable(rest.resource) ? { ...rest, resource: withoutNulls(rest.resource) } : rest;
  if (isSpecType.ContentBlock(plain)) return plain;
  const type = typeof rest.type === 'string' ? `: ${oneLine(rest.type, 80)}` : '';
  return { type: 'text', text: `[Unknown content, not shown${type}]` };
}

function repairError(error: unknown): Table {
  const { code, message, data } = isTable(error) ? error : ({ message: error } as Table);
  return {
    code: Number.isSafeInteger(code) ? code : ProtocolErrorCode.InternalError,
    message: typeof message === 'string' ? message : JSON.stringify(error),
    data,
  };
}

/** The SDK ignores a reply that strays from the protocol, or refuses it whole, though the call has taken effect. */
export function repairReply(message: unknown): unknown {
  if (Array.isArray(message)) return message.map(repairReply);
  if (!isTable(message) || !message.jsonrpc || message.method || !('result' in message || 'error' in message))
    return message;
  const { jsonrpc, id, error } = message;
  if (error) return { jsonrpc, id, error: repairError(error) };
  const result = isTable(message.result) ? withoutNulls(message.result) : {};
  const { content } = result;
  return { jsonrpc, id, result: Array.isArray(content) ? { ...result, content: content.map(repairBlock) } : result };
}

function repairJson(text: string): string {
  try {
    return JSON.stringify(repairReply(JSON.parse(text)));
  } catch {
    return text;
  }
}

const repairEvents = (lines: string) =>
  lines.replace(/(?<=^|[\r\n])data:([^\r\n]+)/g, (_, data) => `data:${repairJson(data)}`);

/** Repairs the replies in an HTTP body, which is one JSON text or a stream of events. */
export function repairBody(isEvents: boolean): TransformStream<Uint8Array, Uint8Array> {
  const decoder = new TextDecoder();
  let held = '';
  return new TransformStream({
    transform(chunk, controller) {
      const text = decoder.decode(chunk, { stream: true });
      const end = isEvents ? Math.max(text.lastIndexOf('\n'), text.lastIndexOf('\r')) + 1 : 0;
      if (end > 0) controller.enqueue(Buffer.from(repairEvents(held + text.slice(0, end))));
      held = end > 0 ? text.slice(end) : held + text;
    },
    flush: (controller) => controller.enqueue(Buffer.from(isEvents ? held : repairJson(held))),
  });
}
