// Writes cells into a notebook's JSON. What has not changed keeps its bytes, so that the diff is small.
import { lineEndOf } from '../../../../lib/line-ends.ts';
import { type CellType, INLINE_PICTURE, inlineName } from '../../../../lib/notebook/cells.ts';
import { joined } from '../../../../lib/notebook/outputs.ts';

export interface NewCell {
  /** The index of the cell that this one was. */
  readonly from?: number;
  readonly type: CellType;
  /** Absent if it is as it was. */
  readonly source?: string;
  readonly clearsOutputs: boolean;
}

interface Member {
  readonly key?: string;
  readonly start: number;
  readonly end: number;
}

export const EMPTY_NOTEBOOK = '{\n "cells": [],\n "metadata": {},\n "nbformat": 4,\n "nbformat_minor": 5\n}\n';

/** Found without a pattern, which would run out of stack on a picture's megabytes. */
function endOfString(json: string, start: number): number {
  let at = start + 1;
  while (json[at] !== '"') at += json[at] === '\\' ? 2 : 1;
  return at + 1;
}

/** Where the values are of the object or array that opens at `open`. The JSON must be valid. */
function membersOf(json: string, open: number): Member[] {
  const members: Member[] = [];
  let key: string | undefined;
  let [depth, start, end] = [0, -1, -1];
  for (let at = open + 1; depth >= 0; at++) {
    const char = json.charAt(at);
    if (char <= ' ') continue;
    if (char === '}' || char === ']') depth--;
    if (depth < 0 || (depth === 0 && char === ',')) {
      if (start !== -1) members.push({ key, start, end });
      start = -1;
    } else if (depth === 0 && char === ':') [key, start] = [JSON.parse(json.slice(start, end)), -1];
    else {
      if (start === -1) start = at;
      if (char === '"') at = endOfString(json, at) - 1;
      else if (char === '{' || char === '[') depth++;
      end = at + 1;
    }
  }
  return members;
}

function styleOf(json: string) {
  const [, lineEnd = '', indent = ''] = /^\s*\{(\r?\n)([ \t]*)/.exec(json) ?? [];
  const space = /"cells":( ?)/.exec(json)?.[1] ?? ' ';
  const isAscii = !/\P{ASCII}/u.test(json) && /\\u(?!00[0-7])[\da-f]{4}/i.test(json);
  const escaped = (char: string) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  return {
    string: (text: string) =>
      isAscii ? JSON.stringify(text).replace(/[\x7f-\uffff]/g, escaped) : JSON.stringify(text),
    member: (key: string, value: string) => `${JSON.stringify(key)}:${space}${value}`,
    list([open, close]: '[]' | '{}', items: readonly string[], depth: number): string {
      if (items.length === 0 || !lineEnd) return open + items.join(`,${space}`) + close;
      const inside = lineEnd + indent.repeat(depth + 1);
      return `${open}${inside}${items.join(`,${inside}`)}${lineEnd}${indent.repeat(depth)}${close}`;
    },
  };
}

/** With the old source's line ends, and the data of its inline pictures. */
function asStored(source: string, old: string, pictures: ReadonlyMap<string, string>): string {
  const lineEnd = lineEndOf(old) ?? '\n';
  const whole = source.replace(/…[\da-f]{1,8}…/g, (name) => pictures.get(name) ?? name);
  return whole.replaceAll('\n', lineEnd) + (source && old.endsWith('\n') ? lineEnd : '');
}

export function withCells(json: string, cells: readonly NewCell[], hasIds: boolean): string {
  const all = membersOf(json, json.indexOf('{')).findLast(({ key }) => key === 'cells');
  if (!all) return json;
  const old = membersOf(json, all.start);
  const style = styleOf(json);
  const textOf = ({ start, end }: Member) => json.slice(start, end);
  const pictures = new Map(Array.from(json.matchAll(INLINE_PICTURE), ([data]) => [inlineName(data), data]));

  function write({ from, type, source, clearsOutputs }: NewCell): string {
    const was = from === undefined ? undefined : old[from];
    if (was && source === undefined && !clearsOutputs) return textOf(was);
    const members = was && json[was.start] === '{' ? membersOf(json, was.start) : [];
    const fields = new Map(members.map((member) => [member.key ?? '', textOf(member)]));
    const wasSorted = [...fields.keys()].join() === [...fields.keys()].sort().join();
    fields.set('cell_type', style.string(type));
    if (!was && hasIds) fields.set('id', style.string(crypto.randomUUID().slice(0, 8)));
    if (!fields.has('metadata')) fields.set('metadata', '{}');
    if (source !== undefined) {
      const before: unknown = JSON.parse(fields.get('source') ?? '[]');
      const stored = asStored(source, joined(before), pictures);
      const lines = stored.split(/(?<=\n)/).filter(Boolean);
      fields.set(
        'source',
        typeof before === 'string' ? style.string(stored) : style.list('[]', lines.map(style.string), 3),
      );
    }
    if (type === 'code') fields.set('execution_count', 'null').set('outputs', '[]').delete('attachments');
    else for (const key of ['execution_count', 'outputs']) fields.delete(key);
    const keys = wasSorted ? [...fields.keys()].sort() : [...fields.keys()];
    return style.list(
      '{}',
      keys.map((key) => style.member(key, fields.get(key) ?? '')),
      2,
    );
  }

  const written = cells.map(write);
  if (written.length !== old.length)
    return json.slice(0, all.start) + style.list('[]', written, 1) + json.slice(all.end);
  const spliced = old.map(({ start }, at) => json.slice(old[at - 1]?.end ?? 0, start) + written[at]);
  return spliced.join('') + json.slice(old.at(-1)?.end ?? 0);
}
