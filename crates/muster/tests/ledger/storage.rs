//! The ledger is private, small and recoverable.

use std::fs::{self, File};
use std::time::SystemTime;

use muster_testkit::Ran;

use super::Project;

const TOKEN: &str = "ghp_A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8";
const LOG: &str = ".git/muster/events.jsonl";

impl Project {
    /// The ledger's files and folders that others could open.
    pub fn exposed(&self) -> String {
        self.sh(r"find .git -path '*/muster*' \( -perm -g+r -o -perm -o+r \)")
    }

    /// Whether the ledger has a copy of a file with this text.
    fn has_copy(&self, text: &str) -> bool {
        let object = self.sh(&format!("printf '{text}' | git hash-object --stdin"));
        self.root.join(".git/muster/objects").join(&object[..2]).join(object[2..].trim()).exists()
    }

    fn ledger_mentions(&self, text: &str) -> bool {
        !self.sh(&format!("grep -rl '{text}' .git/muster || true")).is_empty()
    }

    /// As if pruning had begun, and last run, long ago.
    fn make_pruning_due(&self) {
        let mark = self.write(".git/muster/pruned", "0");
        File::options()
            .write(true)
            .open(mark)
            .unwrap()
            .set_modified(SystemTime::UNIX_EPOCH)
            .unwrap();
    }

    fn with_history() -> Self {
        let project = Self::at_work();
        project.ok(&["task", "add", "Write it"]);
        project.ok(&["decision", "open", "Drop the table?"]);
        project.refused(&["verify"], "D-0001 awaits a human");
        project
    }
}

