import { isTable } from '../../kernel/index.ts';
import { bracketedSpans, parseLoosely } from '../../lib/json.ts';
import { type CallPart, callsOf, type Decision, type ToolSpec, textOf } from '../../protocol/index.ts';

// Local servers often fail to lift a model's call out of its text.

const WRAPPERS = /<\/?tool_calls?>|\[TOOL_CALLS\]|<\|python_tag\|>/g;
const CALL_START = /(<tool_calls?>|\[TOOL_CALLS\]|<\|python_tag\|>)\s*([{[<]|\w+[([{]|$)|<function[= ]|<invoke name=/;
const QUOTED_CODE = /```.*?```|`[^`\n]*`/gs;

function toCall(value: unknown): Omit<CallPart, 'id'> | undefined {
  if (!isTable(value) || typeof value.name !== 'string') return undefined;
  const { name, arguments: args = value.parameters, parameters: _, type: __, id: ___, ...others } = value;
  if (args === undefined || Object.keys(others).length > 0) return undefined;
  return { type: 'call', name, args: typeof args === 'string' ? args : JSON.stringify(args) };
}

/** The calls in a text that is made of whole calls and nothing else. Words around a call could make it an example. */
async function parseCalls(text: string): Promise<CallPart[] | undefined> {
  const spans = bracketedSpans(text).filter((span) => span.text !== '[TOOL_CALLS]');
  const rest = spans.reduce((left, span) => left.replace(span.text, ''), text).replace(WRAPPERS, '');
  if (spans.length === 0 || rest.trim() !== '') return undefined;
  const calls = (await Promise.all(spans.map(parseLoosely))).flat().map(toCall);
  if (!calls.every((call) => call !== undefined)) return undefined;
  const distinct = new Map(calls.map((call) => [JSON.stringify(call), call]));
  return Array.from(distinct.values(), (call, index) => ({ ...call, id: `text_call_${index}` }));
}

/** A whole reply that begins like a call of a real tool, in JSON or in Python, with or without a fence. */
function startsLikeCall(text: string, tools: readonly ToolSpec[]): boolean {
  const bare = /^```\w*\n((?:(?!```).)*)(```)?$/s.exec(text)?.[1]?.trim() ?? text;
  const name =
    /^\[?\s*\{\s*["'](?:name|tool)["']\s*:\s*["']([\w-]+)["']\s*,\s*["'](?:arguments|parameters|args)["']|^\[?([\w-]+)\(.*\)\]?$/s.exec(
      bare,
    );
  return (
    tools.some((tool) => tool.name === (name?.[1] ?? name?.[2])) ||
    (bare !== text && CALL_START.exec(bare)?.index === 0)
  );
}

/** Turns a call that was written as text into a real one, or else marks it, so that it is never taken as the answer. */
export async function recoverTextCalls(decision: Decision, tools: readonly ToolSpec[]): Promise<Decision> {
  if (callsOf(decision.parts).length > 0 || tools.length === 0) return decision;
  const [, thought, said = ''] = /^(?:\s*<think>(.*?)<\/think>)?(.*)$/s.exec(textOf(decision.parts)) ?? [];
  const text = said.trim();
  const reasoning = decision.parts.filter(({ type }) => type === 'reasoning');
  if (thought?.trim()) reasoning.push({ type: 'reasoning', text: thought.trim() });
  const plain: Decision =
    thought === undefined ? decision : { ...decision, parts: [...reasoning, { type: 'text', text }] };

  if (!CALL_START.test(text.replace(QUOTED_CODE, ' code ')) && !startsLikeCall(text, tools)) return plain;
  const calls = await parseCalls(text);
  return calls ? { ...decision, parts: [...reasoning, ...calls] } : { ...plain, miswritten: true };
}
