import type { Prompt } from '../../contracts/index.ts';

export const prompts: Readonly<Record<string, Prompt>> = {
  'rules.briefing': ({ rules }) =>
    `Follow the project's rules below. Each file covers its folder and those under it. Where they disagree, the deeper file wins, and the user's own words win over all.\n\n${rules}`,

  'rules.nested': ({ folder, rules }) =>
    `The project has further rules for ${folder}/ and the folders under it. Follow them there, also in what you have just done.\n\n${rules}`,
};
