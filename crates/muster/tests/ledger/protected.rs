//! Protected paths are measured from what a person last approved.

use super::Project;

const ASKS: &str = "Accept the change to protected migrations/";

impl Project {
    /// With a committed migration, no goal, and a remote that has both.
    fn with_remote() -> Self {
        let project = Self::bare();
        project.write("migrations/1.sql", "first\n");
        project.ok(&["init", "--check", "true", "--protect", "migrations/", "--protect", ".env"]);
        project.commit();
        project.sh(
            "git branch -M main; git clone -q --bare . ~/remote; git remote add origin ~/remote
            git fetch -q; git branch -qu origin/main",
        );
        project.ok(&["verify"]);
        project
    }

    /// Someone else changes the remote's main line.
    fn upstream_does(&self, script: &str) {
        self.sh(&format!(
            "rm -rf ~/other; git clone -q ~/remote ~/other; cd ~/other
            {script}; git add -A; git commit -qm Theirs; git push -q"
        ));
    }

    #[track_caller]
    fn approve_the_change(&self) {
        self.refused(&["verify"], ASKS);
        self.confirm(&["decision", "approve"]);
        self.ok(&["verify"]);
    }
}

#[test]
fn no_commit_push_branch_or_goal_approves_a_change() {
    let project = Project::with_remote();
    project.write("migrations/1.sql", "edited\n");
    let steps = [
        "git commit -qam Edit",
        "muster goal start Other",
        "muster goal cancel",
        "git checkout -qb side; git push -qu origin side",
        "git checkout -q main; git push -q",
    ];
    for step in steps {
        project.sh(step);
        project.refused(&["verify"], ASKS);
    }
    project.upstream_does("echo more >>app.txt");
    project.sh("git pull -q; git worktree add -qb fresh ~/fresh");
    project.refused(&["verify"], ASKS);
    assert!(project.sandbox.run_in("fresh", &["verify"]).stdout.contains(ASKS));
}

#[test]
fn what_arrives_from_upstream_is_approved_and_undoing_it_is_a_change() {
    let project = Project::with_remote();
    project.upstream_does("echo theirs >migrations/1.sql; echo second >migrations/2.sql");
    for step in ["git fetch -q", "git checkout -q origin/main -- migrations/2.sql", "git merge -q"]
    {
        project.sh(step);
        project.ok(&["verify"]);
    }
    project.sh("git rm -q migrations/2.sql");
    project.refused(&["verify"], "protected migrations/2.sql?");
}

#[test]
fn going_back_on_an_approval_is_a_change_but_switching_branches_is_not() {
    let project = Project::with_remote();
    project.sh("git checkout -qb side; echo second >migrations/2.sql");
    project.approve_the_change();
    project.commit();
    for step in ["git checkout -q main", "git merge -q side", "git checkout -q side"] {
        project.sh(step);
        project.ok(&["verify"]);
    }
    project.sh("git rm -q migrations/2.sql");
    project.approve_the_change();
}

#[test]
fn a_fresh_worktree_has_no_changes_with_or_without_a_copy_of_an_ignored_file() {
    let project = Project::with_remote();
    project.write(".env", "KEY=1\n");
    project.refused(&["verify"], "protected .env?");
    project.confirm(&["decision", "approve"]);
    project.sh("git worktree add -qb fresh ~/fresh; cd ~/fresh; muster verify
        cp ~/app/.env .; muster verify; echo KEY=2 >.env");
    assert!(project.sandbox.run_in("fresh", &["verify"]).stdout.contains("protected .env?"));
    project.sh("rm .env");
    project.refused(&["verify"], "protected .env?");
}

#[test]
fn caches_do_not_count_whether_git_ignores_them_or_not() {
    let project = Project::with_remote();
    project.write("migrations/__pycache__/a.cpython-312.pyc", "");
    project.write("migrations/.pytest_cache/.gitignore", "*\n");
    project.ok(&["verify"]);
    project.write("migrations/__pycache__/a.py", "");
    project.refused(&["verify"], ASKS);
}

#[test]
fn init_protects_the_files_as_they_are_committed_or_not() {
    let project = Project::bare();
    project.write("migrations/1.sql", "a draft\n");
    project.ok(&["init", "--check", "true", "--protect", "migrations/"]);
    project.ok(&["verify"]);
    project.sh("rm migrations/1.sql");
    project.refused(&["verify"], ASKS);
}
