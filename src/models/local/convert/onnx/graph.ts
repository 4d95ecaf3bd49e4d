import type { Plan, Step } from '../plan.ts';
import type { StoredTensor } from '../safetensors.ts';
import { type Attributes, ELEMENT, encodeConstant, encodeModel, type Node, type Values } from './format.ts';

interface Quantised {
  readonly bytes: Int8Array;
  /** What each row's bytes must be multiplied by. */
  readonly scales: Float32Array;
}

/** Rounds each row of a matrix to integers from `-top` to `top`. */
function quantise(values: Float32Array, rows: number, top: number): Quantised {
  const width = values.length / rows;
  const bytes = new Int8Array(values.length);
  const scales = new Float32Array(rows);
  for (let row = 0, start = 0; row < rows; row++, start += width) {
    let largest = 0;
    for (let i = start; i < start + width; i++) largest = Math.max(largest, Math.abs(values[i] as number));
    scales[row] = largest / top;
    const factor = largest && top / largest;
    for (let i = start; i < start + width; i++) bytes[i] = Math.floor((values[i] as number) * factor + 0.5);
  }
  return { bytes, scales };
}

function transpose(bytes: Int8Array, rows: number): Int8Array {
  const width = bytes.length / rows;
  const result = new Int8Array(bytes.length);
  for (let row = 0; row < rows; row++) {
    for (let i = 0; i < width; i++) result[i * rows + row] = bytes[row * width + i] as number;
  }
  return result;
}

/** Weights have 7 bits, because on a processor without VNNI a sum of two products of 8 bits can overflow. */
const TOP = { table: 127, weight: 63 };

/** Builds the computation for one text. Each method adds to it, and gives the name of its result. */
export class Graph {
  readonly #tensors: ReadonlyMap<string, StoredTensor>;
  readonly #nodes: Node[] = [];
  readonly #constants: Buffer[] = [];
  readonly #steps: Step[] = [];

  constructor(tensors: readonly StoredTensor[]) {
    // A model with a head has its body under the name of its architecture.
    this.#tensors = new Map(tensors.map((tensor) => [tensor.name.replace(/^(bert|model)\./, ''), tensor]));
  }

  op(op: string, inputs: readonly string[], attributes: Attributes = {}): string {
    const output = `value${this.#nodes.length}`;
    this.#nodes.push({ op, inputs, outputs: [output], attributes });
    return output;
  }

  /** Cuts each token's vector into equal parts. */
  split(input: string, count: number): string[] {
    const outputs = Array.from({ length: count }, (_, i) => `value${this.#nodes.length}.${i}`);
    this.#nodes.push({ op: 'Split', inputs: [input], outputs, attributes: { axis: 2, num_outputs: count } });
    return outputs;
  }

  constant(values: Values, shape: readonly number[] = [values.length]): string {
    const name = `constant${this.#constants.length}`;
    this.#constants.push(encodeConstant(name, shape, values));
    return name;
  }

  float(value: number): string {
    return this.constant(Float32Array.of(value), []);
  }

  integer(value: number): string {
    return this.constant(BigInt64Array.of(BigInt(value)));
  }

  /** A tensor of the model, at full precision. */
  weight(name: string): string {
    const stored = this.#stored(name);
    this.#steps.push({ stored, encode: (values) => [encodeConstant(name, stored.shape, values)] });
    return name;
  }

  /** The rows of a large table, which is kept in 8 bits. */
  lookUp(part: string, indices: string): string {
    const stored = this.#stored(`${part}.weight`);
    const [rows = 0] = stored.shape;
    const encode = (values: Float32Array) => {
      const { bytes, scales } = quantise(values, rows, TOP.table);
      return [
        encodeConstant(`${part}.bytes`, stored.shape, bytes),
        encodeConstant(`${part}.scales`, [rows, 1], scales),
      ];
    };
    this.#steps.push({ stored, encode });
    const floats = this.op('Cast', [this.op('Gather', [`${part}.bytes`, indices])], { to: ELEMENT.float });
    return this.op('Mul', [floats, this.op('Gather', [`${part}.scales`, indices])]);
  }

  /** A dense layer, multiplied in integers. */
  linear(part: string, input: string): string {
    const stored = this.#stored(`${part}.weight`);
    const [rows = 0, width = 0] = stored.shape;
    const encode = (values: Float32Array) => {
      const { bytes, scales } = quantise(values, rows, TOP.weight);
      return [
        encodeConstant(`${part}.bytes`, [width, rows], transpose(bytes, rows)),
        encodeConstant(`${part}.scales`, [rows], scales),
      ];
    };
    this.#steps.push({ stored, encode });
    // The runtime rounds all tokens on one scale. Levelling them first keeps one large token from blurring the rest.
    const largest = this.op('ReduceMax', [this.op('Abs', [input]), this.integer(2)]);
    const scale = this.op('Max', [largest, this.float(1e-12)]);
    const levelled = this.op('Div', [input, scale]);
    const product = this.op('ms.DynamicQuantizeMatMul', [levelled, `${part}.bytes`, `${part}.scales`]);
    const result = this.op('Mul', [product, scale]);
    const [bias] = this.#bias(part);
    return bias ? this.op('Add', [result, bias]) : result;
  }

  norm(part: string, input: string, epsilon: number): string {
    const inputs = [input, this.weight(`${part}.weight`), ...this.#bias(part)];
    return this.op('LayerNormalization', inputs, { epsilon: { float: epsilon } });
  }

  firstToken(input: string): string {
    return this.op('Gather', [input, this.integer(0)], { axis: 1 });
  }

  finish(inputs: readonly string[], result: string, output: string): Plan {
    const last: Node = { op: 'Identity', inputs: [result], outputs: [output], attributes: {} };
    const model = encodeModel([...this.#nodes, last], inputs, output);
    return { header: Buffer.concat([model, ...this.#constants]), steps: this.#steps };
  }

  #stored(name: string): StoredTensor {
    const stored = this.#tensors.get(name);
    if (!stored) throw new Error(`it has no tensor ${name}`);
    return stored;
  }

  #bias(part: string): string[] {
    return this.#tensors.has(`${part}.bias`) ? [this.weight(`${part}.bias`)] : [];
  }
}
