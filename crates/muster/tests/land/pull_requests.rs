//! `--pr`, against a stand-in for `gh` that prints what gh's manual says.

use super::*;

const URL: &str = "https://github.example/o/shop/pull/7";
const GH: &str = r#"
case "$1 $2" in
'pr create')
    if [ -e ~/body ]; then
        printf 'a pull request for branch "a" into branch "main" already exists:\n%s\n' "$URL" >&2; exit 1
    fi
    echo "$*" > ~/created; cat > ~/body; echo "$URL" ;;
'pr view') cat ~/viewed ;;
'run view') [ "$*" = 'run view --job 22 --log-failed' ] && printf 'test\tRun tests\tthe total is off by one\n' ;;
*) exit 1 ;;
esac"#;

fn report(shop: &Shop, status: &str, conclusion: &str) {
    let run = json!({
        "__typename": "CheckRun", "name": "test", "status": status, "conclusion": conclusion,
        "detailsUrl": "https://github.example/o/shop/actions/runs/11/job/22",
    });
    let context = json!({ "__typename": "StatusContext", "context": "docs", "state": "SUCCESS", "targetUrl": "" });
    shop.sandbox.write(
        "viewed",
        json!({ "state": "OPEN", "statusCheckRollup": [run, context] }).to_string(),
    );
}

#[test]
fn a_pull_request_has_the_packet_shows_its_checks_and_is_pushed_again_once_mended() {
    let shop = Shop::new();
    shop.sandbox.script("gh", &format!("URL={URL}{GH}"));
    shop.edited("a", "muster goal start 'Fix the total'; touch a");
    assert_has(&shop.refused(&["a", "--pr"]), "no remote");
    shop.sh(
        "shop",
        "git init -q --bare ../far; git remote add origin ../far; git push -q origin main",
    );
    let pane = shop.agent("a", "touch mended");
    report(&shop, "IN_PROGRESS", "");
    assert_has(&shop.land(&["a", "--pr"]), URL);
    assert_eq!(shop.sh("far", "git rev-parse a main"), shop.sh("shop", "git rev-parse a main"));
    assert!(!shop.main_has("a"));
    assert_has(&shop.sandbox.read("created"), "--head a --base main --title Fix the total");
    assert_has(&shop.sandbox.read("body"), "COMPLETED_VERIFIED");
    shop.wait_for("a", "reason", "pending");

    report(&shop, "COMPLETED", "FAILURE");
    wait_until("the failure, unasked", || shop.pane(&pane)["landing"]["reason"] == "failed");
    assert_has(&shop.inbox(), "PR failed");
    shop.land(&["--send", "a"]);
    report(&shop, "COMPLETED", "SUCCESS");
    shop.wait_for("a", "reason", "passed");
    assert_has(&shop.sandbox.read("prompts-a"), "the total is off by one");
    assert_has(&shop.sh("far", "git ls-tree --name-only a"), "mended");
}
