//! Weighs an order's risk and size, and picks its playbooks and who should carry it out.

use crate::clause::{Act, Clause};
use crate::lexicon::Lexicon;
use crate::text::Written;
use crate::vocabulary::Rule;
use crate::{Decision, Execution, PlanAction, Playbook, Route};

/// This many steps, unless they are all small, make planned work.
const PLANNED_STAGES: usize = 3;

struct Order<'a> {
    text: &'a str,
    /// The order without the list of parts that may follow it: "add exports" of "add exports with
    /// a button and a progress label".
    head: &'a str,
    /// The order with the remarks that belong to it.
    context: String,
    /// Whether the remarks name its object, as in "the title is misspelt, fix it".
    refers_back: bool,
}

/// Decides on the clauses that have one of `acts`.
pub(crate) fn weigh(
    clauses: &[Clause],
    acts: &[Act],
    written: &Written,
    lexicon: &Lexicon,
) -> Decision {
    let orders: Vec<Order> = (0..clauses.len())
        .filter(|&at| acts.contains(&clauses[at].act))
        .map(|at| Order::at(at, clauses, lexicon))
        .collect();
    let mentions = |list| orders.iter().any(|order| lexicon.has(list, &order.context));
    let is_met = |rule: &&Rule| orders.iter().any(|order| order.meets(rule, written, lexicon));
    let mut rules: Vec<&Rule> = lexicon.vocabulary.rules.iter().filter(is_met).collect();
    if rules.iter().any(|rule| !rule.last_resort) {
        rules.retain(|rule| !rule.last_resort);
    }

    let mut reasons: Vec<String> = rules.iter().map(|rule| rule.reason.clone()).collect();
    let staged = !acts.contains(&Act::Remark) && has_stages(&orders, lexicon);
    if staged {
        reasons.push("it has three or more stages".to_owned());
    }
    reasons.dedup();

    let mut decision =
        Decision::new(Route::Guarded, PlanAction::None, "it asks for one small, local change");
    if !reasons.is_empty() {
        decision = Decision { reasons, ..Decision::new(Route::Planned, PlanAction::Create, "") };
        decision.risky = rules.iter().any(|rule| rule.risky);
        let wanted = rules.iter().filter_map(|rule| rule.execution).max();
        decision.execution = Some(match wanted {
            Some(Execution::Team) if mentions("sequence") && !mentions("in_parallel") => {
                decision
                    .reasons
                    .push("its parts depend on each other, so a team would only wait".to_owned());
                Execution::Solo
            }
            Some(execution) => execution,
            None if staged => Execution::Solo,
            None => Execution::Single,
        });
        decision.add_playbooks(rules.iter().flat_map(|rule| rule.playbooks.iter().copied()));
    }
    let cosmetic = orders.iter().all(|order| order.is("cosmetic", lexicon));
    if !cosmetic
        && (written.pasted || clauses.iter().any(|clause| lexicon.has("fault", &clause.text)))
    {
        decision.add_playbooks([Playbook::SystematicDebugging, Playbook::Tdd]);
    } else if !cosmetic
        && decision.route == Route::Guarded
        && (mentions("add") || mentions("build"))
    {
        decision.add_playbooks([Playbook::Tdd]);
    }
    decision
}

fn has_stages(orders: &[Order], lexicon: &Lexicon) -> bool {
    let steps =
        |order: &Order| lexicon.languages(order.text)[0].find("step", order.text).count().max(1);
    let real = || orders.iter().filter(|order| !lexicon.has("aside", order.text));
    let small = |order: &Order| order.is("cosmetic", lexicon) || order.is("local", lexicon);
    real().map(steps).sum::<usize>() >= PLANNED_STAGES && !real().all(small)
}

impl<'a> Order<'a> {
    fn at(position: usize, clauses: &'a [Clause], lexicon: &Lexicon) -> Order<'a> {
        let own = &clauses[position];
        let refers_back = lexicon.has("refers_back", &own.text);
        let belongs = |&(at, clause): &(usize, &Clause)| {
            let near = clause.sentence == own.sentence || (refers_back && at < position);
            at == position || (near && matches!(clause.act, Act::Remark | Act::Wish))
        };
        let context: Vec<&str> =
            clauses.iter().enumerate().filter(belongs).map(|it| it.1.text.as_str()).collect();
        let parts = lexicon.languages(&own.text)[0].find("parts", &own.text).next();
        let head = &own.text[..parts.map_or(own.text.len(), |parts| parts.start())];
        Order { text: &own.text, head, context: context.join(", "), refers_back }
    }

    fn is(&self, list: &str, lexicon: &Lexicon) -> bool {
        lexicon.has(list, if self.refers_back { &self.context } else { self.head })
    }

    fn meets(&self, rule: &Rule, written: &Written, lexicon: &Lexicon) -> bool {
        let all_in = |lists: &[String], text| lists.iter().all(|list| lexicon.has(list, text));
        all_in(&rule.quoted, &written.quoted)
            && all_in(&rule.order, self.text)
            && all_in(&rule.about, &self.context)
            && !rule.unless.iter().any(|list| self.is(list, lexicon))
    }
}
