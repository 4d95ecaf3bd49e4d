import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { defineConfig } from 'vitest/config';
import { BaseSequencer } from 'vitest/node';

const SYSTEM = 'test/**/system/**/*.test.js';

// The workers inherit this. With it, Node strips the types from a file and compiles it only when it has changed.
process.env.NODE_COMPILE_CACHE ??= join(import.meta.dirname, 'node_modules/.cache/compiled');

/** These files take longest, or mostly wait. Begun last, one of them would keep the suite going with a core idle. */
const LONG = /large-output|never-lost|piped-input|compaction|engine\/conversation|tui\.test/;

class LongFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).sort((a, b) => LONG.test(b.moduleId) - LONG.test(a.moduleId));
  }
}

export default defineConfig({
  test: {
    // The system tests run other programs (Chromium, Xvfb, Podman, Postgres, npm, MCP servers), download models, or are long.
    projects: [
      {
        extends: true,
        test: {
          name: 'core',
          setupFiles: 'test/support/setup.js',
          include: ['test/**/*.test.js'],
          exclude: [SYSTEM, 'test/manual/examples/**'],
        },
      },
      { extends: true, test: { name: 'system', include: [SYSTEM] } },
    ],
    // Node itself runs src/, once for each worker. It leaves every line where it is, so stack traces need no map.
    experimental: { viteModuleRunner: false, nodeLoader: false },
    // A worker starts thousands of programs, and each start copies the page tables of its heap.
    execArgv: ['--conditions=heddle-source', '--max-semi-space-size=8'],
    isolate: false,
    globalSetup: 'test/support/build.js',
    // A test often waits for the processes that it has started.
    maxWorkers: availableParallelism() + 2,
    sequence: { sequencer: LongFirst },
    // These only end a test that is stuck, so they leave room for a busy machine.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000 } },
  },
});
