//! `muster init`: settles the checks and the set-up, reports each file, and tries the checks.

use std::io::{self, IsTerminal};

use muster_ledger::init::{self, Proposal, Step, Trial};
use muster_ledger::{
    CheckRun, CheckStatus, Definition, Error, Ledger, Observer, Origin, Presence, Project,
    Settings, Trust, text,
};
use muster_os::{confine, env::Environment};
use serde_json::{Value, json};

use super::progress::Live;
use super::{human, setup};
use crate::{Context, Outcome};

const TAIL_LINES: usize = 15;

#[derive(clap::Args)]
pub struct Init {
    /// A shell command that must pass; may be repeated [default: propose some, ask, and try them]
    #[arg(long, value_name = "CMD")]
    check: Vec<String>,
    /// A shell command that makes a new worktree ready to run
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// Paths whose change needs a human, as in .gitignore; may be repeated
    #[arg(long, value_name = "GLOB")]
    protect: Vec<String>,
    /// Accept the proposed checks and set-up without being asked
    #[arg(long)]
    yes: bool,
    /// Only list what would be created, updated or skipped
    #[arg(long)]
    dry_run: bool,
}

pub fn run(params: &Init, context: &Context) -> Outcome {
    let (project, caller) = super::locate(context)?;
    let settings = Settings::load(&project.root)?;
    let must_propose = params.check.is_empty() && settings.checks.is_empty();
    let mut chosen = Proposal { checks: params.check.clone(), setup: params.setup.clone() };
    if must_propose {
        let Proposal { checks, setup } = init::propose(&project, &Environment::current());
        let present = settings.worktree.and_then(|it| it.setup);
        chosen = Proposal { checks, setup: chosen.setup.or(present).or(setup) };
        if !params.dry_run {
            agree_on(&chosen, params)?;
        }
    }
    let steps = init::plan(&project, &chosen, &params.protect)?;
    let proposed = if must_propose { chosen } else { Proposal::default() };
    let mut report: String =
        steps.iter().map(|step| format!("{:<7}{}\n", step.action, step.path)).collect();
    let (mut trust, mut tried) = (None, Value::Null);
    if !params.dry_run {
        let (ledger, origin) = (Ledger::of(project.clone(), caller)?, human::origin(context)?);
        trust = Some(ledger.init(&steps, origin)?);
        let may_run = trust == Some(Trust::Trusted) && origin == Origin::Person && project.is_git();
        if may_run && must_propose {
            if !context.json {
                crate::output::print_text(std::mem::take(&mut report).trim_end())?;
            }
            tried = try_out(&ledger, &steps, context)?;
        } else if may_run
            && settings.confinement.enabled
            && let Err(error) = confine::check_support()
        {
            report += &format!(
                "This system cannot confine automatic runs ({error}).\nTo allow them, set `enabled = false` under [confinement] in muster.toml.\n"
            );
        }
    }
    let result = json!({
        "dry_run": params.dry_run, "files": steps, "trust": trust,
        "proposed": proposed.checks, "proposed_setup": proposed.setup, "tried": tried,
    });
    context.result(&result, || report + &closing(&project, trust, &proposed))
}

fn agree_on(Proposal { checks, setup }: &Proposal, params: &Init) -> anyhow::Result<()> {
    let refuse = |message: &str, flags: &str| {
        Err(Error::new("checks_required", message).remedy(format!("muster init{flags}")).into())
    };
    if checks.is_empty() {
        return refuse("no check command was recognised here; name one", " --check 'CMD'");
    }
    if params.yes {
        return Ok(());
    }
    let flag = |name, command: &String| format!(" --{name} '{}'", command.replace('\'', r"'\''"));
    let flags =
        checks.iter().map(|it| flag("check", it)).chain(setup.iter().map(|it| flag("setup", it)));
    let flags: String = flags.collect();
    if !io::stdin().is_terminal() {
        let message =
            "there is no terminal to ask on; confirm the proposal with --yes, or by naming it";
        return refuse(message, &flags);
    }
    let named: Vec<_> = checks.iter().map(|check| format!("`{check}`")).collect();
    let mut question = format!("Use {} to check an agent's work", named.join(" and "));
    question.extend(setup.iter().map(|it| format!(",\nand `{it}` to set up a checkout")));
    if crate::output::agrees(&format!(
        "{question}?\nmuster will run that now, and later by itself. [y/N] "
    )) {
        return Ok(());
    }
    refuse("nothing was changed; name the commands that you want", &flags)
}

