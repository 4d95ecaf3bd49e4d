// What Word, PowerPoint and Excel files have in common: linked parts in a zip file.

import type { DocumentFile } from 'heddle/pack';
import { findAll, type Xml } from './xml.ts';
import { Archive, resolvePart } from './zip.ts';

export interface Links {
  byId(id: string | undefined): string | undefined;
  /** Where a link leads that leaves the file. */
  addressOf(id: string | undefined): string | undefined;
  /** By the last word of the type, which is the same in strict and transitional files. */
  ofType(type: string): string[];
  /** The parts themselves. */
  read(type: string): Promise<Xml[]>;
}

/** The paths of the parts that a part refers to. */
export async function linksOf(archive: Archive, part: string): Promise<Links> {
  const all = findAll(await archive.xml(part.replace(/[^/]*$/, '_rels/$&.rels')), 'Relationship');
  const links = all
    .filter(({ attributes }) => attributes.TargetMode !== 'External')
    .map(({ attributes: { Id, Type = '', Target = '' } }) => ({ Id, Type, path: resolvePart(part, Target) }));
  const paths = new Map(links.map(({ Id, path }) => [Id, path]));
  const ofType = (type: string) => links.filter(({ Type }) => Type.endsWith(`/${type}`)).map(({ path }) => path);
  return {
    byId: (id) => paths.get(id),
    addressOf: (id) =>
      all.find(({ attributes: it }) => it.Id === id && it.TargetMode === 'External')?.attributes.Target,
    ofType,
    read: (type) => Promise.all(ofType(type).map((path) => archive.xml(path))),
  };
}

/** An Office file, with the main part, whose root must have the name that is expected. */
export async function openPackage(file: DocumentFile, rootName: string) {
  const archive = new Archive(file);
  const top = await linksOf(archive, '');
  const [path = ''] = top.ofType('officeDocument');
  const [root] = findAll(await archive.xml(path), rootName);
  if (!root) throw new Error(`it has no ${rootName} in it`);
  const title = findAll(await archive.xml(top.ofType('core-properties')[0]), 'title')[0]?.text.trim() || undefined;
  return { archive, root, title, links: await linksOf(archive, path) };
}
