//! What reaches the main line, in which form, and with how many runs of the checks.

use super::*;

#[test]
fn uncommitted_work_lands_as_the_commit_that_passed_and_closes_its_goal() {
    let shop = Shop::new();
    shop.edited("fix", "muster goal start 'Fix the total'; echo two > app.txt; echo new > new.txt");
    shop.sh("fix", "mkdir __pycache__; echo x > __pycache__/a.pyc");
    assert_has(&shop.land(&["fix"]), "G-0001 is closed");
    assert_eq!(shop.sandbox.read("passed").trim(), shop.main());
    assert_eq!(shop.sh("shop", "git log -1 --format='%s by %an'"), "Fix the total by Test");
    assert_eq!(shop.sh("shop", "cat app.txt new.txt; git status --short"), "two\nnew");
    assert!(!shop.main_has("__pycache__/a.pyc"));
    assert_eq!(shop.sh("shop", "git worktree list").lines().count(), 2);
    assert_has(&shop.land(&["fix"]), "landed");
    assert_eq!(shop.trials(), 1);
}

#[test]
fn each_strategy_gives_its_history_and_a_branch_can_land_again() {
    for (strategy, history) in [
        ("rebase", "Third\nSecond\nWork on a\nMeanwhile"),
        ("squash", "Third\nWork on a\nMeanwhile"),
        ("merge", "Merge branch 'a'\nMerge branch 'a'\nMeanwhile"),
    ] {
        let shop = Shop::with(&format!("[land]\nstrategy = '{strategy}'"));
        shop.branch("a", "echo two > app.txt");
        shop.sh("a", "echo three > app.txt; git commit -qam Second");
        shop.sh("shop", "echo more > notes.txt; git commit -qam Meanwhile");
        shop.land(&["a"]);
        shop.sh("a", "echo four > app.txt; git commit -qam Third --author 'Other <o@example.com>'");
        shop.land(&["a"]);
        let log = shop.sh("shop", "git log --first-parent --format=%s");
        assert_eq!(log, format!("{history}\nSet up\nStart"), "{strategy}");
        assert_eq!(shop.sh("shop", "git log -1 --no-merges --format=%an -- app.txt"), "Other");
        assert_eq!(shop.sh("shop", "cat app.txt notes.txt"), "four\nmore");
        shop.assert_every_landing_passed();
    }
}

#[test]
fn verified_branches_are_checked_together_and_a_bad_one_holds_up_none() {
    let shop = Shop::new();
    for name in ["a", "b", "c"] {
        shop.verified(name, &format!("touch {name}"));
    }
    shop.branch("unverified", "touch unverified");
    assert_has(&shop.land(&["--all"]), "unverified is left out");
    assert_eq!((shop.trials(), shop.main_has("unverified")), (1, false));

    for name in ["d", "right", "e", "f"] {
        shop.verified(name, &format!("touch {name}"));
    }
    shop.sh("shop", "touch left; git add left; git commit -qm Left");
    let ran = shop.muster(&["land", "--all"]);
    assert_eq!(ran.code, 1);
    assert_has(&ran.stdout, "right held: check test fails on the combined tree");
    assert_eq!(["d", "right", "e", "f"].map(|it| shop.main_has(it)), [true, false, true, true]);
    wait_until("the inbox's entry", || shop.inbox().contains("left meets right"));
    shop.assert_every_landing_passed();
}

#[test]
fn a_fix_in_an_ignored_file_never_lands() {
    let check = "if [ -e new ]; then test -e fix.local; else touch fix.local; fi";
    let shop = Shop::set_up(&format!("[[check]]\nname = 'test'\ncommand = '{check}'"));
    shop.verified("first", "touch first");
    shop.land(&["first"]);
    shop.verified("second", "touch new fix.local");
    assert_has(&shop.refused(&["second"]), "fails on the combined tree");
}

