//! The commands in groups, the daily ones first, for `--help` and the reference.

use clap::{Command, CommandFactory};

const GROUPS: [(&str, &str); 5] = [
    (
        "Every day",
        "new inbox board agent review land turn clean timeline usage work worktree status",
    ),
    ("Getting started", "demo init trust integration doctor config import"),
    ("Panes and sessions", "workspace tab pane terminal session server machine team"),
    (
        "Goals and evidence",
        "verify finish next resume goal task criterion evidence decision packet dashboard validate forget",
    ),
    ("Scripts", "workflow harness events api notification plugin skill mcp route"),
];

/// Each visible command under its group's title. One that no group names comes last.
pub fn groups(root: &Command) -> Vec<(&'static str, Vec<&Command>)> {
    let mut rest = Vec::from_iter(root.get_subcommands().filter(|it| !it.is_hide_set()));
    let mut groups = Vec::from_iter(GROUPS.map(|(title, names)| {
        let take = |name| rest.extract_if(.., |it| it.get_name() == name).next();
        (title, names.split(' ').filter_map(take).collect())
    }));
    groups.push(("Other", rest));
    groups
}

/// The command line with grouped help. Rendering that is too slow to do for every command.
pub fn grouped() -> Command {
    let root = crate::Cli::command();
    let heading = *root.get_styles().get_header();
    let mut template = "{about}\n\n{usage-heading} {usage}\n\n".to_owned();
    for (title, commands) in groups(&root) {
        let ordered = commands.into_iter().enumerate().map(|(at, it)| it.clone().display_order(at));
        let group = Command::new("").subcommands(ordered);
        let rows = group.disable_help_subcommand(true).help_template("{subcommands}").render_help();
        template += &format!("{heading}{title}:{heading:#}\n{}\n", rows.ansi());
    }
    root.help_template(template + &format!("{heading}Options:{heading:#}\n{{options}}"))
}
