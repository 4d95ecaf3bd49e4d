import {
  CallHook,
  CollectionOwner,
  type Context,
  definePack,
  provide,
  providePrompts,
  Readers,
  RunHooks,
  SearchStage,
  warning,
} from 'heddle/pack';
import { proseOfJson } from '../../lib/json-answer.ts';
import { unknownCollection } from './collections.ts';
import { ask } from './commands/ask.ts';
import { editDocx, editWordFiles } from './commands/edit-docx.ts';
import { evalRetrieval } from './commands/eval-retrieval.ts';
import { indexDocuments } from './commands/index-documents.ts';
import { search } from './commands/search.ts';
import { sourcesCollections, sourcesList, sourcesRemove } from './commands/sources.ts';
import { answerWithDocument, urgeSections, writeDocument } from './commands/write-document.ts';
import { writeDocx } from './commands/write-docx.ts';
import { prompts } from './prompts.ts';
import { builtInReaders } from './readers/built-in-readers.ts';
import { readerSettings, searchSettings } from './settings.ts';
import { checkReports, followReports } from './writing/report/hooks.ts';

const STAGES = ['keyword', 'vector', 'fuse', 'phrase', 'rerank'] as const;

/** An answer with no bracket in it loads none of this. */
const checkCitations: RunHooks['beforeFinish'] = async (finishing, run) => {
  const answer = run.state.terms.outputSchema ? proseOfJson(finishing.answer) : finishing.answer;
  if (!answer.includes('[')) return undefined;
  return (await import('./cite/check-text.ts')).reviewCitations({ ...finishing, answer }, run);
};

/** The run would simply have no `search`. */
async function warnOfUnknown(ctx: Context): Promise<void> {
  const unknown = await unknownCollection(ctx);
  if (unknown?.kind === 'failed') ctx.emit(warning(unknown.reason));
}

/** Reading files of many formats, indexing and searching them, answers with checked citations, and long documents. */
export const documentsPack = definePack({
  name: 'documents',
  settings: [readerSettings, searchSettings],
  commands: [
    indexDocuments,
    search,
    ask,
    sourcesList,
    sourcesCollections,
    sourcesRemove,
    evalRetrieval,
    writeDocument,
    writeDocx,
    editDocx,
  ],
  provides: [
    provide(Readers, async (ctx) => (await import('./readers/readers.ts')).openReaders(ctx)),
    ...builtInReaders,
    ...STAGES.map((name) => provide(SearchStage, async () => (await import('./search/stages.ts'))[name], { name })),
    // It sees the answer after the next one has, and adds to its citations.
    provide(RunHooks, () => ({ translateCall: editWordFiles, beforeFinish: checkReports }), { name: 'reports' }),
    provide(CallHook, () => followReports, { name: 'reports' }),
    provide(RunHooks, () => ({ beforeStart: warnOfUnknown, beforeFinish: checkCitations }), { name: 'citations' }),
    provide(RunHooks, () => ({ reminder: urgeSections, beforeRequest: answerWithDocument }), { name: 'writing' }),
    provide(CollectionOwner, async () => (await import('./store-copy.ts')).owner, { name: 'documents' }),
    ...providePrompts(prompts),
  ],
});
