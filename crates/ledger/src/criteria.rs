//! Acceptance criteria: what must be true of a goal, and what will show it.

use crate::{
    Criterion, Error, Ledger, Proof, Result, Settings,
    request::{CriterionAdd, CriterionMeet},
    text,
};

impl Ledger {
    pub fn add_criterion(&self, params: &CriterionAdd) -> Result<Criterion> {
        let text = text::required("criterion", &params.text)?;
        let proof = match (&params.check, params.human) {
            (Some(_), true) => {
                return Err(Error::new("invalid_params", "give check or human, not both"));
            }
            (Some(name), false) => Proof::Check { name: self.known_check(name)? },
            (None, true) => Proof::Human,
            (None, false) => Proof::Evidence { evidence_id: None },
        };
        self.write(|tx| {
            let goal_id = self.unfinished_goal(params.goal_id)?.goal_id;
            let criterion_id = tx.next_id::<Criterion>()?;
            tx.put("added", Criterion { criterion_id, goal_id, text, proof })
        })
    }

    fn known_check(&self, name: &str) -> Result<String> {
        let checks = Settings::load(&self.project.root)?.checks;
        if checks.iter().any(|check| check.name == name) {
            return Ok(name.to_owned());
        }
        let names = text::some_of(checks.iter().map(|check| &check.name), 20);
        let message = format!("no check is named {name:?}; muster.toml has [{names}]");
        Err(Error::new("not_found", message).remedy("muster init --check CMD"))
    }

    pub fn meet_criterion(&self, params: &CriterionMeet) -> Result<Criterion> {
        self.write(|tx| {
            let criterion: Criterion = self.store.get(params.criterion_id)?;
            self.unfinished_goal(Some(criterion.goal_id))?;
            let only = match &criterion.proof {
                Proof::Check { name } => format!("the check {name:?}"),
                Proof::Human => "a human's approval".to_owned(),
                Proof::Evidence { .. } => {
                    let evidence_id = Some(self.citable(params.evidence)?.evidence_id);
                    return tx.put(
                        "met",
                        Criterion { proof: Proof::Evidence { evidence_id }, ..criterion },
                    );
                }
            };
            let message = format!("only {only} can meet {}", criterion.criterion_id);
            Err(Error::new("wrong_proof", message).remedy("muster verify"))
        })
    }
}
