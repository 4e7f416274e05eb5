//! The policy on labelled requests, its promises, and its vocabulary files.

use std::sync::LazyLock;

use muster_route::{ActivePlan, Decision, Edits, Execution, PlanAction, Playbook, Policy, Route};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

static POLICY: LazyLock<Policy> = LazyLock::new(|| Policy::with_extensions([("", ""); 0]).0);
const PLANS: [ActivePlan; 4] =
    [ActivePlan::None, ActivePlan::SamePane, ActivePlan::OtherPane, ActivePlan::Terminal];

fn decide(request: &str) -> Decision {
    POLICY.decide(request, ActivePlan::None)
}

/// The rules were written with these requests in view, so this guards against regressions only.
#[test]
fn the_labelled_requests_get_their_route_and_plan() {
    #[derive(serde::Deserialize)]
    struct Labelled {
        text: String,
        active_plan: ActivePlan,
        route: Route,
        plan: PlanAction,
    }
    let lines = include_str!("requests.jsonl").lines();
    let requests: Vec<Labelled> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    let mut misses = Vec::new();
    for Labelled { text, active_plan, route, plan } in &requests {
        let decision = POLICY.decide(text, *active_plan);
        assert!(*route < Route::Guarded || decision.route >= Route::Guarded, "a change: {text}");
        if (decision.route, decision.plan) != (*route, *plan) {
            misses.push(format!("{} for {route}: {text}", decision.route));
        }
    }
    assert!(misses.len() * 100 <= requests.len(), "{misses:#?}");
}

#[test]
fn an_acknowledgement_stays_in_its_pane_and_a_resume_may_take_over() {
    use PlanAction::{None, Reuse};
    for request in ["ok", "응", "はい", "可以"] {
        assert_eq!(PLANS.map(|it| POLICY.decide(request, it).plan), [None, Reuse, None, None]);
    }
    for request in ["continue", "계속해", "続けて", "继续"] {
        assert_eq!(PLANS.map(|it| POLICY.decide(request, it).plan), [None, Reuse, Reuse, None]);
    }
}

#[test]
fn text_that_cannot_be_placed_is_guarded() {
    for request in ["qwfp zxcv", "lösche die alte Datei", "¿puedes borrar eso?", "почини тест"]
    {
        assert_eq!(decide(request).route, Route::Guarded, "{request}");
    }
}

#[test]
fn length_decides_nothing() {
    let story = "We met on Monday and had a long talk about the product. ".repeat(2000);
    assert_eq!(decide(&format!("{story}Fix the typo in the footer.")).route, Route::Guarded);
    assert_eq!(decide(&format!("{story}Where is the footer defined?")).route, Route::Direct);
    assert_eq!(decide("wipe prod").route, Route::Planned);
}

#[test]
fn playbooks_follow_the_kind_of_work() {
    use Playbook::*;
    assert_eq!(decide("what does this do?").playbooks, []);
    assert_eq!(decide("fix the typo in the README").playbooks, [Verification]);
    assert_eq!(
        decide("fix the crash in parse()").playbooks,
        [SystematicDebugging, Tdd, Verification]
    );
    assert_eq!(
        decide("design and build a sync engine").playbooks,
        [Brainstorm, Plan, Tdd, Verification]
    );
}

#[test]
fn a_team_is_only_for_independent_parts() {
    for (request, execution) in [
        ("deploy to prod", Execution::Single),
        ("migrate the backend to Rust overnight", Execution::Solo),
        ("have three agents fix the packages in parallel", Execution::Team),
        ("use three agents: first change the schema, then port the API", Execution::Solo),
    ] {
        assert_eq!(decide(request).execution, Some(execution), "{request}");
    }
}

#[test]
fn edits_raise_a_route_and_never_lower_it() {
    let raised = |request, files, protected: Option<&str>| {
        let edits = Edits { files, directories: 1, protected: protected.map(str::to_owned) };
        decide(request).corrected(&edits).map(|it| (it.route, it.plan))
    };
    let planned = Some((Route::Planned, PlanAction::Create));
    assert_eq!(raised("why?", 0, None), None);
    assert_eq!(raised("why?", 1, None), Some((Route::Guarded, PlanAction::None)));
    assert_eq!(raised("why?", 1, Some(".env")), planned);
    assert_eq!(raised("fix the typo", 8, None), planned);
    assert_eq!(raised("deploy to prod", 1, None), None);
}

#[test]
fn a_file_adds_words_rules_and_languages() {
    let files = [
        ("words", "[words]\nproduction = ['mothership']"),
        (
            "rule",
            "[words]\ntariffs = ['tariffs?']\n[[planned]]\nreason = 'tariffs'\nabout = ['tariffs']",
        ),
        (
            "el",
            "language = 'el'\nspaced = false\n[words]\nscript = ['[α-ω]']\nquestion = ['^γιατί']",
        ),
    ];
    let (policy, errors) = Policy::with_extensions(files);
    assert_eq!(errors, []);
    for (request, route) in [
        ("restart the mothership", Route::Planned),
        ("change the tariff", Route::Planned),
        ("γιατί είναι έτσι", Route::Direct),
    ] {
        assert_eq!(decide(request).route, Route::Guarded, "{request}");
        assert_eq!(policy.decide(request, ActivePlan::None).route, route, "{request}");
    }
}

#[test]
fn a_faulty_file_is_left_out_with_its_reason() {
    for (text, fault) in [
        ("[words]\nproduction = ['(']", "f:2: \"(\" is no valid pattern"),
        ("[words]\nproduction = ['x*']", "f:2: an entry of `production` matches empty text"),
        ("[words]\nproduction = ['{production}']", "includes itself"),
        ("[words]\nprodution = ['x']", "f:2: nothing uses the list `prodution`"),
        ("[[planned]]\nreason = 'x'", "would match every order"),
        ("format = 2", "format 2 is unknown"),
    ] {
        let (policy, errors) = Policy::with_extensions([("f", text)]);
        assert!(errors[0].to_string().contains(fault), "{errors:?}");
        assert_eq!(policy.decide("fix the typo", ActivePlan::None).route, Route::Guarded);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gets_a_decision_that_holds_together(
        request in "(\\PC|[ ,.?\n\"'`§¤]|ok|continue|and|don't|why|deploy|fix|말고|して|把|吗){0,12}",
        active in prop::sample::select(&PLANS[..]),
    ) {
        let decision = POLICY.decide(&request, active);
        prop_assert!(!decision.reasons.is_empty());
        prop_assert_eq!(decision.route == Route::Planned, decision.plan == PlanAction::Create);
        prop_assert_eq!(decision.route == Route::Planned, decision.execution.is_some());
        let is_resumable = matches!(active, ActivePlan::SamePane | ActivePlan::OtherPane);
        prop_assert!(is_resumable || decision.plan != PlanAction::Reuse);
    }
}
