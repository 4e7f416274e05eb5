//! The script contract.

use std::time::Duration;

use muster_workflow::journal::Level;
use muster_workflow::{Failure, Status};
use serde_json::{Value, json};

use crate::host::Fake;

const COUNT: &str =
    "const schema = { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] };";

#[track_caller]
fn value(body: &str) -> Value {
    let ending = Fake::default().run(body);
    assert_eq!((ending.status, ending.error), (Status::Completed, None));
    ending.value
}

#[track_caller]
fn failure(body: &str) -> Failure {
    Fake::default().run(body).error.expect("the script should fail")
}

#[test]
fn a_pipeline_item_moves_on_without_waiting_for_the_others() {
    let mut host = Fake { order: vec![1, 1], ..Fake::default() };
    let ending = host.run(
        "return pipeline(['a', 'b'], (x) => agent(x), (got, item, index) => agent(got + item + index))",
    );
    assert_eq!(host.prompts, ["a", "b", "bb1", "aa0"]);
    assert_eq!(ending.value, json!(["aa0", "bb1"]));
}

#[test]
fn null_and_throws_drop_an_item_and_are_logged_but_zero_passes() {
    let mut host = Fake::default();
    let ending = host.run(
        "return [
           await pipeline([0, null, 'x'], (n) => { if (n === 'x') throw new Error('no'); return n }, (n) => n + 1),
           await parallel([() => agent('fail'), () => { throw 1 }, () => 7]),
         ]",
    );
    assert_eq!(ending.value, json!([[1, null, null], [null, null, 7]]));
    assert_eq!(host.notes(Level::Dropped).len(), 4);
}

#[test]
fn concurrency_is_capped_across_nested_workflows() {
    let mut host = Fake::default();
    host.limits.concurrency = 3;
    let ending = host.run(
        "const child = { scriptPath: 'return parallel([1, 2, 3].map((n) => () => agent(args + n)))' }
         return parallel([() => workflow(child, 'a'), () => workflow(child, 'b')])",
    );
    assert_eq!(ending.value, json!([["a1", "a2", "a3"], ["b1", "b2", "b3"]]));
    assert_eq!(host.most_at_once, 3);
}

#[test]
fn an_invalid_answer_is_asked_for_again_with_its_errors() {
    let mut host = Fake::default();
    let ending = host.run(&format!("{COUNT} return agent('learn', {{ schema }})"));
    assert_eq!(ending.value, json!({"n": 1}));
    assert!(
        host.prompts[1].contains(r#"/n: "one" is not of type "integer""#),
        "{:?}",
        host.prompts
    );

    let ending = host.run(&format!("{COUNT}\nawait agent('prose', {{ schema }})"));
    assert_eq!((host.prompts.len(), ending.error.unwrap().line), (3, Some(3)));
}

#[test]
fn the_budget_stops_new_agents_and_says_so() {
    let mut host = Fake::default();
    host.limits.budget = Some(25);
    let ending = host.run(
        "try { for (;;) await agent('x') } catch { return [budget.total, budget.spent(), budget.remaining()] }",
    );
    assert_eq!(ending.value, json!([25, 30, 0]));
    assert_eq!(host.notes(Level::Capped), ["x: the budget of 25 output tokens is spent"]);
    assert_eq!(
        value("return [budget.total, budget.remaining() === Infinity]"),
        json!([null, true])
    );
}

#[test]
fn the_thousand_and_first_agent_is_refused() {
    let mut host = Fake::default();
    let ending = host.run("for (;;) await agent('x')");
    assert_eq!(host.prompts.len(), 1000);
    assert!(ending.error.unwrap().message.contains("1000 agents"));
}

#[test]
fn misuse_throws_at_the_scripts_line() {
    for (code, words) in [
        ("null.x", "TypeError"),
        ("throw 'plain'", "plain"),
        ("throw { code: 7 }", r#"{"code":7}"#),
        ("await parallel([agent('x')])", "needs functions"),
        ("await parallel(Array(4097).fill(() => 1))", "4096"),
        ("await agent(5)", "must be a string"),
        ("await agent('x', { agentType: 'nobody' })", "unknown agentType"),
        ("await agent('x', { schema: { type: 'array' } })", "root"),
        ("await agent('x', { schema: { type: 'object', required: ['a'] } })", "requires"),
        ("await workflow('absent')", "absent"),
        ("await workflow({ scriptPath: 'let let' })", "child.js:2"),
        ("const D = Date; D.now()", "Date.now()"),
        ("new (new Date(0).constructor)()", "new Date()"),
        ("Math['ran' + 'dom']()", "Math.random()"),
        ("eval('1')", "eval()"),
        ("(async () => {}).constructor('return 1')", "Function()"),
        ("const f = () => f() + 1; f()", "stack"),
        ("let a; let a;", "redefinition"),
    ] {
        let failure = failure(&format!("\n{code}"));
        assert!(failure.message.contains(words), "{code}: {failure}");
        assert_eq!((failure.line, failure.source.as_deref()), (Some(3), Some(code)), "{failure}");
    }
}

#[test]
fn workflows_nest_one_level() {
    let failure = failure("await workflow({ scriptPath: 'await workflow(\"x\")' })");
    assert_eq!(failure.file.as_deref(), Some("child.js"));
    assert!(failure.message.contains("one level"));
}

#[test]
fn runaway_scripts_are_ended() {
    for (code, words) in [
        ("for (;;) try { for (;;); } catch {}", "without awaiting"),
        ("await agent('x'); for (;;) await 0", "without awaiting"),
        ("await parallel([async () => { await agent('x'); for (;;); }])", "without awaiting"),
        ("/(a+)+$/.test('a'.repeat(60) + 'b')", "without awaiting"),
        ("await new Promise(() => {})", "nothing will settle"),
    ] {
        let mut host = Fake::default();
        host.limits.script_time = Duration::from_millis(200);
        let failure = host.run(code).error.unwrap();
        assert!(failure.message.contains(words), "{code}: {failure}");
    }
    for code in ["a.push(new Array(1e5).fill(1))", "a.push({ a })"] {
        let mut host = Fake::default();
        host.limits.memory_bytes = 4 << 20;
        let failure = host.run(&format!("const a = []; for (;;) {code}")).error.unwrap();
        assert!(failure.message.contains("out of memory"), "{failure}");
    }
}

#[test]
fn the_globals_are_those_of_the_contract() {
    let absent = "return [typeof process, typeof require, typeof fetch, typeof setInterval,
        typeof performance, typeof service, typeof args]";
    assert_eq!(value(absent), json!(vec!["undefined"; 7]));
    assert_eq!(value("return new Date(0).toISOString()"), "1970-01-01T00:00:00.000Z");
    assert_eq!(value("const log = 1, args = 2; return log + args"), 3);
    assert_eq!(value("return agent('😀'.slice(0, 1))"), "\u{fffd}");
    let timers = "clearTimeout(setTimeout(() => { throw 1 }, 1))
        return new Promise((resolve) => setTimeout(resolve, 5, 'late'))";
    assert_eq!(value(timers), "late");
}

#[test]
fn urls_parse_as_in_a_browser() {
    let script = "const url = new URL('../b?q=a+b#h', 'https://Example.com:443/x/y/z')
        url.searchParams.set('n', 'é&'); url.hash = ''
        return [url.hostname, url.pathname, url.searchParams.get('q'), url, URL.canParse('nope')]";
    let href = "https://example.com/x/b?q=a+b&n=%C3%A9%26";
    assert_eq!(value(script), json!(["example.com", "/x/b", "a b", href, false]));
}
