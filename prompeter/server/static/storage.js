// Keeps texts in the browser's storage.

const PREFIX = "prompeter ";

/** Keep a text, or with null forget it. Return false if the browser has no room. */
export function store(storage, key, text) {
  storage.removeItem(PREFIX + key); // If there is no room, an older text must not come back in its place.
  try {
    if (text !== null) storage.setItem(PREFIX + key, text);
    return true;
  } catch {
    return false;
  }
}

export function stored(storage, key) {
  return storage.getItem(PREFIX + key);
}

/** A form's unsaved values. Each tab has its own, so that two tabs never swap or drop each other's. */
export class KeptDraft {
  /** Whether there are values that the browser had no room for. */
  isAtRisk = false;

  /** A lasting draft also outlives its tab, in an entry of its own that the next tab for this form takes over. */
  constructor(key, isLasting) {
    const tab = stored(sessionStorage, "tab") ?? String(Date.now() + Math.random());
    store(sessionStorage, "tab", tab);
    Object.assign(this, { key, isLasting, lastingKey: `${key}\n${tab}` });
  }

  get exists() {
    return this.isAtRisk || stored(sessionStorage, this.key) !== null;
  }

  keep(values) {
    const text = values && JSON.stringify(values);
    this.isAtRisk = !store(sessionStorage, this.key, text);
    if (this.isLasting) store(localStorage, this.lastingKey, text);
  }

  forget() {
    this.keep(null);
  }

  /** Return this tab's values, or else those that the newest other tab has left. */
  take() {
    const own = stored(sessionStorage, this.key);
    const others = Object.keys(localStorage).filter((each) => each.startsWith(`${PREFIX}${this.key}\n`));
    const newest = others.sort().at(-1);
    if (own || !newest) return JSON.parse(own);
    const values = JSON.parse(localStorage.getItem(newest));
    localStorage.removeItem(newest);
    this.keep(values);
    return values;
  }
}
