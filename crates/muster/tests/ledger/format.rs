//! Ledgers of each released format open in this release.

use muster_testkit::Ran;

use super::Project;

/// A repository with its ledger, packed by `tests/fixtures/make-ledger.sh`.
const FORMAT_1: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/ledger-1.tar.gz");

#[test]
fn a_ledger_of_format_1_keeps_its_records_its_verdict_and_its_trust() {
    let sandbox = Project::bare().sandbox;
    Ran::of(sandbox.program("tar").args(["-xzpof", FORMAT_1]), "").ok();
    let project = Project { root: sandbox.home().join("shop"), sandbox };
    assert_ne!(project.exposed(), "");
    project.ok(&["validate"]);
    assert_eq!(project.exposed(), "");
    // Bytes 18 and 19 of the header say that no write-ahead log ties the database to one host.
    assert_eq!(std::fs::read(project.root.join(".git/muster/ledger.db")).unwrap()[18..20], [1, 1]);
    let status = project.json(&["goal", "show"]);
    assert_eq!(status["goal"]["title"], "Round prices to cents");
    assert_eq!((&status["checked"], &status["trust"]), (&true.into(), &"trusted".into()));
    assert_eq!(status["tasks"][0]["evidence"][0], "E-0001");
    assert_eq!(status["criteria"][0]["met"], true);
    assert_eq!(status["packet"]["changed_paths"][0]["path"], "price.txt");
    project.refused(&["goal", "close"], "D-0001 awaits a human: Round half to even?");
    project.confirm(&["decision", "approve"]);
    project.ok(&["goal", "close"]);
    project.ok(&["validate"]);
}
