import { type Context, outputLimitOf } from 'heddle/pack';

export const WEB_GROUP = {
  name: 'web',
  description: 'read web pages and PDFs by address, and search if set up',
  // A small model never thinks of loading it, and a large one is saved a step.
  cue: /\bhttps?:\/\/\S/i,
};

/** Leaves room for the marks around untrusted text, and the note that says how to see more. */
export const outputRoom = (ctx: Context): number => outputLimitOf(ctx) - 400;
