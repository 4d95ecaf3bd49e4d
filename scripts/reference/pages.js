import { BUILT_IN_PACKS } from '../../src/host.ts';
import { Registry } from '../../src/kernel/registry.ts';
import { commandsPage, toolsPage } from './commands.js';
import { configurationPage } from './configuration.js';
import { eventsPage } from './events.js';
import { withProviders } from './providers.js';

/** No context is opened, so nothing of this machine or its configuration can reach a page. */
export function pages(read) {
  const registry = new Registry(BUILT_IN_PACKS);
  return {
    'docs/reference/commands.md': commandsPage(registry.commands()),
    'docs/reference/tools.md': toolsPage(registry.commands()),
    'docs/reference/configuration.md': configurationPage(registry.settings()),
    'docs/reference/events.md': eventsPage(),
    'docs/models.md': withProviders(read('docs/models.md')),
  };
}
