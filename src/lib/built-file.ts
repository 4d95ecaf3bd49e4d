import { fileURLToPath } from 'node:url';

/** A program or a data file that the build puts in `dist/`. This module is two folders deep both as source and bundled. */
export const builtFile = (name: string): string => fileURLToPath(new URL(`../../dist/${name}`, import.meta.url));
