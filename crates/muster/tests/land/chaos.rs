//! Random branches, conflicts, failures and outside commits, while the server is killed.

use muster_os::process::{self, Signal};

use super::*;
use crate::survival::chaos::Dice;

struct Branch {
    name: String,
    is_harmless: bool,
    tip: String,
}

fn add_branch(shop: &Shop, dice: &mut Dice, number: usize) -> Branch {
    let name = format!("b{number}");
    let conflict = format!("echo {name} > app.txt");
    let trouble = [conflict.as_str(), "touch left", "touch right", "touch broken"]
        .get(dice.below(9) as usize)
        .copied();
    // From the first commits, so that those which edit the same line conflict.
    let script = format!("git reset -q --hard start; touch {name}; {}", trouble.unwrap_or("true"));
    shop.branch(&name, &script);
    if dice.below(3) == 0 {
        shop.sh(&name, &format!("touch {name}-uncommitted"));
    }
    let params = json!({ "names": [name], "cwd": shop.path("shop") });
    wait_for("the request", || shop.sandbox.try_api("land.queue", params.clone()).ok());
    Branch {
        tip: shop.sh(&name, "git rev-list --reverse start..HEAD | head -1"),
        is_harmless: trouble.is_none(),
        name,
    }
}

/// As a person would, who tries again while git says that something is locked.
fn commit_outside(shop: &Shop, number: usize) -> String {
    let name = format!("outside{number}");
    shop.sh("shop", &format!("touch {name}; until git add {name} && git commit -qm {name} {name}; do :; done 2>/dev/null"));
    shop.sh("shop", &format!("git log -1 --format=%H main -- {name}"))
}

fn is_under_way(landing: &Value) -> bool {
    landing["state"] == "queued" || landing["state"] == "checking"
}

fn assert_reports_are_true(shop: &Shop) -> Vec<Value> {
    let landings = shop.landings();
    let files = shop.sh("shop", "git ls-tree --name-only main");
    for landing in landings.iter().filter(|it| !is_under_way(it)) {
        let is_there = files.lines().any(|file| landing["branch"] == file);
        assert_eq!(is_there, landing["state"] == "landed", "{landing}");
    }
    landings
}

fn chaos(seed: u64, kills: usize) {
    println!("seed {seed}");
    let mut dice = Dice(seed);
    let strategy = ["rebase", "merge", "squash"][dice.below(3) as usize];
    let shop = Shop::with(&format!("[land]\nstrategy = '{strategy}'"));
    shop.sh("shop", "git tag start");
    shop.sandbox.start_server();
    let (mut branches, mut outside) = (Vec::new(), Vec::new());
    for _ in 0..kills {
        let waiting = assert_reports_are_true(&shop).iter().filter(|it| is_under_way(it)).count();
        for _ in waiting as u64..1 + dice.below(3) {
            branches.push(add_branch(&shop, &mut dice, branches.len()));
        }
        let status = wait_for("a server", || shop.sandbox.try_api("server.status", json!({})).ok());
        // Half of the kills aim at the moment at which the main line moves.
        if dice.below(2) == 0 {
            let passed = shop.sandbox.read("passed");
            wait_until("a pass", || {
                shop.sandbox.read("passed") != passed || !shop.landings().iter().any(is_under_way)
            });
            dice.pause(120);
        } else {
            dice.pause(700);
        }
        if dice.below(4) == 0 {
            outside.push(commit_outside(&shop, outside.len()));
        }
        process::signal(status["server"]["pid"].as_u64().unwrap() as u32, Signal::KILL).unwrap();
    }
    wait_until("the queue to be done", || !shop.landings().iter().any(is_under_way));

    let landings = assert_reports_are_true(&shop);
    shop.assert_every_landing_passed();
    assert_eq!(shop.sh("shop", "git status --short; git fsck --no-dangling --no-progress"), "");
    for commit in &outside {
        shop.sh("shop", &format!("git merge-base --is-ancestor {commit} main"));
    }
    for Branch { name, is_harmless, tip } in &branches {
        shop.sh("shop", &format!("git merge-base --is-ancestor {tip} {name}"));
        let landing = shop.landing(name);
        assert!(
            landing["state"] == "landed" || !is_harmless && landing["state"] == "held",
            "{landing}"
        );
        let uncommitted = format!("{name}-uncommitted");
        let was_made = shop.path(name).join(&uncommitted).exists();
        assert_eq!(shop.main_has(&uncommitted), was_made && landing["state"] == "landed", "{name}");
    }
    let landed = landings.iter().filter(|it| it["state"] == "landed").count();
    println!(
        "{strategy}: {kills} kills, {} outside commits, {landed} of {} branches landed",
        outside.len(),
        branches.len()
    );
}

#[test]
fn a_few_seeded_kills_land_nothing_unchecked_and_lose_nothing() {
    chaos(1, 6);
}

#[test]
#[ignore = "takes a minute"]
fn fifty_kills_land_nothing_unchecked_and_lose_nothing() {
    let seed = std::env::var("SEED").ok().map(|seed| seed.parse().unwrap());
    chaos(seed.unwrap_or_else(|| std::time::UNIX_EPOCH.elapsed().unwrap().as_secs()), 50);
}
