import { findProgram, type HealthCheck, Runner } from 'heddle/pack';
import { installLine, PROGRAMS, WINDOW_MANAGERS } from './programs.ts';
import { findMissing } from './server.ts';

export const checkDesktop: HealthCheck = async (ctx) => {
  const wanted = [...Object.keys(PROGRAMS), ...WINDOW_MANAGERS];
  const inContainer = ctx.place.workspace !== null && (await ctx.require(Runner)).kind === 'container';
  const absent = inContainer ? await findMissing(ctx, wanted) : wanted.filter((name) => !findProgram(name, ctx));
  const manager = WINDOW_MANAGERS.find((program) => !absent.includes(program));
  const missing = [...absent.filter((program) => program in PROGRAMS), ...(manager ? [] : ['openbox'])];
  if (missing.length === 0) return `Xvfb, with ${manager}.`;
  return { missing: `It lacks ${missing.join(', ')}. Install with: ${installLine(missing)}` };
};
