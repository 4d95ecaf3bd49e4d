import {
  CallHook,
  CommandSource,
  definePack,
  HealthCheck,
  LentFolders,
  provide,
  providePrompts,
  RunHooks,
} from 'heddle/pack';
import { mcpInstructions, mcpServers } from './mcp/command-source.ts';
import { mcpList } from './mcp/mcp-list.ts';
import { mcpOutput, mcpPrompts } from './mcp/mcp-output.ts';
import { mcpSettings } from './mcp/settings.ts';
import { packSettings } from './packs/added.ts';
import { packsAdd, packsDoctor, packsLink, packsList, packsNew, packsRemove } from './packs/commands.ts';
import { guardPackFolders, packsHealth, warnOfAbsentPacks } from './packs/hooks.ts';
import { giveNestedRules, rulesInstructions, rulesPrompts } from './rules/hooks.ts';
import { ruleSettings } from './rules/sources.ts';
import { skillSettings } from './skills/skill.ts';
import { listSkills, readSkill, skillFolders, skillsInstructions, skillsPrompts } from './skills/skills.ts';

// For start-up, which registers the packs that a user has added.
export { type AddedPacks, addedPacks, withoutUnclaimed } from './packs/added.ts';
export { loadAddedPacks } from './packs/hooks.ts';

/** The four ways in which a user adds to Heddle: rules, skills, MCP servers and packs. */
export const extendPack = definePack({
  name: 'extend',
  settings: [ruleSettings, skillSettings, mcpSettings, packSettings],
  commands: [
    listSkills,
    readSkill,
    mcpList,
    mcpOutput,
    packsAdd,
    packsRemove,
    packsList,
    packsDoctor,
    packsNew,
    packsLink,
  ],
  provides: [
    provide(RunHooks, () => ({ instructions: rulesInstructions }), { name: 'rules' }),
    provide(CallHook, giveNestedRules, { name: 'rules', lifetime: 'run' }),

    provide(RunHooks, () => ({ instructions: skillsInstructions }), { name: 'skills' }),
    provide(LentFolders, () => skillFolders, { name: 'skills' }),

    provide(CommandSource, (ctx) => ctx.require(mcpServers), { name: 'mcp', lifetime: 'run' }),
    provide(RunHooks, () => ({ instructions: mcpInstructions }), { name: 'mcp' }),
    provide(HealthCheck, async () => (await import('./mcp/launch.ts')).checkServers, { name: 'mcp' }),

    provide(RunHooks, () => ({ beforeStart: warnOfAbsentPacks }), { name: 'packs' }),
    provide(CallHook, () => guardPackFolders, { name: 'packs' }),
    provide(HealthCheck, () => packsHealth, { name: 'packs' }),

    ...providePrompts({ ...rulesPrompts, ...skillsPrompts, ...mcpPrompts }),
  ],
});
