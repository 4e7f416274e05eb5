//! One self-contained page for people, and the same facts as JSON for machines.

use maud::{DOCTYPE, Markup, PreEscaped, html};
use serde::Serialize;

use crate::{
    Decision, Error, Evidence, Goal, Ledger, Overview, Result, Status, Verdict, now_unix_ms,
    request::{Dashboard, DashboardFiles},
    text,
};

const FORMAT: u32 = 1;
const STYLE: &str = include_str!("dashboard.css");

/// The page runs no script and fetches nothing, whatever text it holds.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";

const MAX_ROWS: usize = 200;
const MAX_CARD_LINES: usize = 5;
const LOG_LINES: usize = 60;

/// The board of a session that runs, as text.
#[derive(Clone, Default, Serialize)]
pub struct Fleet {
    pub heading: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// A line for each that needs a person.
    pub waiting: Vec<String>,
}

#[derive(Serialize)]
struct Data {
    format: u32,
    project: String,
    generated_unix_ms: i64,
    overview: Overview,
    fleet: Fleet,
    #[serde(flatten)]
    status: Status,
    goals: Vec<Goal>,
    all_decisions: Vec<Decision>,
    /// The newest first.
    evidence: Vec<Evidence>,
}

impl Ledger {
    pub fn write_dashboard(&self, params: &Dashboard, fleet: Fleet) -> Result<DashboardFiles> {
        let goals = self.store.all::<Goal>()?;
        let newest = goals.iter().max_by_key(|goal| goal.is_unfinished()).cloned();
        let status = self.status(self.goal_or_project(params.goal_id)?.or(newest))?;
        let mut overview = status.overview();
        let all_decisions = self.store.all::<Decision>()?;
        let elsewhere = all_decisions.iter().filter(|it| {
            it.status == crate::DecisionStatus::Open && !status.decisions.contains(it)
        });
        overview.human.extend(
            elsewhere.map(|it| format!("{} {}", it.decision_id, text::one_line(&it.text, 200))),
        );
        overview.human.extend(fleet.waiting.iter().map(|it| text::one_line(it, 200)));
        let data = Data {
            fleet,
            format: FORMAT,
            project: self.project.root.file_name().unwrap_or_default().display().to_string(),
            generated_unix_ms: now_unix_ms(),
            overview,
            status,
            goals,
            all_decisions,
            evidence: self.list_evidence(None)?.into_iter().rev().take(MAX_ROWS).collect(),
        };
        let dir = match &params.output {
            Some(dir) => self.caller.cwd.join(dir),
            None => self.project.ledger_dir.join("dashboard"),
        };
        muster_os::file::create_private_dir(&dir).map_err(Error::io)?;
        let files =
            DashboardFiles { html: dir.join("index.html"), data: dir.join("dashboard-data.json") };
        let (page, json) = (self.page(&data).into_string(), serde_json::to_string_pretty(&data)?);
        for (path, text) in [(&files.html, page), (&files.data, json)] {
            let text = crate::Secrets::of_this_process().redact(&text);
            muster_os::file::write_atomically(path, text).map_err(Error::io)?;
        }
        Ok(files)
    }

