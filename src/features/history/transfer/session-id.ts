import * as z from 'zod';

export const sessionId = z
  .string()
  .regex(/^(?!last$)[^\p{C}]{1,128}$/iu, 'expected up to 128 printable characters, and not "last"');
