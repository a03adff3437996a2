// What the next verdict is for. Both tabs share it, whether it was made by mouse, key or touch.

/** It sends "change". */
export class Selection extends EventTarget {
  current = null; // the one that is shown large, and that the arrows move from
  held = new Set(); // several, each chosen by the user. They take the place of the current one.
  twin = null; // the one that waits to be told which other it is the same as
  several = false; // a tap adds to the selection, as Ctrl-click does
  #isUsers = false; // or else the page put `current` there, and it joins no selection of several

  get ids() { return this.held.size ? [...this.held] : this.current === null ? [] : [this.current]; }

  /** The page's own choice, as when it moves on after a verdict. */
  suggest(id) { this.#set(id, [], false); }

  choose(...ids) { this.#set(ids[0] ?? null, ids.length > 1 ? ids : [], true); }

  /** As the arrows do, which leave the held ones as they are. */
  move(id) { this.#set(id, this.held, true); }

  /** Hold or release the current one. */
  hold() {
    if (this.current !== null) this.#set(this.current, this.held.symmetricDifference(new Set([this.current])), true);
  }

  toggle(id) {
    const held = new Set(this.#isUsers ? this.ids : this.held).symmetricDifference(new Set([id]));
    this.#set(held.has(id) ? id : [...held].at(-1) ?? null, held, true);
  }

  extend(ids) { this.#set(ids.at(-1), [...this.held, ...ids], true); }

  setMode({ twin = null, several = false }) {
    Object.assign(this, { twin, several });
    this.dispatchEvent(new Event("change"));
  }

  /** Follow organs to their new ids, which are null for those that are gone. */
  rename(newId) {
    this.twin &&= newId(this.twin);
    this.#set(this.current && newId(this.current), [...this.held].map(newId).filter(Boolean), this.#isUsers);
  }

  #set(current, held, isUsers) {
    [this.current, this.held, this.#isUsers] = [current, new Set(held), isUsers];
    this.dispatchEvent(new Event("change"));
  }
}
