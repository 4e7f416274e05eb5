//! The command line's own reference: docs/cli.md and the man pages, from the clap definitions.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context as _;
use clap::{Arg, Command, CommandFactory};

use schemars::generate::SchemaSettings;

use crate::Outcome;
use crate::output::print_raw;

const INTRODUCTION: &str = "# Command line

Generated from the code by `just docs`. `muster COMMAND --help` says the same.

Exit code 0 is success, 1 a refusal or failure, and 2 wrong usage. With `--json`, a command prints
`{\"result\": …}`. `status`, `session` and `agent list` keep herdr's shapes, and text such as a skill stays text.
After the words of `pane run` or `pane send-text`, `--json` is typed like any other word.
";
const METHODS_INTRODUCTION: &str = "# API methods

Generated from the code by `just docs`. [The API](api.md) says how to call them, and `muster api schema` gives
every type. A parameter with `?` may be left out.
";
const ROOT_NOTE: &str =
    "With no command, muster opens the interface. Options of every command are listed only here.";

#[derive(clap::Args)]
pub struct Args {
    /// Write man pages into this folder instead
    #[arg(long, value_name = "DIR")]
    man: Option<PathBuf>,
    /// Print the API's methods instead
    #[arg(long)]
    methods: bool,
}

pub fn run(Args { man, methods }: Args) -> Outcome {
    if methods {
        return print_raw(methods_page());
    }
    let mut root = crate::Cli::command().disable_help_subcommand(true);
    root.build();
    let Some(folder) = man else { return print_raw(markdown(&root)) };
    std::fs::create_dir_all(&folder)
        .and_then(|()| clap_mangen::generate_to(root, &folder))
        .with_context(|| format!("cannot write man pages into {}", folder.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn markdown(root: &Command) -> String {
    let mut page = INTRODUCTION.to_owned();
    for (title, commands) in crate::help::groups(root) {
        page += &format!("\n| {title} | |\n|---|---|\n");
        for command in commands {
            let name = command.get_name();
            page += &format!("| [`{name}`](#muster-{name}) | {} |\n", cell(&about(command)));
        }
    }
    page += &format!("\n## muster\n\n{ROOT_NOTE}\n{}", table(root));
    visible(root).for_each(|command| describe(command, "##", &mut page));
    page
}

fn methods_page() -> String {
    let mut page = METHODS_INTRODUCTION.to_owned();
    let mut generator =
        SchemaSettings::draft07().with(|it| it.inline_subschemas = true).into_generator();
    for (title, operations) in muster_protocol::api::TOPICS {
        page += &format!("\n## {title}\n\n| Method | Parameters | Does |\n|---|---|---|\n");
        for it in *operations {
            let schema = (it.params_schema)(&mut generator).to_value();
            let is_required = |name: &str| {
                schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name))
            };
            let names = schema["properties"].as_object().into_iter().flat_map(|it| it.keys());
            let names = Vec::from_iter(
                names.map(|name| format!("`{name}{}`", if is_required(name) { "" } else { "?" })),
            );
            page += &format!("| `{}` | {} | {} |\n", it.name, names.join(" "), cell(it.purpose));
        }
    }
    page
}

fn visible(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|command| !command.is_hide_set())
}

fn about(command: &Command) -> String {
    command.get_about().map(ToString::to_string).unwrap_or_default()
}

fn describe(command: &Command, level: &str, page: &mut String) {
    let name = command.get_bin_name().unwrap_or_default();
    let purpose = escaped(about(command).trim_end_matches('.'));
    *page += &format!("\n{level} {name}\n\n{purpose}.\n");
    if !command.is_subcommand_required_set() {
        let usage = command.clone().render_usage().to_string();
        let lines = Vec::from_iter(usage.trim_start_matches("Usage:").lines().map(str::trim));
        *page += &format!("\n```\n{}\n```\n{}", lines.join("\n"), table(command));
    }
    visible(command).for_each(|command| describe(command, "###", page));
}

fn table(command: &Command) -> String {
    let is_root = command.get_name() == "muster";
    // An argument with no help is one that the usage line explains.
    let is_listed = |arg: &&Arg| {
        !arg.is_hide_set()
            && arg.get_help().is_some()
            && arg.get_id() != "help"
            && (is_root || !arg.is_global_set())
    };
    let rows: String = command.get_arguments().filter(is_listed).map(row).collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}

fn row(arg: &Arg) -> String {
    let mut parts = Vec::from_iter(arg.get_help().map(ToString::to_string));
    if arg.get_action().takes_values() {
        let values = arg.get_possible_values().into_iter().filter(|value| !value.is_hide_set());
        let values = Vec::from_iter(values.map(|value| format!("`{}`", value.get_name())));
        parts.extend((!values.is_empty()).then(|| format!("One of {}", values.join(", "))));
        parts.extend(
            arg.get_default_values().first().map(|it| format!("Default: `{}`", it.display())),
        );
    }
    format!("| {} | {} |\n", cell(&format!("`{arg}`")), cell(&parts.join(". ")))
}

fn cell(text: &str) -> String {
    escaped(text).replace('|', "\\|").replace('\n', " ")
}

/// Outside code spans, Markdown would take `<NAME>` for a tag.
fn escaped(text: &str) -> String {
    let spans = text.split('`').enumerate();
    let escape = |(index, span): (usize, &str)| match index % 2 {
        0 => span.replace('<', "&lt;"),
        _ => span.to_owned(),
    };
    Vec::from_iter(spans.map(escape)).join("`")
}