#[test]
fn the_checks_get_the_set_up_and_a_fresh_panes_variables_and_are_confined() {
    let check = r#"test -e made.local -a -e key.local -a "$FROM_RC" = yes -a "$PORT" -gt 0 && ! touch "$OUTSIDE""#;
    let shop = &mut Shop::set_up(&format!(
        "[worktree]\nsetup = 'touch made.local'\ncopy = ['key.local']\n[[check]]\nname = 'test'\n\
         command = 'case $PWD in */muster-landing) {check};; esac'"
    ));
    let outside = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let rc = shop.sandbox.write("rc", "echo Welcome; export FROM_RC=yes\n");
    shop.sandbox.set_env("ENV", rc);
    // A checkout under a temporary folder has no place at hand that a confined run cannot write.
    let is_temporary =
        outside.path().starts_with("/tmp") || outside.path().starts_with(std::env::temp_dir());
    shop.sandbox.set_env(
        "OUTSIDE",
        if is_temporary { "/dev/null/x".into() } else { outside.path().join("x") },
    );
    shop.sandbox.write("shop/key.local", "");
    shop.verified("a", "touch a");
    shop.land(&["a"]);
}

#[test]
fn a_commit_to_the_main_line_during_the_checks_is_kept_and_checked_with_the_branch() {
    let shop = Shop::new();
    shop.verified("right", "touch right");
    shop.start_and_hold(&["right"]);
    shop.sh("shop", "touch left; git add left; git commit -qm Left");
    shop.release();
    assert_eq!(shop.wait_for("right", "state", "held")["reason"], "failed");
    assert_eq!((shop.main_has("left"), shop.main_has("right")), (true, false));
}

#[test]
fn a_failing_main_line_is_blamed_on_no_branch_and_its_fix_frees_them() {
    let shop = Shop::new();
    shop.verified("a", "touch a");
    shop.sh("shop", "touch broken; git add broken; git commit -qm Break");
    assert_has(&shop.refused(&["a"]), "the main line fails without it too");
    shop.verified("fix", "rm broken");
    shop.land(&["fix"]);
    shop.wait_for("a", "state", "landed");
}

#[test]
fn a_landing_can_be_cancelled_while_it_is_checked() {
    let shop = Shop::new();
    shop.verified("a", "touch a");
    shop.verified("b", "touch b");
    shop.start_and_hold(&["a", "b"]);
    shop.land(&["--cancel", "a"]);
    shop.release();
    shop.wait_for("b", "state", "landed");
    assert!(!shop.main_has("a"));
}

#[test]
fn the_queue_outlasts_a_stop() {
    let shop = Shop::new();
    shop.verified("a", "touch a");
    shop.start_and_hold(&["a"]);
    shop.sandbox.run(&["server", "stop"]).ok();
    shop.release();
    shop.sandbox.start_server();
    shop.wait_for("a", "state", "landed");
}

#[test]
fn undo_takes_the_last_landing_back_and_loses_no_commit() {
    let shop = Shop::with("[land]\nstrategy = 'squash'");
    assert_has(&shop.refused(&["--undo"]), "nothing has landed");
    let before = shop.main();
    shop.verified("a", "touch a");
    let tip = shop.sh("a", "git rev-parse HEAD");
    shop.land(&["a"]);
    shop.sh("shop", "git worktree remove ../a; git branch -qD a; echo mine > notes.txt");
    assert_has(&shop.land(&["--undo"]), "without a");
    assert_eq!((shop.main(), shop.sh("shop", "git rev-parse a")), (before, tip));
    assert_eq!(shop.sh("shop", "git status --short"), " M notes.txt");

    // It has no worktree now, and gets one.
    shop.land(&["a"]);
    shop.sh("shop", "git commit -qam Mine");
    assert_has(&shop.refused(&["--undo"]), "has moved since");
}

#[test]
fn a_bad_name_queues_nothing() {
    let shop = Shop::new();
    shop.verified("a", "touch a");
    assert_has(&shop.refused(&["a", "nobody"]), "no agent, pane or branch is called \"nobody\"");
    assert_has(&shop.refused(&[]), "main is the main line itself");
    assert_eq!(shop.landings(), Vec::<Value>::new());
    shop.edited("empty", "true");
    assert_has(&shop.refused(&["empty"]), "no commit or edit that main lacks");
}
