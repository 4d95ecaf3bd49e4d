import { type Context, HeddleError, isTable, SearchStage } from 'heddle/pack';
import { suggest } from '../../../lib/suggest.ts';
import { searchSettings } from '../settings.ts';

/** A pipeline as it is written: what it derives from or its stages, and options under the name of any stage. */
type Definition = Readonly<Record<string, unknown>> & { readonly from?: string; readonly stages?: readonly string[] };

const BUILT_IN: Readonly<Record<string, Definition>> = {
  keyword: { stages: ['keyword', 'phrase'] },
  vector: { stages: ['vector'] },
  hybrid: { stages: ['keyword', 'vector', 'fuse', 'phrase'], fuse: { weights: { keyword: 0.3, vector: 0.7 } } },
  rerank: { from: 'hybrid', stages: ['keyword', 'vector', 'fuse', 'rerank', 'phrase'] },
};

export interface Pipeline {
  readonly name: string;
  readonly steps: readonly {
    readonly name: string;
    readonly stage: SearchStage;
    readonly options: Record<string, unknown>;
  }[];
}

function merge(base: Definition, own: Definition): Definition {
  const merged = Object.entries(own).map(([key, value]) => {
    const before = base[key];
    return [key, isTable(before) && isTable(value) ? merge(before, value) : value];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

const invalid = (name: string, problem: string) =>
  new HeddleError('invalid_config', `[search.pipelines.${name}]: ${problem}`);

function expand(
  name: string,
  definitions: ReadonlyMap<string, Definition>,
  derived: readonly string[] = [],
): Definition {
  const definition = definitions.get(name);
  const child = derived.at(-1);
  if (!definition) {
    const problem = `There is no pipeline "${name}". ${suggest(name, [...definitions.keys()])}`;
    throw child ? invalid(child, problem) : new HeddleError('invalid_input', problem);
  }
  if (derived.includes(name)) throw invalid(name, `it derives from itself: ${[...derived, name].join(' → ')}.`);
  return definition.from === undefined
    ? definition
    : merge(expand(definition.from, definitions, [...derived, name]), definition);
}

/** A pipeline by its name, or the configured one, with every stage found and its options checked. */
export async function findPipeline(named: string | undefined, ctx: Context): Promise<Pipeline> {
  const { pipeline, pipelines } = await ctx.settings(searchSettings);
  const name = named ?? pipeline;
  const {
    from: _,
    stages,
    ...options
  } = expand(name, new Map(Object.entries(merge(BUILT_IN, pipelines) as Record<string, Definition>)));
  if (!stages) throw invalid(name, 'give it "stages", or the pipeline that it is derived "from".');

  const known = ctx.names(SearchStage);
  const unknown = [...stages, ...Object.keys(options)].find((stage) => !known.includes(stage));
  if (unknown !== undefined) throw invalid(name, `there is no stage "${unknown}". ${suggest(unknown, known)}`);
  const steps = stages.map(async (stageName) => {
    const stage = await ctx.require(SearchStage, stageName);
    const parsed = stage.options?.safeParse(options[stageName] ?? {});
    const [issue] = parsed?.error?.issues ?? [];
    if (issue) throw invalid(name, `bad value for ${[stageName, ...issue.path].join('.')}: ${issue.message}.`);
    return { name: stageName, stage, options: parsed?.data ?? {} };
  });
  return { name, steps: await Promise.all(steps) };
}
