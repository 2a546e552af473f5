// The stored runs, the edits that are not stored yet, and the queue of requests that change them.

import { requestJson } from "../requests.js";

/**
 * Dispatches "change". A draft is `{run, name, text, expected, error}`: `expected` has the texts of
 * its run when it was typed, and `error` is set once the server has refused it.
 */
export class RunStore extends EventTarget {
  /** Why drafts could not be sent, as a `RequestError`. */
  failure = null;
  #queue = Promise.resolve();
  #tracked = [];

  constructor(url, grid) {
    super();
    this.url = url;
    // The start of the path is the server's key, which changes when it restarts.
    this.storageKey = `drafts ${url.split("/c/").at(-1)}`;
    this.drafts = new Map(JSON.parse(sessionStorage.getItem(this.storageKey)));
    this.#setGrid(grid);
  }

  get unsentDrafts() {
    return [...this.drafts.values()].filter((draft) => !draft.error);
  }

  get refusedDrafts() {
    return [...this.drafts.values()].filter((draft) => draft.error);
  }

  getDraft(run, name) {
    return this.drafts.get(formatKey(run, name));
  }

  /** Returns the text that a cell shows. */
  getText(run, index) {
    const draft = this.getDraft(run, this.grid.columns[index].name);
    return draft?.text ?? this.rows.get(run).cells[index];
  }

  /** Returns a `[name, text]` pair for each stored cell of `run`. */
  listTexts(run) {
    const cells = this.rows.get(run)?.cells ?? [];
    return cells.map((text, index) => [this.grid.columns[index].name, text]);
  }

  /** Returns `{run, expected}` for an edit that starts now. Only own edits update `expected`. */
  track(run) {
    this.#tracked = [{ run, expected: this.listTexts(run) }];
    return this.#tracked[0];
  }

  /** Saves drafts as one change. `expected` is by default what is stored now. */
  edit(drafts) {
    for (const draft of drafts) {
      const previous = this.getDraft(draft.run, draft.name);
      const expected = draft.expected ?? this.listTexts(draft.run);
      const isPending = previous && !previous.error;
      this.drafts.set(formatKey(draft.run, draft.name), {
        ...draft,
        expected: isPending ? previous.expected : expected,
      });
    }
    this.#notify();
    return this.flush();
  }

  discard(drafts) {
    for (const { run, name } of drafts) this.drafts.delete(formatKey(run, name));
    this.#notify();
  }

  /** Sends the unsent drafts, after any earlier requests. It never rejects. */
  flush() {
    return this.#enqueue(() => this.#sendDrafts());
  }

  /** Posts the result of `createBody` once the drafts are stored. Throws `RequestError`. */
  send(path, createBody) {
    return this.#enqueue(async () => {
      await this.#sendDrafts();
      if (this.failure) throw this.failure;
      return this.#request(path, createBody());
    });
  }

  /** Retries unsent drafts, or else fetches changes that were made elsewhere. It never rejects. */
  refresh() {
    return this.#enqueue(async () => {
      if (this.unsentDrafts.length) return this.#sendDrafts();
      await this.#request(`grid?version=${this.grid.version}`).catch(() => {});
    });
  }

  #enqueue(task) {
    const result = this.#queue.then(task);
    this.#queue = result.catch(() => {});
    return result;
  }

  async #request(path, body) {
    const answer = await requestJson(`${this.url}runs/${path}`, body);
    if (answer.grid) {
      this.#setGrid(answer.grid);
      this.#notify(answer);
    }
    return answer;
  }

  async #sendDrafts() {
    const drafts = this.unsentDrafts;
    this.failure = null;
    if (!drafts.length) return;
    const expected = new Map(drafts.toReversed().map((draft) => [draft.run, draft.expected]));
    let answer;
    try {
      answer = await requestJson(`${this.url}runs/cells`, {
        cells: drafts.map(({ run, name, text }) => [run, name, text]),
        expected: [...expected].flatMap(([run, texts]) => texts.map((pair) => [run, ...pair])),
      });
    } catch (error) {
      this.failure = error;
      return this.#notify();
    }
    this.#setGrid(answer.grid);
    const errors = new Map(answer.refused.map(([run, name, text]) => [formatKey(run, name), text]));
    for (const draft of drafts) {
      const key = formatKey(draft.run, draft.name);
      draft.error = errors.get(key);
      if (!draft.error && this.drafts.get(key) === draft) this.drafts.delete(key);
    }
    // What was typed meanwhile builds on the edits that were just stored.
    const storedRuns = new Set(drafts.filter((draft) => !draft.error).map((draft) => draft.run));
    for (const draft of [...this.unsentDrafts, ...this.#tracked]) {
      if (storedRuns.has(draft.run)) draft.expected = this.listTexts(draft.run);
    }
    this.#notify(answer);
  }

  #setGrid(grid) {
    this.grid = grid;
    this.rows = new Map(grid.rows.map((row) => [row.run, row]));
  }

  #notify(answer) {
    try {
      sessionStorage.setItem(this.storageKey, JSON.stringify([...this.drafts]));
    } catch {
      // A very large paste exceeds the quota, and then does not survive a reload.
      sessionStorage.removeItem(this.storageKey);
    }
    this.dispatchEvent(new CustomEvent("change", { detail: answer }));
  }
}

function formatKey(run, name) {
  return `${run} ${name}`;
}
