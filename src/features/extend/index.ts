import {
  CallHook,
  CommandSource,
  definePack,
  HealthCheck,
  LentFolders,
  provide,
  providePrompts,
  RunHooks,
  SubAgents,
  Veto,
} from 'heddle/pack';
import { agentsInstructions, agentsPrompts, subAgents } from './agents/agents.ts';
import { commandsPrompts } from './commands/built-in.ts';
import { expandCommand, listCommands } from './commands/commands.ts';
import { mcpInstructions, mcpServers } from './mcp/command-source.ts';
import { mcpList } from './mcp/mcp-list.ts';
import { mcpOutput, mcpPrompts } from './mcp/mcp-output.ts';
import { mcpLogin, mcpLogout } from './mcp/oauth/commands.ts';
import { hideStoredTokens } from './mcp/oauth/credentials.ts';
import { mcpSettings } from './mcp/settings.ts';
import { packSettings } from './packs/added.ts';
import { packsAdd, packsDoctor, packsLink, packsList, packsNew, packsRemove } from './packs/commands.ts';
import { guardPackFolders, packsHealth, warnOfAbsentPacks } from './packs/hooks.ts';
import { giveNestedRules, rulesInstructions, rulesPrompts } from './rules/hooks.ts';
import { ruleSettings } from './rules/sources.ts';
import { hookFolder, hooksAfterTool, hooksBeforeTool, shellHooks } from './shell-hooks/hooks.ts';
import { hookSettings } from './shell-hooks/settings.ts';
import { skillSettings } from './skills/skill.ts';
import { listSkills, readSkill, skillFolders, skillsInstructions, skillsPrompts } from './skills/skills.ts';

// For start-up, which registers the packs that a user has added.
export { type AddedPacks, addedPacks, withoutUnclaimed } from './packs/added.ts';
export { loadAddedPacks } from './packs/hooks.ts';

/** It is listed before the workspace's pack, so that a hook runs outside the call's snapshot, which may be of one file alone. */
export const afterToolPack = definePack({
  name: 'hooks',
  provides: [provide(CallHook, () => hooksAfterTool, { name: 'hooks' })],
});

/** The ways in which a user adds to Heddle: rules, Markdown commands, skills, sub-agents, hooks, MCP servers and packs. */
export const extendPack = definePack({
  name: 'extend',
  settings: [ruleSettings, skillSettings, hookSettings, mcpSettings, packSettings],
  commands: [
    listCommands,
    listSkills,
    readSkill,
    mcpList,
    mcpLogin,
    mcpLogout,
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

    provide(RunHooks, () => ({ expandGoal: expandCommand }), { name: 'commands' }),
    provide(RunHooks, () => ({ instructions: agentsInstructions }), { name: 'agents' }),
    provide(SubAgents, () => subAgents, { name: 'agents' }),

    provide(Veto, () => hooksBeforeTool, { name: 'hooks' }),
    provide(RunHooks, () => shellHooks, { name: 'hooks' }),
    provide(LentFolders, () => hookFolder, { name: 'hooks' }),

    provide(CommandSource, (ctx) => ctx.require(mcpServers), { name: 'mcp', lifetime: 'run' }),
    provide(RunHooks, () => ({ instructions: mcpInstructions, beforeStart: hideStoredTokens }), { name: 'mcp' }),
    provide(HealthCheck, async () => (await import('./mcp/launch.ts')).checkServers, { name: 'mcp' }),

    provide(RunHooks, () => ({ beforeStart: warnOfAbsentPacks }), { name: 'packs' }),
    provide(CallHook, () => guardPackFolders, { name: 'packs' }),
    provide(HealthCheck, () => packsHealth, { name: 'packs' }),

    ...providePrompts({ ...rulesPrompts, ...skillsPrompts, ...commandsPrompts, ...agentsPrompts, ...mcpPrompts }),
  ],
});
