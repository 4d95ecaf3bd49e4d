import type { Collection, Index } from '../search-index.ts';

/** An index's collections, each opened once. One that fails to open is tried again when it is next asked for. */
export abstract class OpenCollections<Opened extends Collection> implements Index {
  protected readonly opened = new Map<string, Promise<Opened>>();

  abstract has(name: string): Promise<boolean>;
  protected abstract create(name: string): Promise<Opened>;

  open<Facts, Where>(name: string): Promise<Collection<Facts, Where>> {
    let opening = this.opened.get(name);
    if (!opening) {
      opening = this.create(name);
      this.opened.set(name, opening);
      opening.catch(() => this.opened.delete(name));
    }
    return opening as Promise<Collection> as Promise<Collection<Facts, Where>>;
  }
}
