import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.js'],
    testTimeout: 60_000,
    // The tests run the bundle as users get it, not a transformed copy.
    server: { deps: { external: [/\/dist\//] } },
  },
});