/// Sets the checkout up if it needs that, runs the checks, and settles their confinement.
fn try_out(ledger: &Ledger, steps: &[Step], context: &Context) -> anyhow::Result<Value> {
    let project = ledger.project();
    let definition = project.definition()?;
    let try_checks = || {
        let live = Live::for_checks(context);
        let observer = Observer { progress: Some(&|it| live.show(it)), ..Observer::default() };
        let trial = ledger.try_checks(&definition, &observer);
        live.clear();
        trial
    };
    let set_up = || {
        let Some(command) = &definition.setup else { return anyhow::Ok(false) };
        eprintln!("setting up: {}", text::printable(&command.command));
        let status = setup::run_here(project, command, io::stderr().into())?;
        if !status.success() {
            eprintln!("the set-up failed ({status}); `muster worktree setup` runs it again");
        }
        Ok(status.success())
    };
    let is_bare = !project.has_dependencies() || init::lacks_submodules(&project.root);
    if is_bare {
        set_up()?;
    }
    let mut trial = try_checks()?;
    if !is_bare && trial.runs.iter().any(CheckRun::lacks_something) && set_up()? {
        trial = try_checks()?;
    }
    let blocks = Vec::from_iter(steps.iter().filter(|it| it.instructs()));
    // A project that lints its Markdown has rules of its own, which no one text meets.
    let is_named = |run: &CheckRun| {
        let log = run.log.as_deref().unwrap_or_default();
        run.status == CheckStatus::Failed && blocks.iter().any(|it| log.contains(&it.path))
    };
    if trial.runs.iter().any(is_named) {
        blocks.iter().try_for_each(|it| it.undo(project))?;
        let files = text::some_of(blocks.iter().map(|it| &it.path), 2);
        eprintln!("The checks object to muster's block in {files}, so it was taken out again.");
        trial = try_checks()?;
    }
    let runs = || definition.checks.iter().zip(&trial.runs);
    if !context.json {
        crate::output::print_text(
            runs().map(|(check, run)| describe(&check.name, run)).collect::<Vec<_>>().join("\n"),
        )?;
    }
    if !trial.products.is_empty() {
        let products = text::printable(&text::some_of(trial.products.iter(), 5));
        eprintln!("The checks created {products}. Add to .gitignore what should not be committed.");
    }
    settle_confinement(ledger, &definition, &trial, context)?;
    let result = |(check, run): (&muster_ledger::Check, &CheckRun)| {
        let obstacle = run.obstacle.as_ref().map(ToString::to_string);
        json!({"name": check.name, "status": run.status, "obstacle": obstacle})
    };
    Ok(runs().map(result).collect())
}

fn describe(name: &str, run: &CheckRun) -> String {
    let (mark, seconds) = (run.status.mark(), run.duration.as_secs_f32());
    let tail = text::tail(run.log.as_deref().unwrap_or_default().as_bytes(), TAIL_LINES);
    match &run.obstacle {
        Some(obstacle) => {
            format!("{mark} {name} can't run: {}", text::printable(&obstacle.to_string()))
        }
        None if run.status == CheckStatus::Passed => {
            format!("{mark} {name} passed in {seconds:.1}s")
        }
        None => format!(
            "{tail}\n{mark} {name} {} after {seconds:.1}s, on the files as they are",
            run.status
        ),
    }
}

fn settle_confinement(
    ledger: &Ledger,
    tried: &Definition,
    trial: &Trial,
    context: &Context,
) -> anyhow::Result<()> {
    let Some(looser) = &trial.looser else { return Ok(()) };
    let (finding, wanted) = match &trial.unsupported {
        Some(reason) => {
            (format!("This system cannot confine automatic runs ({reason})."), "anywhere".into())
        }
        None => (
            "The checks pass only if they may write outside the worktree.".to_owned(),
            if looser.enabled {
                format!("to {}", looser.writable.join(", "))
            } else {
                "anywhere".into()
            },
        ),
    };
    let question = format!(
        "{finding}\nLet automatic runs, of code that an agent wrote, write {wanted}? [y/N] "
    );
    if !io::stdin().is_terminal() {
        eprintln!("{finding}");
    } else if crate::output::agrees(&question) && human::origin(context)? == Origin::Person {
        return Ok(ledger.loosen(tried, looser, Presence::Terminal)?);
    }
    eprintln!(
        "Automatic runs will read \"can't run\" until [confinement] in muster.toml lets them write {}.",
        text::printable(&wanted)
    );
    Ok(())
}

fn closing(project: &Project, trust: Option<Trust>, proposed: &Proposal) -> String {
    match trust {
        None if proposed.checks.is_empty() => "Nothing was written.".into(),
        None => {
            let setup = proposed.setup.iter().map(|it| format!("\nand as the set-up: {it}"));
            let (checks, setup) = (proposed.checks.join(", "), setup.collect::<String>());
            text::printable(&format!("Nothing was written. It would propose: {checks}{setup}"))
        }
        Some(Trust::Changed) => {
            "The checks differ from those trusted. A human must run: muster trust".into()
        }
        Some(Trust::Unpinned) => {
            "An agent cannot give the first trust. A human must run: muster trust".into()
        }
        Some(_) if !project.is_git() => "Verifying needs git. Next: git init".into(),
        Some(_) => "Next: muster new \"a task for an agent\"".into(),
    }
}
