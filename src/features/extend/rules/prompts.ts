import type { Prompt } from 'heddle/pack';

export const prompts: Readonly<Record<string, Prompt>> = {
  'rules.user': ({ rules }) =>
    `Follow the user's rules for every project, below. Where a project's rules or the user's own words disagree, those win.\n\n${rules}`,

  'rules.briefing': ({ rules }) =>
    `Follow the project's rules below. Each file covers its folder and those under it, or just the paths in its front matter. One in .claude covers the folder around that, and an import covers what its importer does. Where they disagree, the deeper file wins, and the user's own words win over all.\n\n${rules}`,

  'rules.nested': ({ folder, rules }) =>
    `The project has further rules for ${folder}/ and the folders under it. Follow them there, also in what you have just done.\n\n${rules}`,
};
