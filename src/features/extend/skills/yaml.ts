// A dynamic import of the package itself would give only a default export, since it is CommonJS.
export { parse } from 'yaml';
