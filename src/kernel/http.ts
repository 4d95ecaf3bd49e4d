import type { HttpClient } from './http-client.ts';
import { defineService } from './services.ts';

export type { HttpRequest, HttpResponse } from './http-client.ts';

export type Http = HttpClient;

/** The one client for every outgoing request. It loads on first use. */
export const Http = defineService<Http>('host', async ({ env }) => (await import('./http-client.ts')).createHttp(env));
