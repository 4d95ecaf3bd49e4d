import { isTable } from '../../kernel/index.ts';
import { parseJson } from '../../lib/json.ts';
import type { Report } from './protocol.ts';

/** Far more than any report takes. A longer line is not the supervisor's. */
const MAX_LINE_LENGTH = 1000;
const NEWLINE = 10;

/** Takes a supervisor's output, chunk by chunk. A program's bytes are passed on as they come, and never copied. */
export function reportReader(onReport: (report: Report) => void): (chunk: Buffer) => void {
  let line = '';
  let owed: { readonly type: 'stdout' | 'stderr'; readonly id: number; bytes: number } | undefined;

  function takeLine(): void {
    const report = parseJson(line);
    line = '';
    if (!isTable(report)) return;
    const { type, id, data } = report;
    if (type === 'exit' || type === 'reply') onReport(report as Report);
    else if ((type === 'stdout' || type === 'stderr') && Number.isSafeInteger(data) && Number(data) > 0)
      owed = { type, id: Number(id), bytes: Number(data) };
  }

  return (chunk) => {
    for (let at = 0; at < chunk.length; ) {
      if (owed) {
        const data = chunk.subarray(at, at + owed.bytes);
        at += data.length;
        owed.bytes -= data.length;
        onReport({ type: owed.type, id: owed.id, data });
        if (owed.bytes === 0) owed = undefined;
      } else {
        const found = chunk.indexOf(NEWLINE, at);
        const end = found < 0 ? chunk.length : found;
        line += chunk.toString('latin1', at, Math.min(end, at + MAX_LINE_LENGTH - line.length));
        at = end + 1;
        if (found >= 0) takeLine();
      }
    }
  };
}
