import { Display, definePack, HealthCheck, provide } from 'heddle/pack';
import { screenAct } from './act.ts';
import { createDesktop, Desktop } from './desktop.ts';
import { sightCommands, sightProvisions } from './sight/index.ts';

export const screenPack = definePack({
  name: 'screen',
  commands: [...sightCommands, screenAct],
  provides: [
    provide(Desktop, createDesktop, { lifetime: 'run' }),
    provide(Display, (ctx) => ctx.require(Desktop), { lifetime: 'run' }),
    provide(HealthCheck, async () => (await import('./health.ts')).checkDesktop, { name: 'desktop' }),
    ...sightProvisions,
  ],
});
