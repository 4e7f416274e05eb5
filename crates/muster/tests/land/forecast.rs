//! Knowing before a merge: sizes, commits behind, and conflicts.

use super::*;
use crate::survival::chaos::Dice;

fn conflicts(shop: &Shop, name: &str, expected: Value) -> Value {
    let work = || shop.sandbox.api("agent.get", json!({ "target": name }))["agent"]["work"].take();
    wait_for(&format!("{name} to conflict with {expected}"), || {
        Some(work()).filter(|it| it["conflicts_with"] == expected)
    })
}

#[test]
fn conflicts_show_after_a_turn_and_when_the_main_line_moves() {
    let shop = Shop::new();
    shop.sh("shop", "seq 30 > app.txt; git commit -qam Lines");
    let edit = |script: &str| format!("sed '{script}' app.txt > ~/new-$$; cp ~/new-$$ app.txt");
    shop.task("a", &edit("s/^5$/five/"), &[]);
    shop.task("b", &format!("{}; git commit -qam B", edit("s/^5$/V/")), &[]);
    shop.task("c", &edit("s/^20$/twenty/"), &[]);
    shop.settled("b");
    assert_eq!(shop.settled("a")["conflicts_with"], json!(["b"]));
    assert_eq!(shop.settled("c")["conflicts_with"], json!([]));
    assert_has(&shop.inbox(), "verified, 1 file +1 −1; conflicts with a");
    muster_testkit::Screen::attach(&shop.sandbox, 100, 40).wait_for("conflicts with b");

    shop.sh("shop", &format!("{}; git commit -qam Main", edit("s/^20$/XX/; 1d")));
    assert_eq!(conflicts(&shop, "c", json!(["main"]))["branch"]["behind"], 1);
    shop.land(&["a"]);
    conflicts(&shop, "b", json!(["main"]));
    assert_eq!(conflicts(&shop, "a", json!([]))["branch"]["merged"], true);
}

#[test]
fn a_main_line_that_fails_its_checks_shows_as_failed() {
    let shop = Shop::new();
    shop.task("a", "touch a", &[]);
    shop.settled("a");
    shop.sh("shop", "touch broken; git add broken; git commit -qm Break");
    wait_until("the verdict", || shop.pane("w1:p1")["work"]["verdict"] == "failed");
}

/// Some edits, additions, deletions and renames among a few files.
fn random_changes(dice: &mut Dice, mark: &str) -> String {
    let change = |_| {
        let (file, line) = (dice.below(3), dice.below(24) + 1);
        let sed = |script: String| {
            format!("[ ! -f f{file} ] || {{ sed '{script}' f{file} > ~/new; cp ~/new f{file}; }}")
        };
        match dice.below(14) {
            0 => format!("rm -f f{file}"),
            1 => format!("[ ! -f f{file} ] || mv f{file} moved{file}-{}", dice.below(2)),
            2 => format!("echo {} > new{file}", dice.below(2)),
            3..6 => sed(format!("{line}d")),
            6..9 => sed(format!("{line}s/$/\\\nadded by {mark}/")),
            _ => sed(format!("{line}s/$/ by {mark}/")),
        }
    };
    Vec::from_iter((0..3).map(change)).join("; ")
}

#[test]
fn the_forecast_is_what_git_finds() {
    let (shop, mut dice) = (Shop::without_checks(), Dice(1));
    shop.sh("shop", "for it in 0 1 2; do seq -f \"line %g of $it\" 24 > f$it; done; git add -A; git commit -qm Lines");
    let names = Vec::from_iter((0..12).map(|it| format!("b{it:02}")));
    let commit = "git add -A; git commit -q --allow-empty -m Change";
    names
        .iter()
        .for_each(|it| shop.edited(it, &format!("{}; {commit}", random_changes(&mut dice, it))));
    shop.sh("shop", &format!("{}; {commit}", random_changes(&mut dice, "main")));
    let panes = Vec::from_iter(names.iter().map(|it| shop.agent(it, "")));
    let mut found = 0;
    for (name, pane) in names.iter().zip(&panes) {
        let clashes = |other: &&str| {
            shop.sh(
                "shop",
                &format!("git merge-tree --write-tree {name} {other} > /dev/null || echo yes"),
            ) == "yes"
        };
        let expected = Vec::from_iter(
            ["main"].into_iter().chain(names.iter().map(String::as_str)).filter(clashes),
        );
        found += expected.len();
        conflicts(&shop, pane, json!(expected));
    }
    assert!((20..120).contains(&found), "{found}");
}
