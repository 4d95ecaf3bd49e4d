import type { ReadFault } from 'heddle/pack';

/** Not a `HeddleError`, which would bring the kernel into every worker. */
export const fault = (code: ReadFault, message: string): Error => Object.assign(new Error(message), { code });
