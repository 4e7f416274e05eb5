//! Checkouts and repositories as people really have them. Nothing of theirs is lost.

use super::*;

#[test]
fn the_persons_edits_stay_and_hold_only_the_branch_that_would_overwrite_them() {
    let shop = Shop::new();
    shop.verified("edits", "echo two > app.txt");
    shop.verified("ignored", "echo theirs > key.local; git add -f key.local");
    shop.verified("apart", "touch apart");
    shop.sh(
        "shop",
        "echo mine > app.txt; echo mine > key.local; echo staged > notes.txt; git add notes.txt",
    );
    let said = shop.muster(&["land", "--all"]).stdout;
    assert_has(&said, "edits held: it would overwrite your uncommitted app.txt");
    assert_has(&said, "ignored held: it would overwrite your uncommitted key.local");
    assert_eq!(shop.sh("shop", "cat app.txt key.local apart; git stash list"), "mine\nmine");
    assert_eq!(shop.sh("shop", "git status --short"), " M app.txt\nM  notes.txt");
    shop.sh("shop", "git checkout -q app.txt");
    shop.land(&["edits"]);
}

#[test]
fn a_checkout_that_is_detached_or_on_another_branch_stays_where_it_is() {
    let shop = Shop::new();
    shop.verified("a", "touch a");
    shop.verified("b", "touch b");
    let before = shop.sh("shop", "git checkout -q --detach; git rev-parse HEAD");
    assert_has(&shop.land(&["a"]), "has a detached HEAD and stays where it is");
    shop.sh("shop", "git checkout -qb mine");
    shop.land(&["b"]);
    assert_eq!(shop.sh("shop", "git rev-parse HEAD; git status --short"), before);
    assert!(shop.main_has("a") && shop.main_has("b"));
}

#[test]
fn a_rebase_in_progress_on_either_side_holds_the_landing() {
    let shop = Shop::new();
    shop.verified("a", "touch a");
    for folder in ["shop", "a"] {
        shop.sh(folder, "! git rebase -q --exec false HEAD~1 2>/dev/null");
        assert_has(&shop.refused(&["a"]), "a rebase is in progress");
        shop.sh(folder, "git rebase --abort");
    }
    shop.land(&["a"]);
}

#[test]
fn a_commit_hook_may_refuse_the_work_or_rewrite_it() {
    let shop = Shop::new();
    shop.edited("a", "echo two > app.txt; git add app.txt; touch new");
    let hook = |body| {
        format!(
            "printf '#!/bin/sh\\n{body}\\n' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"
        )
    };
    shop.sh("shop", &hook("echo no lint; exit 1"));
    let said = shop.refused(&["a"]);
    assert_has(&said, "a commit hook refuses its uncommitted work");
    assert_has(&said, "no lint");
    assert_eq!(shop.sh("a", "git status --short"), "M  app.txt\n?? new");
    shop.sh("shop", &hook("echo formatted > app.txt"));
    shop.land(&["a"]);
    assert_eq!(shop.sh("shop", "cat app.txt new"), "formatted");
}

#[test]
fn without_an_identity_nothing_is_committed() {
    let shop = Shop::new();
    shop.edited("a", "touch a");
    shop.sandbox.write(".gitconfig", "[user]\nuseConfigOnly = true\n");
    assert_has(&shop.refused(&["a"]), "git config --global user.email");
    assert_eq!(shop.sh("a", "git status --short"), "?? a");
}

#[test]
fn the_commits_that_muster_makes_are_signed_as_the_users_are() {
    let shop = Shop::new();
    shop.edited("a", "touch a");
    shop.sh("shop", "git commit -q --allow-empty -m Meanwhile");
    let signer = r"cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2
        printf -- '-----BEGIN PGP SIGNATURE-----\n\nsigned\n-----END PGP SIGNATURE-----\n'";
    shop.sandbox.script("signer", signer);
    shop.sh("shop", "git config commit.gpgSign true; git config gpg.program signer");
    shop.land(&["a"]);
    for commit in ["a", "main"] {
        assert_has(&shop.sh("shop", &format!("git cat-file commit {commit}")), "gpgsig");
    }
}

#[test]
fn a_shallow_clone_lands_what_it_can_and_says_what_it_lacks() {
    let shop = Shop::new();
    shop.sh("shop", "git branch old; git commit -q --allow-empty -m New; git checkout -q old; touch old; git add old; git commit -qm Old; git checkout -q main");
    shop.sh("", "mv shop far; git clone -q --depth 1 --no-single-branch file://$PWD/far shop; cd shop; git branch -q old origin/old; muster init");
    assert_has(&shop.refused(&["old"]), "git fetch --unshallow");
    shop.verified("a", "touch a");
    shop.land(&["a"]);
}

#[test]
fn a_branch_on_top_of_another_lands_with_it_or_after_it() {
    let shop = Shop::with("[land]\nstrategy = 'squash'");
    shop.verified("a", "echo two > app.txt");
    shop.verified("b", "git merge -q a; echo three > app.txt");
    shop.verified("c", "git merge -q b; echo four > app.txt");
    shop.land(&["a", "b"]);
    shop.land(&["c"]);
    assert_eq!(
        shop.sh("shop", "cat app.txt; git log -3 --format=%s"),
        "four\nWork on c\nWork on b\nWork on a"
    );
}

#[test]
fn a_checkout_that_fails_halfway_is_put_back_and_the_landing_can_be_tried_again() {
    let shop = Shop::new();
    shop.verified("fix", "echo two > app.txt; touch added; git rm -q notes.txt; echo z > z.big");
    let smudge = r#"test "${PWD##*/}" != shop -o -e ~/online && cat"#;
    shop.sh(
        "shop",
        &format!("git config filter.big.smudge '{smudge}'; git config filter.big.clean cat"),
    );
    shop.sh(
        "shop",
        "git config filter.big.required true; echo '*.big filter=big' > .git/info/attributes",
    );
    assert_has(&shop.refused(&["fix"]), "cannot follow");
    assert_eq!(shop.sh("shop", "git status --short; cat app.txt"), "one");
    shop.sandbox.write("online", "");
    shop.land(&["fix"]);
    assert_eq!(shop.sh("shop", "git status --short; cat app.txt"), "two");
}
