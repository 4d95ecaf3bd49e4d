// The parts of ONNX's protocol buffers that a converted model needs. Field numbers are those of onnx.proto.

import { bytesOf } from '../plan.ts';

export const ELEMENT = { float: 1, int8: 3, int64: 7 };

export type Attributes = Readonly<Record<string, number | { float: number } | readonly number[]>>;

export interface Node {
  /** An operator of ONNX, or of ONNX Runtime if it starts with `ms.`. */
  readonly op: string;
  /** An empty name leaves an optional input out. */
  readonly inputs: readonly string[];
  readonly outputs: readonly string[];
  readonly attributes: Attributes;
}

const RUNTIME_DOMAIN = 'com.microsoft';
const IR_VERSION = 8;
const OPSET = 18;
const ATTRIBUTE_TYPE = { float: 1, int: 2, ints: 7 };

function varint(value: number): Buffer {
  const bytes: number[] = [];
  let rest = BigInt.asUintN(64, BigInt(value));
  for (; rest > 127n; rest >>= 7n) bytes.push(Number(rest & 127n) | 128);
  return Buffer.from([...bytes, Number(rest)]);
}

const int = (field: number, value: number) => Buffer.concat([varint(field << 3), varint(value)]);
const float = (field: number, value: number) =>
  Buffer.concat([varint((field << 3) | 5), bytesOf(Float32Array.of(value))]);
const text = (field: number, value: string) => message(field, Buffer.from(value));

function message(field: number, ...pieces: Buffer[]): Buffer {
  const length = pieces.reduce((total, piece) => total + piece.length, 0);
  return Buffer.concat([varint((field << 3) | 2), varint(length), ...pieces]);
}

function attributeValue(value: Attributes[string]): Buffer[] {
  if (typeof value === 'number') return [int(3, value), int(20, ATTRIBUTE_TYPE.int)];
  if ('float' in value) return [float(2, value.float), int(20, ATTRIBUTE_TYPE.float)];
  return [...value.map((item) => int(8, item)), int(20, ATTRIBUTE_TYPE.ints)];
}

const encodeNode = ({ op, inputs, outputs, attributes }: Node) =>
  message(
    1,
    ...inputs.map((name) => text(1, name)),
    ...outputs.map((name) => text(2, name)),
    text(4, op.replace(/^ms\./, '')),
    ...Object.entries(attributes).map(([name, value]) => message(5, text(1, name), ...attributeValue(value))),
    text(7, op.startsWith('ms.') ? RUNTIME_DOMAIN : ''),
  );

/** A matrix of one row, whose length is known only when the model runs. */
function encodeRow(field: number, name: string, element: number, length: string): Buffer {
  const shape = message(2, message(1, int(1, 1)), message(1, text(2, length)));
  return message(field, text(1, name), message(2, message(1, int(1, element), shape)));
}

/** A model without its constants. Its inputs are rows of integers, and its output is a row of floats. */
export const encodeModel = (nodes: readonly Node[], inputs: readonly string[], output: string): Buffer =>
  Buffer.concat([
    int(1, IR_VERSION),
    message(8, text(1, ''), int(2, OPSET)),
    message(8, text(1, RUNTIME_DOMAIN), int(2, 1)),
    message(
      7,
      text(2, 'encoder'),
      ...nodes.map(encodeNode),
      ...inputs.map((name) => encodeRow(11, name, ELEMENT.int64, 'tokens')),
      encodeRow(12, output, ELEMENT.float, 'width'),
    ),
  ]);

export type Values = Float32Array | Int8Array | BigInt64Array;

/** A graph that holds one constant. A parser merges a repeated message, so this can be appended to a model. */
export function encodeConstant(name: string, shape: readonly number[], values: Values): Buffer {
  const element =
    values instanceof Float32Array ? ELEMENT.float : values instanceof Int8Array ? ELEMENT.int8 : ELEMENT.int64;
  const dimensions = shape.map((size) => int(1, size));
  return message(7, message(5, ...dimensions, int(2, element), text(8, name), message(9, bytesOf(values))));
}
