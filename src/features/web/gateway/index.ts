import { defineService } from 'heddle/pack';

/** A run's one way onto the web, for `fetch` and the browser alike. It loads on first use. */
export const webGateway = defineService('run', async (ctx) => (await import('./gateway.ts')).Gateway.open(ctx));
