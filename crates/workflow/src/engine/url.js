// `URL` and `URLSearchParams`, on the native WHATWG parser.
(native) => {
  const text = (value) => String(value).toWellFormed();
  const listeners = new WeakMap();

  class URLSearchParams {
    #pairs;
    constructor(init = '') {
      this.#pairs =
        typeof init === 'object' && init !== null
          ? Array.from(init[Symbol.iterator] ? init : Object.entries(init), (pair) => pair.map(text))
          : native.parseQuery(text(init).replace(/^\?/, ''));
    }
    #replace(pairs) {
      this.#pairs = pairs;
      listeners.get(this)?.(this.toString());
    }
    get size() { return this.#pairs.length; }
    getAll(name) { return this.#pairs.filter(([key]) => key === text(name)).map(([, value]) => value); }
    get(name) { return this.getAll(name)[0] ?? null; }
    has(name) { return this.get(name) !== null; }
    append(name, value) { this.#replace([...this.#pairs, [text(name), text(value)]]); }
    delete(name) { this.#replace(this.#pairs.filter(([key]) => key !== text(name))); }
    set(name, value) {
      const first = this.#pairs.findIndex(([key]) => key === text(name));
      const others = this.#pairs.filter(([key]) => key !== text(name));
      this.#replace(others.toSpliced(first < 0 ? others.length : first, 0, [text(name), text(value)]));
    }
    sort() { this.#replace(this.#pairs.toSorted(([a], [b]) => (a > b) - (a < b))); }
    forEach(visit) { for (const [key, value] of this) visit(value, key, this); }
    entries() { return this.#pairs.map((pair) => [...pair]).values(); }
    keys() { return this.#pairs.map(([key]) => key).values(); }
    values() { return this.#pairs.map(([, value]) => value).values(); }
    [Symbol.iterator]() { return this.entries(); }
    toString() { return native.formatQuery(this.#pairs); }
  }

  class URL {
    #href;
    constructor(url, base) {
      this.#href = native.parseUrl(text(url), base === undefined ? base : text(base));
      if (this.#href == null) throw new TypeError(`Invalid URL: ${url}`);
    }
    static parse(url, base) {
      try {
        return new URL(url, base);
      } catch {
        return null;
      }
    }
    static canParse(url, base) { return URL.parse(url, base) !== null; }
    get searchParams() {
      const params = new URLSearchParams(this.search);
      listeners.set(params, (query) => (this.search = query));
      return params;
    }
    toString() { return this.#href; }
    toJSON() { return this.#href; }
    static {
      for (const part of 'href origin protocol username password host hostname port pathname search hash'.split(' ')) {
        Object.defineProperty(URL.prototype, part, {
          get() { return native.urlPart(this.#href, part); },
          set(value) { this.#href = native.withUrlPart(this.#href, part, text(value)); },
        });
      }
    }
  }

  Object.assign(globalThis, { URL, URLSearchParams });
}