#[test]
fn nothing_in_the_ledger_is_open_to_others_whatever_the_umask() {
    let project = Project::bare();
    project.sh("umask 0; muster init --check true; git add -A; git commit -qm Save
        git worktree add -qb side ~/side; cd ~/side; muster goal start Work; echo new >file
        muster evidence add --file file --summary New; muster finish; muster dashboard");
    assert_eq!(project.exposed(), "");
}

#[test]
fn contents_are_copied_only_where_a_project_asked_and_never_by_a_look() {
    let project = Project::bare();
    project.write("notes", "private");
    project.ok(&["goal", "start", "Look around"]);
    assert!(!project.has_copy("private"));
    project.ok(&["init", "--check", "true"]);
    project.write("notes", "passing");
    project.ok(&["next"]);
    assert!(!project.has_copy("passing"));
    project.ok(&["verify"]);
    assert!(project.has_copy("passing"));
}

#[test]
fn tokens_and_secret_values_reach_no_title_log_packet_or_dashboard() {
    let mut project = Project::bare();
    project.sandbox.set_env("DEPLOY_PASSWORD", "correct-horse").set_env("OTHER", TOKEN);
    project.ok(&["init", "--check", "echo $DEPLOY_PASSWORD $OTHER; false"]);
    project.ok(&["goal", "start", &format!("Deploy with {TOKEN} or correct-horse")]);
    project.ok(&["evidence", "run", "--", &format!("echo {TOKEN} | tee ~/seen")]);
    assert_eq!(project.sandbox.read("seen").trim(), TOKEN);
    project.refused(&["verify"], "INCOMPLETE_VALIDATION");
    project.ok(&["dashboard"]);
    assert!(project.ok(&["packet", "export"]).contains("[redacted] [redacted]"));
    assert!(!project.ledger_mentions(TOKEN) && !project.ledger_mentions("correct-horse"));
}

#[test]
fn forget_deletes_what_nothing_open_needs_and_keeps_the_verdict() {
    let project = Project::with_check("cat app.txt notes");
    project.write("notes", "first draft");
    project.ok(&["evidence", "add", "--file", "notes", "--summary", "Of a closed goal"]);
    project.ok(&["finish"]);
    project.write("notes", "second draft");
    project.ok(&["goal", "start", "Go on"]);
    project.ok(&["evidence", "add", "--file", "app.txt", "--summary", "Of an open goal"]);
    for draft in ["third draft", "last draft"] {
        project.write("notes", draft);
        project.ok(&["verify"]);
    }
    assert!(project.has_copy("third draft") && project.ledger_mentions("first draft"));

    assert_ne!(project.json(&["forget"])["freed_bytes"], 0);
    for draft in ["first draft", "third draft"] {
        assert!(!project.has_copy(draft) && !project.ledger_mentions(draft), "{draft}");
    }
    assert!(project.has_copy("second draft"));
    project.refused(&["evidence", "show", "E-0001"], "has been pruned");
    assert!(project.ok(&["evidence", "show", "E-0004"]).contains("works better"));
    project.ok(&["goal", "show", "G-0001"]);
    project.ok(&["validate"]);

    project.ok(&["forget", "--all"]);
    assert!(!project.has_copy("second draft") && !project.has_copy("last draft"));
    assert_eq!(project.verdict(), "verified");
    project.ok(&["goal", "close"]);
    project.ok(&["validate"]);
}

#[test]
fn old_logs_are_pruned_by_age() {
    let project = Project::with_check("cat app.txt");
    for text in ["old text", "young text", "last text"] {
        project.write("app.txt", text);
        project.ok(&["verify"]);
    }
    // Dates the first log back, and chains the events again for the database to be rebuilt from.
    let age = r#"use Digest::SHA 'sha256_hex'; chomp; s/"previous":"\w*"/"previous":"$previous"/;
        s/"added_unix_ms":\d+/"added_unix_ms":1/ if /"id":"E-0001"/; $previous = sha256_hex($_); $_ .= "\n""#;
    project.sandbox.write("age.pl", age);
    project.sh(&format!(
        "touch -t 200001010000 {}",
        project.json(&["evidence", "show", "E-0001"])["evidence"]["path"]
    ));
    project.sh(&format!("perl -pi ~/age.pl {LOG}; rm .git/muster/ledger.db"));
    project.make_pruning_due();
    project.ok(&["validate"]);
    assert!(!project.ledger_mentions("old text") && project.ledger_mentions("young text"));
}

#[test]
fn large_logs_and_copies_are_pruned_by_size() {
    let project = Project::with_check("true");
    let file = project.sandbox.write("large", "");
    project.ok(&["goal", "cancel"]);
    for megabytes in 6..14 {
        File::create(&file).unwrap().set_len(megabytes << 20).unwrap();
        project.ok(&["evidence", "add", "--summary", "Large", "--file", file.to_str().unwrap()]);
    }
    for _ in 0..5 {
        project.sh("for n in 1 2 3 4 5 6 7 8 9; do head -c 1000000 /dev/urandom >data$n; done");
        project.ok(&["verify"]);
    }
    project.ok(&["validate"]);
    let kib: u64 = project.sh("du -sk .git/muster | cut -f1").trim().parse().unwrap();
    assert!(kib < 64 << 10, "{kib} KiB");
    assert_eq!(project.json(&["evidence", "show", "E-0008"])["intact"], true);
}

#[test]
fn a_lost_damaged_or_outdated_database_is_rebuilt_from_the_log() {
    let harms = [
        "rm ledger.db",
        ": >ledger.db",
        "echo 'not a database, whatever its name says' >ledger.db",
        "head -c 5000 ledger.db >cut; mv cut ledger.db",
        "cp ~/earlier ledger.db",
        "rm ledger.db; printf '{\"seq\":' >>events.jsonl",
    ];
    for harm in harms {
        let project = Project::at_work();
        project.sh("cp .git/muster/ledger.db ~/earlier");
        project.ok(&["decision", "open", "Drop the table?"]);
        let before = project.json(&["goal", "show"]);
        project.sh(&format!("cd .git/muster; {harm}"));
        assert_eq!(project.json(&["goal", "show"]), before, "{harm}");
        project.refused(&["finish"], "D-0001 awaits a human");
        project.ok(&["validate"]);
    }
}

#[test]
fn with_no_sound_log_a_lost_database_is_refused_and_nothing_is_overwritten() {
    for harm in [format!("rm {LOG}"), format!("perl -pi -e s/Drop/Keep/ {LOG}")] {
        let project = Project::with_history();
        project.sh(&format!("{harm}; : >.git/muster/ledger.db"));
        let log = project.read(LOG);
        for command in [&["verify"][..], &["validate", "--repair"], &["goal", "start", "Anew"]] {
            project.refused(command, "restore");
        }
        assert_eq!(project.read(LOG), log);
    }
}

#[test]
fn a_repair_takes_the_sound_side_and_keeps_what_it_replaces() {
    let project = Project::with_history();
    let database = project.root.join(".git/muster/ledger.db");
    let mut bytes = fs::read(&database).unwrap();
    let found: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(b"Drop")).collect();
    found.into_iter().for_each(|at| bytes[at..at + 4].copy_from_slice(b"Keep"));
    fs::write(&database, bytes).unwrap();
    project.refused(&["validate"], "the hash chain is broken");
    project.refused(&["forget"], "muster validate --repair");
    project.ok(&["validate", "--repair"]);
    project.refused(&["verify"], "Drop the table?");

    for word in ["Burn", "Sell"] {
        project.write(LOG, &project.read(LOG).replace("Drop", word));
        project.ok(&["validate", "--repair"]);
    }
    assert!(
        ["Keep", "Burn", "Sell"].iter().all(|it| project.ledger_mentions(&format!("{it} the")))
    );
}

#[test]
fn a_crash_between_pruning_the_log_and_the_database_loses_nothing() {
    let project = Project::with_history();
    project.write("app.txt", "works best\n");
    project.refused(&["verify"], "D-0001 awaits a human");
    project.sh(
        "cp .git/muster/ledger.db ~/unpruned; muster forget; cp ~/unpruned .git/muster/ledger.db",
    );
    project.ok(&["task", "add", "Go on"]);
    project.ok(&["validate"]);
    assert_eq!(project.json(&["task", "list"])["tasks"].as_array().unwrap().len(), 2);
    assert_eq!(project.sh("ls .git/muster | grep -c aside || true"), "0\n");
}

#[test]
fn writers_lose_nothing_while_the_ledger_is_pruned() {
    let project = Project::at_work();
    let repeat = |script: &str| {
        let script = format!("for n in 1 2 3 4 5 6; do {script}; done");
        Ran::of(project.sandbox.program("sh").args(["-ec", &script]).current_dir(&project.root), "")
    };
    std::thread::scope(|threads| {
        threads.spawn(|| repeat("muster task add $n").ok());
        threads.spawn(|| repeat("muster evidence add --file app.txt --summary $n").ok());
        threads
            .spawn(|| repeat("echo works $n >app.txt; muster verify || true; muster forget").ok());
    });
    project.ok(&["validate"]);
    assert_eq!(project.json(&["task", "list"])["tasks"].as_array().unwrap().len(), 6);
}
