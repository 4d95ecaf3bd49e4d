// The real command line, with the test pack registered beside the built-in ones.
import { enableCompileCache } from 'node:module';
import { join } from 'node:path';

enableCompileCache(join(import.meta.dirname, '../../node_modules/.cache/compiled'));
const { main } = await import('../../dist/cli.js');
const { testPack } = await import('./pack.js');

process.exitCode = await main(process.argv.slice(2), [testPack]);
