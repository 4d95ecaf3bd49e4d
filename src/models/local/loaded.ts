/** Models in memory, each loaded once. A load that failed is tried again by the next to ask. */
export class Loaded<T extends AsyncDisposable> implements AsyncDisposable {
  readonly #models = new Map<string, Promise<T>>();

  get(key: string, load: () => Promise<T>): Promise<T> {
    const existing = this.#models.get(key);
    if (existing) return existing;
    const model = load();
    this.#models.set(key, model);
    model.catch(() => this.#models.delete(key));
    return model;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    for (const loaded of await Promise.allSettled(this.#models.values())) {
      if (loaded.status === 'fulfilled') await loaded.value[Symbol.asyncDispose]();
    }
  }
}
