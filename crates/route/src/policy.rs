//! The decision between talk, a resume, a question and an order.

use std::io;
use std::path::PathBuf;

use crate::clause::{self, Act, Clause};
use crate::decision::UNREAD;
use crate::lexicon::Lexicon;
use crate::text::Written;
use crate::vocabulary::{Vocabulary, VocabularyError};
use crate::{ActivePlan, Decision, PlanAction, Route, scope};

/// Keep one around: it compiles each word list when a request first needs it.
pub struct Policy {
    lexicon: Lexicon,
}

impl Policy {
    /// The bundled vocabulary plus files, each given as its name and its text. A file with a
    /// fault is left out whole.
    pub fn with_extensions(
        files: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>,
    ) -> (Policy, Vec<VocabularyError>) {
        let mut vocabulary = Vocabulary::bundled();
        let mut errors = Vec::new();
        for (name, text) in files {
            match vocabulary.extended(name.as_ref(), text.as_ref()) {
                Ok(extended) => vocabulary = extended,
                Err(error) => errors.push(error),
            }
        }
        (Policy { lexicon: Lexicon::new(vocabulary) }, errors)
    }

    /// Like [`Policy::with_extensions`], from the outcome of reading each file.
    pub fn with_files(
        files: impl IntoIterator<Item = (PathBuf, io::Result<String>)>,
    ) -> (Policy, Vec<VocabularyError>) {
        let (mut texts, mut unread) = (Vec::new(), Vec::new());
        for (path, text) in files {
            let file = path.display().to_string();
            match text {
                Ok(text) => texts.push((file, text)),
                Err(error) => {
                    unread.push(VocabularyError { file, line: None, reason: error.to_string() });
                }
            }
        }
        let (policy, faults) = Policy::with_extensions(texts);
        (policy, [unread, faults].concat())
    }

    pub fn decide(&self, request: &str, active: ActivePlan) -> Decision {
        let written = Written::read(request, &self.lexicon);
        let clauses = clause::read(&written.prose, &self.lexicon);
        let any = |acts: &[Act]| clauses.iter().any(|clause| acts.contains(&clause.act));
        let weigh = |acts: &[Act]| scope::weigh(&clauses, acts, &written, &self.lexicon);

        let mentions = |act, list| {
            clauses.iter().any(|clause| clause.act == act && self.lexicon.has(list, &clause.text))
        };

        if any(&[Act::Request, Act::Order]) {
            let decision = weigh(&[Act::Request, Act::Order, Act::Wish]);
            // With all edits forbidden, an order that names nothing to edit asks for an answer.
            let is_edit = |act| mentions(act, "editable");
            if decision.route == Route::Guarded
                && mentions(Act::ReadOnly, "all_edits")
                && !(is_edit(Act::Request) || is_edit(Act::Order))
            {
                return Decision::new(Route::Direct, PlanAction::None, "it forbids edits");
            }
            return decision;
        }
        if any(&[Act::Question, Act::Inquiry]) {
            return Decision::new(Route::Direct, PlanAction::None, "it asks only for information");
        }
        if any(&[Act::Wish]) {
            return weigh(&[Act::Wish]);
        }
        if any(&[Act::ReadOnly]) {
            return Decision::new(Route::Direct, PlanAction::None, "it forbids edits");
        }
        // With nothing to resume, "keep working on it overnight" starts something.
        if matches!(active, ActivePlan::None | ActivePlan::Terminal)
            && mentions(Act::Resume, "unattended")
        {
            return weigh(&[Act::Resume]);
        }
        if any(&[Act::Resume]) {
            return resume(active);
        }
        if (!written.pasted && self.is_only_talk(&clauses))
            || (active == ActivePlan::SamePane && self.says("go_ahead", &clauses))
        {
            return self.talk(&clauses, active);
        }
        let mut unplaced = weigh(&[Act::Remark]);
        if unplaced.route == Route::Guarded {
            unplaced.reasons = vec![UNREAD.to_owned()];
        }
        unplaced
    }

    /// Talk may come with a word on how things went, unless that hints at more to do.
    fn is_only_talk(&self, clauses: &[Clause]) -> bool {
        let has = |list, clause: &Clause| self.lexicon.has(list, &clause.text);
        let closes = clauses.iter().any(|clause| has("closing", clause));
        let agrees = self.says("agreement", clauses);
        clauses.iter().all(|clause| {
            let is_chat = closes || has("approval", clause) || (agrees && has("opinion", clause));
            clause.act == Act::Talk || (is_chat && !has("more_to_do", clause))
        })
    }

    fn says(&self, list: &str, clauses: &[Clause]) -> bool {
        clauses.iter().any(|clause| clause.act == Act::Talk && self.lexicon.has(list, &clause.text))
    }

    fn talk(&self, clauses: &[Clause], active: ActivePlan) -> Decision {
        let says = |list| self.says(list, clauses);
        let mentions = |list| clauses.iter().any(|clause| self.lexicon.has(list, &clause.text));
        let closes = mentions("closing");
        let agrees = if says("go_ahead") {
            !says("dismissal")
        } else {
            (says("agreement") || mentions("approval"))
                && !(closes || says("thanks") || says("dismissal") || says("refusal"))
        };
        let (route, plan, reason) = match (agrees, active) {
            (true, ActivePlan::SamePane) => {
                (Route::Direct, PlanAction::Reuse, "it agrees to this pane's plan")
            }
            (true, _) => {
                (Route::Noop, PlanAction::None, "it agrees, but this pane has no unfinished plan")
            }
            (false, _) => (Route::Noop, PlanAction::None, "it asks for nothing"),
        };
        Decision::new(route, plan, reason)
    }
}

fn resume(active: ActivePlan) -> Decision {
    let (plan, reason) = match active {
        ActivePlan::SamePane => (PlanAction::Reuse, "it resumes this pane's plan"),
        ActivePlan::OtherPane => (PlanAction::Reuse, "it takes over another pane's plan"),
        ActivePlan::Terminal => {
            (PlanAction::None, "it says to go on, but the last plan is finished or blocked")
        }
        ActivePlan::None => (PlanAction::None, "it says to go on, but there is no plan"),
    };
    Decision::new(Route::Direct, plan, reason)
}
