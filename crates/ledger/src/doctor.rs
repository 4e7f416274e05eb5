//! Readiness in four separate groups. What was not tried is never called ready.

use crate::{
    DecisionStatus, Finding, Ledger, Readiness, Ready, Result, Settings, Status, Trust,
    request::Validate, text,
};

impl Ledger {
    pub fn doctor(&self) -> Readiness {
        let mut report = Readiness::default();
        let settings = Settings::load(&self.project.root);
        report.settings = examine_settings(&settings);
        report.external_dependencies = vec![
            match self.project.git_text(&["--version"]) {
                Ok(version) => Finding::new("git", Ready::Ready, version),
                Err(error) => Finding::new("git", Ready::Problem, error),
            },
            Finding::new(
                "agents' logins and providers",
                Ready::NotTried,
                "muster contacts no service",
            ),
        ];
        report.local_checks.push(match self.validate(&Validate { repair: false }) {
            Ok(it) if it.ok => Finding::new(
                "ledger",
                Ready::Ready,
                format!("{} agree with the log", text::count(it.events, "event")),
            ),
            Ok(it) => {
                Finding::new("ledger", Ready::Problem, text::count(it.problems.len(), "problem"))
                    .command("muster validate")
            }
            Err(error) => Finding::new("ledger", Ready::Problem, error),
        });
        let examined = self.status(None).and_then(|status| {
            report.local_checks.extend(examine_checks(&status, &settings.unwrap_or_default()));
            report.human_approvals = self.examine_approvals(status.trust)?;
            Ok(())
        });
        if let Err(error) = examined {
            report.local_checks.push(Finding::new("working files", Ready::Problem, error));
        }
        report
    }

    fn examine_approvals(&self, trust: Trust) -> Result<Vec<Finding>> {
        let finding = |status, detail| Finding::new("trust", status, detail);
        let mut findings = vec![match trust {
            Trust::Trusted => finding(Ready::Ready, "the checks are as they were pinned"),
            Trust::NoChecks => finding(Ready::NotTried, "there are no checks to trust"),
            Trust::Unpinned => {
                finding(Ready::Pending, "the checks were never pinned").command("muster trust")
            }
            Trust::Changed => finding(Ready::Pending, "the checks changed").command("muster trust"),
        }];
        let open = self.store.tagged::<crate::Decision>(DecisionStatus::Open)?;
        findings.extend(open.iter().map(|decision| {
            let id = decision.decision_id;
            Finding::new(id, Ready::Pending, text::one_line(&decision.text, 80))
                .command(format!("muster decision approve {id}"))
        }));
        Ok(findings)
    }
}

fn examine_settings(settings: &Result<Settings>) -> Vec<Finding> {
    let finding = |status, detail: String| Finding::new(crate::SETTINGS_NAME, status, detail);
    let settings = match settings {
        Ok(settings) => settings,
        Err(error) => {
            let (reason, name) = (error.to_string(), format!("{}: ", crate::SETTINGS_NAME));
            return vec![finding(Ready::Problem, reason.trim_start_matches(&name).to_owned())];
        }
    };
    let checks = text::count(settings.checks.len(), "check");
    let protected = text::count(settings.protect.len(), "protected pattern");
    let summary = if settings.checks.is_empty() {
        finding(Ready::Pending, "no checks are defined".into()).command("muster init")
    } else {
        finding(Ready::Ready, format!("{checks}, {protected}"))
    };
    let unknown = settings.unknown_keys.iter();
    let unknown = unknown.map(|key| finding(Ready::Problem, format!("unknown key {key:?}")));
    [summary].into_iter().chain(unknown).collect()
}

fn examine_checks(status: &Status, settings: &Settings) -> Vec<Finding> {
    let mut findings = vec![match &status.tree {
        Some(tree) => {
            Finding::new("working files", Ready::Ready, format!("tree {}", text::short(tree)))
        }
        None => {
            Finding::new("working files", Ready::Pending, "verifying needs git").command("git init")
        }
    }];
    let results = status.packet.as_ref().filter(|_| status.checked);
    findings.extend(settings.checks.iter().map(|check| {
        let name = format!("check {}", check.name);
        match results.and_then(|packet| packet.checks.iter().find(|it| it.name == check.name)) {
            Some(result) if result.status.is_failure() => {
                Finding::new(name, Ready::Problem, format!("{} on these files", result.status))
                    .command("muster verify")
            }
            Some(result) if result.exit_code.is_some() => {
                Finding::new(name, Ready::Ready, "passed on these files")
            }
            _ => Finding::new(name, Ready::NotTried, "has not run on these files")
                .command("muster verify"),
        }
    }));
    findings
}
