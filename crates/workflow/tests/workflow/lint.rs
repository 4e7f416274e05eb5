//! Each rule, on a script that breaks it and on one that only looks as if it did.

use muster_workflow::lint::lint;
use muster_workflow::{Script, Source, bundled};

use crate::host::META;

fn rules(script: &str) -> Vec<&'static str> {
    lint(&Source::new("t.js", script)).iter().map(|found| found.rule.into()).collect()
}

#[track_caller]
fn assert_rule(rule: &str, broken: &[&str], fine: &[&str]) {
    for body in broken {
        assert!(rules(&format!("{META}\n{body}")).contains(&rule), "missed {rule} in: {body}");
    }
    for body in fine {
        let found = rules(&format!("{META}\n{body}"));
        assert!(!found.contains(&rule) && !found.contains(&"syntax"), "{found:?} in: {body}");
    }
}

#[test]
fn meta_must_come_first_and_be_a_literal() {
    for script in [
        "",
        "const x = 1\nexport const meta = { name: 'a', description: 'b' }",
        "export const meta = { name: 'a' }",
        "export const meta = { name, description: 'b' }",
        "export const meta = { name: 'a' + 'b', description: 'b' }",
        "export const meta = { name: `${1}`, description: 'b' }",
        "export const meta = { ...{}, name: 'a', description: 'b' }",
    ] {
        assert_eq!(rules(script), ["meta"], "{script}");
    }
    let saved =
        "\u{feff}// why\r\nexport const meta = { \"name\": `a`, description: 'b', n: -1 };\r\n";
    assert_eq!(Script::parse(Source::new("t.js", saved)).unwrap().meta.name, "a");
}

#[test]
fn banned_apis_count_in_code_but_not_in_text() {
    let broken = ["Date.now()", "new Date()", "`${Math.random()}`"];
    assert_rule("nondeterministic", &broken, &["new Date(0)", "'Date.now()' // Math.random()"]);
    let fine = ["const process = (x) => x; process(1)", "typeof fetch", "args.process"];
    assert_rule(
        "banned-api",
        &["eval('1')", "process.env.X", "globalThis.fetch(1)", "new Function('')"],
        &fine,
    );
    assert_rule("syntax", &["import x from 'x'", "await import('x')", "let a: string"], &[]);
}

#[test]
fn phases_must_match_meta() {
    let meta =
        "export const meta = { name: 'a', description: 'b', phases: [{ title: 'Verify' }] }\n";
    assert_eq!(rules(&format!("{meta}phase('Other')")), ["phase-mismatch"; 2]);
    assert_eq!(rules(&format!("{meta}await agent('x', {{ phase: 'Verify' }})")), [""; 0]);
    assert_eq!(rules(&format!("{meta}phase(args.title)")), [""; 0]);
}

#[test]
fn a_result_that_is_handed_on_needs_a_schema() {
    let broken = [
        "const a = await agent('x'); const p = `see ${a}`; await agent(p, { schema })",
        "await agent(await agent('x'), { schema })",
        "await pipeline(args, (x) => agent(x), (y) => agent(y, { schema }))",
        "await agent('x').then((a) => agent(a, { schema }))",
    ];
    let fine = [
        "const a = await agent('x', { schema }); return agent(a.text)",
        "const a = await agent('x'); await agent('y'); return a",
        "const a = await agent('x', options); await agent(a)",
    ];
    assert_rule("untyped-handoff", &broken, &fine);
}

#[test]
fn a_barrier_needs_a_comment() {
    let fine =
        ["// all are ranked together\nconst r =\n  await parallel([])", "parallel([]) // why"];
    assert_rule("unexplained-barrier", &["// far\n\n\nawait parallel([])"], &fine);
}

#[test]
fn something_must_verify() {
    let fine = ["agent('x'); check('make')", "agent('x', { label: `verify ${args}` })", "return 1"];
    assert_rule("no-verify-stage", &["agent('x', { label: 'latest' })"], &fine);
}

#[test]
fn not_every_role_needs_the_top_model() {
    let both =
        |second| format!("agent('a', {{ model: 'opus' }}); agent('b', {{ model: '{second}' }})");
    assert_rule("one-top-model", &[&both("opus")], &[&both("haiku")]);
}

#[test]
fn drops_must_be_logged() {
    let broken = [
        "log('starting'); const r = args.filter(Boolean)",
        "args.filter((x) => x !== null)",
        "await pipeline(args.slice(0, 5), f)",
        "try { await agent('x') } catch {}",
        "agent('x').catch(() => null)",
    ];
    let fine = [
        "const r = args.filter(Boolean)\nlog(`lost ${args.length - r.length}`)",
        "args.filter((x) => x.big)",
        "agent(`${args.slice(0, 80)}`)",
    ];
    assert_rule("silent-drop", &broken, &fine);
}

#[test]
fn an_open_loop_needs_a_budget_guard() {
    let broken =
        ["while (args) await agent('x')", "const ask = () => agent('x'); for (;;) await ask()"];
    let fine = [
        "while (budget.remaining() > 9) await agent('x')",
        "for (let i = 0; i < 3; i++) await agent('x')",
        "const a = await agent('x'); while (a.pop());",
    ];
    assert_rule("unguarded-loop", &broken, &fine);
}

#[test]
fn a_diagnostic_underlines_its_span() {
    let source = Source::new("t.js", &format!("{META}const é = Date.now()"));
    let rendered = lint(&source)[0].render(&source);
    assert!(rendered.starts_with("t.js:2:11: error: "), "{rendered}");
    assert!(
        rendered.ends_with("2 | const é = Date.now()\n      |           ^^^^^^^^^^"),
        "{rendered}"
    );
}

#[test]
fn absurd_nesting_is_an_error_not_a_crash() {
    assert_eq!(rules(&format!("{META}{}", "[".repeat(400_000))), ["syntax"]);
}

#[test]
fn the_bundled_workflows_pass_strictly() {
    for source in bundled::offered().chain([bundled::harness()]) {
        let found: Vec<_> = lint(&source).iter().map(|found| found.render(&source)).collect();
        assert!(found.is_empty(), "{}", found.join("\n"));
    }
}

#[test]
fn the_commands_to_consent_to_include_those_that_cannot_be_read() {
    let body = "check('make'); check(args.how); ['a'].map(check)";
    let text = format!("export const meta = {{ name: 'x', description: 'y' }}\n{body}");
    let script = muster_workflow::Script::parse(Source::new("x.js", &text)).unwrap();
    assert_eq!(script.commands[..2], ["make", "computed: args.how"]);
    assert!(script.commands[2].contains("passes `check` on"));
}
