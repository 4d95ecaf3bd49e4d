export const toBlob = ({ buffer, byteOffset, byteLength }: ArrayBufferView): Uint8Array =>
  new Uint8Array(buffer, byteOffset, byteLength);

export const asWords = ({ buffer, byteOffset, byteLength }: Uint8Array): Uint32Array =>
  new Uint32Array(buffer, byteOffset, byteLength / 4);

export const asDoubles = ({ buffer, byteOffset, byteLength }: Uint8Array): Float64Array =>
  new Float64Array(buffer, byteOffset, byteLength / 8);

export const asFloats = ({ buffer, byteOffset, byteLength }: Uint8Array | Uint32Array): Float32Array =>
  new Float32Array(buffer, byteOffset, byteLength / 4);