    fn page(&self, data: &Data) -> Markup {
        let Data { project, overview, status, .. } = data;
        let (mark, tone) = match status.ruling.verdict {
            Verdict::Verified => ("✓", "good"),
            Verdict::Failed => ("✗", "bad"),
            Verdict::NeedsHuman => ("▲", "warn"),
            Verdict::Stale => ("~", "warn"),
            Verdict::Checking | Verdict::Unchecked => ("○", ""),
        };
        html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    title { (project) ": " (status.ruling.label()) }
                    style { (PreEscaped(STYLE)) }
                }
                body {
                    header {
                        h1 { (project) }
                        p.verdict.(tone) { (mark) " " (status.verdict_line().replace('_', " ")) }
                    }
                    main {
                        div.cards {
                            (card("Now", "wide", &overview.now, ""))
                            (card("Done", "", &overview.done, "Nothing is proven yet"))
                            section.card {
                                h2 { "Next" }
                                p { (status.next.reason) }
                                p { code { (status.next.command) } }
                                p.quiet { @if status.next.requires_human { "A human must do this" } @else { "An agent may do this" } }
                            }
                            (card("Human needed", "warn", &overview.human, "Nothing waits for you"))
                            (card("Risks", "bad", &overview.risks, "None known"))
                        }
                        (board(&data.fleet))
                        (self.checks(status))
                        (details(data))
                    }
                    footer.quiet {
                        "As of " (text::moment(data.generated_unix_ms))
                        @if let Some(tree) = &status.tree { ", on tree " (text::short(tree)) }
                        ". " code { "muster dashboard" } " refreshes this page; programs read dashboard-data.json."
                    }
                }
            }
        }
    }

    fn checks(&self, status: &Status) -> Markup {
        let Some(packet) = &status.packet else { return html! {} };
        html! {
            details {
                summary { "Checks " span.quiet { (packet.checks.len()) } }
                p.quiet {
                    "Run " (text::moment(packet.checked_unix_ms))
                    @if !status.checked { ". These results do not hold for the present files." }
                }
                @for check in &packet.checks {
                    h3 { (check.status.mark()) " " (check.name) " " span.quiet { (check.status.to_string()) ", " (check.seconds()) } }
                    @let log = check.log_sha256.as_ref().and_then(|hash| self.blobs.read(hash));
                    pre tabindex="0" { "$ " (check.command) "\n" (text::tail(&log.unwrap_or_default(), LOG_LINES)) }
                }
            }
        }
    }
}

fn board(Fleet { heading, rows, .. }: &Fleet) -> Markup {
    html! {
        @if !rows.is_empty() {
            details open {
                summary { "Agents " span.quiet { (rows.len()) } }
                table {
                    tr { @for name in heading { th scope="col" { (name.to_lowercase()) } } }
                    @for row in rows.iter().take(MAX_ROWS) { tr { @for cell in row { td { (text::printable(cell)) } } } }
                }
            }
        }
    }
}

fn card(heading: &str, class: &str, lines: &[String], when_empty: &str) -> Markup {
    let (shown, rest) = lines.split_at(lines.len().min(MAX_CARD_LINES));
    html! {
        section.card.(if lines.is_empty() { "" } else { class }) {
            h2 { (heading) }
            @if lines.is_empty() { p.quiet { (when_empty) } }
            @for line in shown { p { (line) } }
            @if !rest.is_empty() {
                details { summary { (rest.len()) " more" } @for line in rest { p { (line) } } }
            }
        }
    }
}

fn details(Data { status, goals, all_decisions, evidence, .. }: &Data) -> Markup {
    let row = |id: &dyn ToString, state: &dyn ToString, text: &str| {
        [id.to_string(), state.to_string(), text.to_owned()]
    };
    let changes = status.packet.iter().flat_map(|packet| &packet.changed_paths);
    let met = |met| if met { "met" } else { "unmet" };
    let result = |it: &Evidence| match it.exit_code {
        _ if it.retracted.is_some() => "retracted".to_owned(),
        Some(code) => format!("exit {code}"),
        None => it.kind.to_string(),
    };
    html! {
        (table("Tasks", status.tasks.iter().map(|it| row(&it.task_id, &it.status, &it.title)).collect()))
        (table("Criteria", status.criteria.iter().map(|it| row(&it.criterion.criterion_id, &met(it.met), &it.criterion.text)).collect()))
        (table("Changed paths", changes.map(|it| row(&"", &it.change, &it.path)).collect()))
        (table("Decisions", all_decisions.iter().rev().map(|it| row(&it.decision_id, &it.status, &it.text)).collect()))
        (table("Recent evidence", evidence.iter().map(|it| row(&it.evidence_id, &result(it), &it.summary)).collect()))
        (table("Goals", goals.iter().rev().map(|it| row(&it.goal_id, &it.status, &it.title)).collect()))
    }
}

fn table(heading: &str, rows: Vec<[String; 3]>) -> Markup {
    html! {
        @if !rows.is_empty() {
            details {
                summary { (heading) " " span.quiet { (rows.len()) } }
                table {
                    @for [id, state, text] in rows.iter().take(MAX_ROWS) {
                        tr { @if !id.is_empty() { th scope="row" { (id) } } td.state { (state.replace('_', " ")) } td { (text::printable(text)) } }
                    }
                }
                @if rows.len() > MAX_ROWS { p.quiet { (rows.len() - MAX_ROWS) " more are in dashboard-data.json" } }
            }
        }
    }
}
