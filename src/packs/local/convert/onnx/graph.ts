import type { Plan, Step } from '../plan.ts';
import type { StoredTensor } from '../safetensors.ts';
import { type Attributes, ELEMENT, encodeConstant, encodeModel, type Node, type Values } from './format.ts';

/** How many weights share a scale. The runtime scales the activations in the same blocks, which contains outliers. */
const BLOCK = 128;
const ZERO = 128;
/** Has the runtime multiply in 8 bits. */
const INT8_ACCURACY = 4;

function quantise(values: Float32Array, block: number): { bytes: Uint8Array; scales: Float32Array } {
  const bytes = new Uint8Array(values.length);
  const scales = new Float32Array(values.length / block);
  for (let start = 0; start < values.length; start += block) {
    let largest = 0;
    for (let i = start; i < start + block; i++) largest = Math.max(largest, Math.abs(values[i] as number));
    scales[start / block] = largest / 127;
    const factor = largest && 127 / largest;
    for (let i = start; i < start + block; i++) bytes[i] = (values[i] as number) * factor + ZERO + 0.5;
  }
  return { bytes, scales };
}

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
    const [rows = 0, width = 0] = stored.shape;
    const [bytes, scales] = this.#quantised(stored, width, [rows, width], [rows, 1]);
    const floats = this.op('Cast', [this.op('Gather', [bytes, indices])], { to: ELEMENT.float });
    return this.op('Mul', [this.op('Sub', [floats, this.float(ZERO)]), this.op('Gather', [scales, indices])]);
  }

  linear(part: string, input: string): string {
    const stored = this.#stored(`${part}.weight`);
    const [N = 0, K = 0] = stored.shape;
    const block = K % BLOCK === 0 ? BLOCK : 32;
    const weights = this.#quantised(stored, block, [N, K / block, block], [N, K / block]);
    const attributes = { K, N, bits: 8, block_size: block, accuracy_level: INT8_ACCURACY };
    const product = this.op('ms.MatMulNBits', [input, ...weights], attributes);
    const [bias] = this.#bias(part);
    return bias ? this.op('Add', [product, bias]) : product;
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

  #quantised(stored: StoredTensor, block: number, shape: number[], scalesShape: number[]): [string, string] {
    const names: [string, string] = [`${stored.name}.bytes`, `${stored.name}.scales`];
    const encode = (values: Float32Array) => {
      const { bytes, scales } = quantise(values, block);
      return [encodeConstant(names[0], shape, bytes), encodeConstant(names[1], scalesShape, scales)];
    };
    this.#steps.push({ stored, encode });
    return names;
  }
}
