//! Bounded children, and git as one of them.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use muster_os::child::{Bounded, End};
use muster_os::git::{self, Git, Location};

fn shell(script: &str) -> Bounded {
    let mut shell = Command::new("sh");
    shell.args(["-c", script]);
    Bounded::new(shell, Duration::from_secs(60))
}

#[test]
fn a_child_that_hangs_is_given_up_on_whether_or_not_it_has_closed_its_pipes() {
    for script in ["sleep 600", "exec >&- 2>&-; sleep 600"] {
        let mut child = shell(script);
        child.time_limit = Duration::from_millis(100);
        assert_eq!(child.input(vec![0; 1 << 20]).run().unwrap().end, End::TimedOut, "{script}");
    }
}

#[test]
fn more_than_a_pipe_holds_goes_both_ways_and_endless_output_is_cut() {
    let input = vec![7; 1 << 20];
    assert_eq!(shell("cat").input(input.clone()).run().unwrap().stdout, input);
    let endless = shell("yes").max_output(1000).run().unwrap();
    assert_eq!((endless.end, endless.stdout.len()), (End::TooMuchOutput, 1000));
}

#[test]
fn a_daemon_that_holds_the_pipes_is_not_waited_for() {
    let finished = shell("yes >&2 & printf last; exit 3").run().unwrap();
    assert_eq!((finished.end, &*finished.stdout), (End::Exited(3), &b"last"[..]));
}

#[test]
fn a_failure_of_git_is_one_sentence_with_its_cause() {
    let alias = "alias.fail=!printf 'hint: a\\nfatal: index file corrupt\\nmore\\n' >&2; exit 128";
    let error = Git::new(Path::new("/"), ["-c", alias, "fail"]).bytes().unwrap_err();
    assert_eq!(error.to_string(), "git fail failed: index file corrupt");
}

#[test]
fn a_bare_repository_has_no_main_checkout_wherever_it_lies() {
    let scratch = tempfile::tempdir().unwrap();
    let home = scratch.path().canonicalize().unwrap();
    let mut set_up = shell(
        "set -e; git init -q plain
        git -C plain -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m First
        git -C plain worktree add -q side
        git clone -q --bare plain hidden/.bare; echo 'gitdir: ./.bare' > hidden/.git
        git -C hidden worktree add -q side
        git clone -q --bare plain dot/.git; git -C dot worktree add -q side",
    );
    set_up.command.current_dir(&home).env("GIT_CONFIG_GLOBAL", "/dev/null");
    assert_eq!(set_up.run().unwrap().end, End::Exited(0));
    for (name, main) in [("plain", Some(home.join("plain"))), ("hidden", None), ("dot", None)] {
        let side = Location::around(&home.join(name).join("side")).unwrap();
        assert_eq!(side.main_checkout(), main, "{name}");
        assert_eq!(
            Vec::from_iter(Location::all_linked(&side.common_dir)),
            std::slice::from_ref(&side)
        );
        assert_eq!(git::branch(&side.root).unwrap().as_deref(), Some("side"));
    }
}

#[test]
fn what_a_command_started_is_found_without_its_environment() {
    use muster_os::process::{self, Signal};
    // With job control, each job has a group of its own.
    let script = "set -m; env -i sleep 600 & echo $!; (env -i sleep 600 & echo $!); wait";
    let mut bash = std::process::Command::new("bash");
    bash.args(["-c", script]);
    let minute = std::time::Duration::from_secs(60);
    let mut running = Bounded::new(bash, minute).own_session().start().unwrap();
    let mut printed = String::new();
    while printed.lines().count() < 2 {
        let keep = |_, bytes: &[u8]| printed += &String::from_utf8_lossy(bytes);
        assert_eq!(running.step(minute, None, keep).unwrap(), None);
    }
    let found = process::started_under(Some(running.id()), "NO_SUCH_VARIABLE", "1");
    for pid in printed.lines().map(|line| line.parse().unwrap()) {
        process::signal(pid, Signal::KILL).unwrap();
        assert!(found.contains(&pid));
    }
    assert!(!found.contains(&std::process::id()));
}
