import { describe, onTestFinished } from 'vitest';
import { indexContract } from './support/index-contract.js';
import { openIndex } from './support/open-index.js';
import { tempFolder } from './support/world.js';

async function indexAt(home) {
  const { index, close } = await openIndex(home);
  onTestFinished(close);
  return index;
}

describe('the contract', () => indexContract(() => indexAt(tempFolder())));
