export { HeddleError, messageOf, systemCode } from '../lib/errors.ts';
export * from './command.ts';
export { CommandSource, sourcesOf } from './command-sources.ts';
export { type Configuration, configure, configureOnly } from './configuration.ts';
export { couldBeConsented, seekConsent } from './consent.ts';
export * from './contract.ts';
export * from './current-run.ts';
export * from './errors.ts';
export * from './front-end.ts';
export * from './guards.ts';
export * from './hooks.ts';
export * from './http.ts';
export { assessCall, parseInput, vetoOf } from './invoke.ts';
export { API_VERSION, definePack, type Pack } from './pack.ts';
export * from './place.ts';
export * from './prompt.ts';
export { followRef, inputSchema, toJsonSchema } from './schema.ts';
export { defineService, type Provision, provide, requireAll } from './services.ts';
export { keysOfSection, type SettingKey } from './setting-keys.ts';
export {
  defineSettings,
  environmentLayer,
  isTable,
  type Layer,
  leaves,
  namedTableOf,
  type Settings,
  shapeOf,
  type Table,
  valueAt,
  withValue,
} from './settings.ts';
export * from './settings-files.ts';
