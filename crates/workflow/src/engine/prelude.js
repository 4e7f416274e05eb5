// The globals of a workflow script. Requests pile up in `outbox`, inside the engine's memory
// limit, until the scheduler takes them; it answers through `resolve` and `reject`.
(native) => {
  const MAX_ITEMS = 4096;
  const { parse, stringify } = JSON;

  const outbox = [];
  // Cutting a string can split a surrogate pair, which is not valid JSON to the other side.
  const wellFormed = (_, value) => (typeof value === 'string' ? value.toWellFormed() : value);
  const post = (message) => void outbox.push(stringify(message, wellFormed));

  const pending = new Map();
  let lastId = 0;
  const request = (message) => {
    // Made now, so that its stack points at the script's line.
    const error = new Error();
    return new Promise((resolve, reject) => {
      post({ ...message, id: lastId + 1 });
      pending.set(++lastId, { resolve, reject, error });
    });
  };
  const claim = (id) => {
    const waiting = pending.get(id);
    pending.delete(id);
    return waiting;
  };

  const show = (value) => {
    if (typeof value !== 'object' || value instanceof Error) return String(value);
    try {
      return stringify(value);
    } catch {
      return Object.prototype.toString.call(value);
    }
  };
  const note = (level, text) => post({ type: 'note', level, text });
  const log = (...parts) => note('log', parts.map(show).join(' '));

  // A thrown value that is no Error has no stack, so `throw` statements pass through `thrown`.
  let lastThrow = { value: Symbol() };
  const fail = (error) => {
    const thrownAt = Object.is(lastThrow.value, error) ? lastThrow.place : '';
    const stack = error instanceof Error ? String(error.stack) : thrownAt;
    post({ type: 'failed', message: show(error), stack });
  };

  const requireText = (what, value) => {
    if (typeof value !== 'string') throw new TypeError(`${what} must be a string`);
    return value;
  };
  const requireItems = (name, items) => {
    if (!Array.isArray(items)) throw new TypeError(`${name}() needs an array`);
    if (items.length > MAX_ITEMS) {
      const text = `${name}() was given ${items.length} items; the limit is ${MAX_ITEMS}`;
      note('capped', text);
      throw new RangeError(text);
    }
    return Array.from(items);
  };
  const requireFunctions = (name, values) => {
    if (values.some((value) => typeof value !== 'function')) {
      throw new TypeError(`${name}() needs functions, such as () => agent(…), not their promises`);
    }
  };
  const drop = (name, index, why) => {
    note('dropped', `${name} item ${index}: ${why}`);
    return null;
  };

  const pipeline = async (items, ...stages) => {
    requireFunctions('pipeline', stages);
    const flow = async (item, index) => {
      let value = item;
      for (const [position, stage] of stages.entries()) {
        try {
          value = await stage(value, item, index);
        } catch (error) {
          return drop('pipeline', index, `stage ${position + 1} threw ${show(error)}`);
        }
        if (value === null) return drop('pipeline', index, `stage ${position + 1} gave null`);
      }
      return value;
    };
    return Promise.all(requireItems('pipeline', items).map(flow));
  };

  const parallel = async (thunks) => {
    const all = requireItems('parallel', thunks);
    requireFunctions('parallel', all);
    const settle = async (thunk, index) => {
      try {
        const value = await thunk();
        return value === null ? drop('parallel', index, 'gave null') : value;
      } catch (error) {
        return drop('parallel', index, `threw ${show(error)}`);
      }
    };
    return Promise.all(all.map(settle));
  };

  const budget = Object.freeze({
    total: native.budget ?? null,
    spent: () => native.spent(),
    remaining: () => Math.max(0, (budget.total ?? Infinity) - native.spent()),
  });

  const timers = new Set();
  const setTimeout = (callback, delay, ...values) => {
    const ms = Math.min(Math.max(Math.trunc(delay) || 0, 0), 2 ** 31);
    const fired = request({ type: 'call', call: { kind: 'timer', ms } });
    const id = lastId;
    timers.add(id);
    fired.then(() => void (timers.delete(id) && callback(...values))).catch(fail);
    return id;
  };

  // What differs between a workflow and the child that it calls.
  const scope = (args, depth, current) => {
    const optional = (value) => (value == null ? undefined : String(value));
    const call = (content, { label, phase }) =>
      request({ type: 'call', call: content, label: optional(label), phase: optional(phase) ?? current });
    const pick = (options, ...names) =>
      Object.fromEntries(names.map((name) => [name, optional(options[name] || null)]));
    return {
      args,
      phase(title) {
        current = String(title);
        post({ type: 'phase', title: current });
      },
      async agent(prompt, options) {
        options ??= {};
        const chosen = pick(options, 'model', 'effort', 'agentType', 'isolation', 'worktree', 'cli');
        requireText("agent()'s prompt", prompt);
        return call({ kind: 'agent', prompt, schema: options.schema, ...chosen }, options);
      },
      async check(command, options) {
        options ??= {};
        if (command != null) requireText("check()'s command", command);
        return call({ kind: 'check', command, ...pick(options, 'worktree') }, options);
      },
      async approve(question, options) {
        requireText("approve()'s question", question);
        return call({ kind: 'approve', question }, options ?? {});
      },
      async workflow(reference, childArgs) {
        if (depth > 0) throw new Error('workflow() nests one level only');
        requireText("workflow()'s name or scriptPath", reference?.scriptPath ?? reference);
        const child = await request({ type: 'load', reference });
        return child(scope(childArgs, depth + 1, current))();
      },
      thrown(place, value) {
        lastThrow = { place, value };
        return value;
      },
    };
  };

  Object.assign(globalThis, {
    pipeline,
    parallel,
    log,
    budget,
    setTimeout,
    clearTimeout: (id) => void timers.delete(id),
    console: { log, info: log, debug: log, warn: log, error: log },
    sha256: (text) => native.sha256(requireText("sha256()'s text", text).toWellFormed()),
  });
  if (native.services) {
    globalThis.service = (name, input) => request({ type: 'service', name, input: input ?? null });
  }

  return {
    start(script, args) {
      const root = scope(args === undefined ? args : parse(args), 0);
      const { thrown, ...globals } = root;
      Object.assign(globalThis, globals);
      script(root)()
        .then((value) => post({ type: 'returned', value }))
        .catch(fail);
    },
    take: () => outbox.splice(0),
    resolve: (id, json) => claim(id).resolve(parse(json)),
    resolveScript: (id, script) => claim(id).resolve(script),
    reject(id, message) {
      const { reject, error } = claim(id);
      error.message = message;
      reject(error);
    },
  };
}
