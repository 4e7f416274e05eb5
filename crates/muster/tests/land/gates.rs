//! What holds a branch for a person.

use super::*;

#[test]
fn secrets_and_large_files_are_held_even_in_earlier_commits() {
    let shop = Shop::new();
    let token = format!("ghp_{}", "A1b2C3d4E5f6".repeat(3));
    shop.edited(
        "env",
        "echo A=1 > .env; echo A= > .env.example; head -c 6000000 /dev/zero > dump.bin",
    );
    let said = shop.refused(&["env"]);
    assert_has(&said, ".env looks like a secret, dump.bin is larger than 5 MiB.");
    assert_eq!(shop.sh("env", "git rev-parse HEAD"), shop.main());
    wait_until("the decision", || shop.inbox().contains("dump.bin"));

    shop.branch("token", &format!("echo 'key = \"{token}\"' > client.py"));
    shop.sh("token", "echo 'key = None' > client.py; git commit -qam Hide");
    let said = shop.refused(&["token"]);
    assert_has(&said, "client.py looks like a secret");
    assert!(!said.contains(&token));
    shop.land(&["token", "--any-files"]);
}

#[test]
fn changed_checks_changed_tests_and_protected_paths_need_approval() {
    let shop = Shop::with("protect = ['migrations/']");
    shop.sh("shop", "mkdir tests; printf 'def test_a():\\n    assert 1\\n' > tests/test_a.py; git add -A; git commit -qm Tests");
    shop.branch(
        "checks",
        "printf \"[[check]]\\nname = 'test'\\ncommand = 'true'\\n\" > muster.toml",
    );
    shop.branch("tests", "git rm -q tests/test_a.py");
    shop.branch("paths", "mkdir migrations; touch migrations/1.sql");
    shop.branch("settings", "git rm -q muster.toml");
    let said = shop.refused(&["checks", "tests", "paths", "settings"]);
    for part in
        ["changed since they were trusted", "test_a", "migrations/1.sql", "muster.toml is deleted"]
    {
        assert_has(&said, part);
        wait_until(part, || shop.inbox().contains(part));
    }
    assert_eq!(shop.trials(), 0);
}

#[test]
fn with_no_checks_it_says_so_and_asks() {
    let shop = Shop::without_checks();
    shop.branch("a", "touch a");
    assert_has(&shop.refused(&["--all"]), "The project has no checks");
    shop.land(&["a", "--unchecked"]);
    assert!(shop.main_has("a"));
    wait_until("the question to go", || !shop.inbox().contains("no checks"));
}
