//! A night in a few minutes: many tasks that land by themselves, while all that can go wrong does.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use super::*;
use crate::survival::chaos::Dice;

const CONFIG: &str = "
[agents]
stall_minutes = 0.3
resumes_after_limit = 2
max_memory_mb = 1200";
const LIMIT: &str = r#"[ -e ~/limited-$name ] || { touch ~/limited-$name; echo 'Usage limit reached. Try again in 1 second' > ~/error-$name; exit; }"#;
const RUNAWAY: &str = r#"perl -e '$x = "x"; $x x= 1100e6; sleep 15'"#;
const PATIENCE: Duration = Duration::from_secs(1500);

/// What the task does besides making its own file, and whether that still lets it land.
fn mishap(number: usize) -> (String, bool) {
    match number % 50 {
        7 | 8 => (LIMIT.to_owned(), true),
        13 => ("exec sleep 9999".to_owned(), false),
        21 | 22 => (format!("echo {number} > app.txt; sleep 2"), false),
        30 => ("touch broken".to_owned(), false),
        36 => ("touch left; sleep 2".to_owned(), false),
        37 => ("touch right; sleep 2".to_owned(), false),
        44 => (RUNAWAY.to_owned(), true),
        _ => ("true".to_owned(), true),
    }
}

#[test]
#[ignore = "takes several minutes"]
fn in_the_morning_each_task_has_landed_or_says_why_not() {
    let (count, kills) = (100, 20);
    let seed = std::env::var("SEED")
        .map_or(std::time::UNIX_EPOCH.elapsed().unwrap().as_secs(), |it| it.parse().unwrap());
    println!("seed {seed}");
    let (mut dice, began) = (Dice(seed), Instant::now());
    let shop = Shop::with("[land]\nauto = true");
    shop.sandbox.configure(CONFIG);
    let (mut list, mut must_land) = (String::new(), Vec::new());
    for number in 0..count {
        let after = (number > 10 && dice.below(4) == 0).then(|| dice.below(number as u64) as usize);
        let (script, lands) = mishap(number);
        let needed = after.map_or(String::new(), |it| format!("test -e t{it} || touch broken;"));
        shop.sandbox.write(
            format!("turn-t{number}"),
            format!("name=t{number}; {needed} {script}; touch $name"),
        );
        list += &format!(
            "- fix typo {number} (name: t{number}{})\n",
            after.map_or(String::new(), |it| format!("; after: t{it}"))
        );
        must_land.push(lands && after.is_none_or(|it| must_land[it]));
    }
    shop.sandbox.write("tasks.md", list);
    shop.muster(&[
        "new",
        "--from",
        "../tasks.md",
        "--max-running",
        "10",
        "--agent",
        "helper",
        "--no-wait",
    ])
    .ok();

    let ask = |method| wait_for("a server", || shop.sandbox.try_api(method, json!({})).ok());
    let landed = || {
        BTreeSet::from_iter(
            shop.landings()
                .iter()
                .filter(|it| it["state"] == "landed")
                .map(|it| it["branch"].as_str().unwrap().to_owned()),
        )
    };
    let (mut killed, mut words) = (0, BTreeSet::new());
    let inbox = loop {
        dice.pause(3000);
        let mut inbox = ask("inbox.list")["entries"].as_array().unwrap().clone();
        words.extend(inbox.iter().map(|it| it["word"].as_str().unwrap().to_owned()));
        inbox.retain(|it| {
            it["urgent"] == true && it["word"] != "runaway" && it["word"] != "low memory"
        });
        let landed = landed();
        let is_settled =
            |name: &String| landed.contains(name) || inbox.iter().any(|it| it["name"] == *name);
        let open =
            Vec::from_iter((0..count).map(|it| format!("t{it}")).filter(|it| !is_settled(it)));
        if killed < kills && count - open.len() >= killed * 3 {
            shop.kill_server();
            killed += 1;
        } else if open.is_empty() {
            break inbox;
        }
        assert!(began.elapsed() < PATIENCE, "{open:?}\n{}", shop.muster(&["board"]).stdout);
    };

    let (landed, summary) = (landed(), ask("timeline.list")["summary"].take());
    println!("{}{summary}\nin {} s", shop.muster(&["inbox"]).stdout, began.elapsed().as_secs());
    shop.assert_every_landing_passed();
    for (name, must_land) in (0..).map(|it| format!("t{it}")).zip(must_land) {
        assert!(!must_land || landed.contains(&name), "{name} has not landed");
        assert_eq!(shop.main_has(&name), landed.contains(&name), "{name}");
    }
    assert!(inbox.iter().all(|it| it["text"] != ""));
    assert!(
        ["limited", "stalled", "runaway", "failed"].iter().all(|it| words.contains(*it)),
        "{words:?}"
    );
    let number = |key: &str| summary[key].as_u64().unwrap() as usize;
    assert_eq!(
        [number("landed"), number("failed") + number("waiting"), number("finished")],
        [landed.len(), count - landed.len(), 0]
    );
}
