//! What `doctor` and `validate` find.

records! {
    struct Finding {
        name: String,
        status: Ready,
        detail: String,
        /// The command that would try it or mend it.
        command: Option<String>,
    }

    #[derive(Default)]
    struct Readiness {
        settings: Vec<Finding>,
        local_checks: Vec<Finding>,
        external_dependencies: Vec<Finding>,
        human_approvals: Vec<Finding>,
    }

    struct Validation { ok: bool, events: usize, evidence: usize, problems: Vec<String> }
}

words! {
    enum Ready {
        Ready,
        NotTried,
        /// It waits for a person, or for something optional.
        Pending,
        Problem,
    }
}

impl Finding {
    pub fn new(name: impl ToString, status: Ready, detail: impl ToString) -> Self {
        Self { name: name.to_string(), status, detail: detail.to_string(), command: None }
    }

    pub fn command(self, command: impl ToString) -> Self {
        Self { command: Some(command.to_string()), ..self }
    }
}

impl Readiness {
    pub fn groups(&self) -> [(&'static str, &[Finding]); 4] {
        [
            ("Settings accepted", &self.settings),
            ("Local checks", &self.local_checks),
            ("External dependencies", &self.external_dependencies),
            ("Human approvals", &self.human_approvals),
        ]
    }

    pub fn has_problem(&self) -> bool {
        self.groups().iter().flat_map(|group| group.1).any(|it| it.status == Ready::Problem)
    }
}
