// The real command line, with the test pack registered beside the built-in ones.
import { main } from '../../dist/cli.js';
import { testPack } from './pack.js';

process.exitCode = await main(process.argv.slice(2), [testPack]);
