import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

const SYSTEM = 'test/**/system/**/*.test.js';

export default defineConfig({
  test: {
    // The system tests run other programs (Chromium, Xvfb, Podman, Postgres, npm, MCP servers), download models, or are long.
    projects: [
      {
        extends: true,
        test: { name: 'core', include: ['test/**/*.test.js'], exclude: [SYSTEM, 'test/manual/examples/**'] },
      },
      { extends: true, test: { name: 'system', include: [SYSTEM] } },
    ],
    // A test mostly waits for the processes that it has started.
    maxWorkers: availableParallelism() + 1,
    // These only end a test that is stuck, so they leave room for a busy machine.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 30_000 } },
    // The tests run the bundle as users get it, not a transformed copy.
    server: { deps: { external: [/\/dist\//] } },
  },
});
