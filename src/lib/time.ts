/** Milliseconds on a monotonic clock. `performance.now` would load nine of Node's modules at start-up. */
export const nowMs = (): number => process.uptime() * 1000;
