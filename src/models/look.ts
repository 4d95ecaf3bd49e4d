import { textOf, toMessage } from '../protocol/index.ts';
import { ModelError } from './provider.ts';
import type { Models } from './roles.ts';
import type { Link, Router } from './router.ts';

const cannotSee = (ids: readonly string[]) =>
  new ModelError(
    'pictures_unsupported',
    `${ids.join(' and ')} ${ids.length > 1 ? 'take' : 'takes'} no pictures. Set HEDDLE_MODEL_VISION to a model that does.`,
  );

export function createLook(router: Router): Models['look'] {
  /** Models that have refused a picture in this run. */
  const blind = new Set<string>();
  return async ({ system, question: text, picture }) => {
    const chain = await router.chain('vision');
    // Opening the local provider's model would load it, and perhaps download it, to no purpose.
    const sighted = chain.filter(({ id, provider }) => provider !== 'local' && !blind.has(id));
    if (sighted.length === 0) throw cannotSee(chain.map(({ id }) => id));
    const ask = async ({ name, model, send }: Link) => {
      try {
        if (!model.sees) throw cannotSee([name.id]);
        return textOf(
          (await send({ system, messages: [toMessage({ role: 'user', text, pictures: [picture] })] })).parts,
        ).trim();
      } catch (error) {
        if (error instanceof ModelError && error.code === 'pictures_unsupported') blind.add(name.id);
        throw error;
      }
    };
    return router.use('vision', ask, { among: sighted });
  };
}
