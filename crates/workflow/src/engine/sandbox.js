// Takes away the clock, randomness and code from strings, so that a script replays exactly.
() => {
  const banned = (name, advice) =>
    function () {
      throw new Error(`${name} is not available in a workflow: ${advice}`);
    };
  const noClock = (name) => banned(name, 'pass the time in through args');
  const noCode = (name) => banned(name, 'code cannot be made from strings');

  const RealDate = Date;
  RealDate.now = noClock('Date.now()');
  globalThis.Date = RealDate.prototype.constructor = new Proxy(RealDate, {
    apply: noClock('Date()'),
    construct: (target, values, subclass) =>
      values.length ? Reflect.construct(target, values, subclass) : noClock('new Date()')(),
  });
  Math.random = banned('Math.random()', 'vary by index, or pass a seed in through args');

  globalThis.eval = noCode('eval()');
  for (const sample of [function* () {}, async () => {}, async function* () {}, () => {}]) {
    const prototype = Object.getPrototypeOf(sample);
    const refuse = { apply: noCode('Function()'), construct: noCode('Function()') };
    Object.defineProperty(prototype, 'constructor', { value: new Proxy(prototype.constructor, refuse) });
  }
  globalThis.Function = Function.prototype.constructor;

  for (const name of ['performance', 'WeakRef', 'FinalizationRegistry', 'Atomics', 'SharedArrayBuffer']) {
    delete globalThis[name];
  }
}
