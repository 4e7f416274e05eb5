//! Reading and checking `herdr-plugin.toml`.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::Path;

use muster_protocol::api::*;
use serde::Deserialize;

use crate::Result;

pub const MANIFEST_NAME: &str = "herdr-plugin.toml";
const MAX_ID_BYTES: usize = 120;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Manifest {
    id: String,
    name: String,
    version: String,
    min_herdr_version: String,
    description: Option<String>,
    platforms: Option<Vec<Platform>>,
    build: Vec<PluginCommand>,
    startup: Vec<PluginCommand>,
    actions: Vec<PluginAction>,
    events: Vec<PluginHook>,
    panes: Vec<PluginPane>,
    link_handlers: Vec<LinkHandler>,
}

/// The plugin at `path`, which is its directory or its manifest, as a local and enabled one.
pub fn read_manifest(path: &Path) -> Result<PluginInfo> {
    let path = if path.is_dir() { path.join(MANIFEST_NAME) } else { path.to_owned() };
    let unreadable = |error: std::io::Error| match error.kind() {
        ErrorKind::NotFound => ApiError::new("plugin_manifest_not_found", error),
        _ => ApiError::new("plugin_manifest_read_failed", error),
    };
    let text = muster_os::file::read_text(&path).map_err(unreadable)?;
    let path = path.canonicalize().map_err(unreadable)?;
    let in_file = |error: ApiError| {
        api_error!(error.code, "{}: {}", path.display(), error.message.trim_end())
    };
    let utf8 = |path: Option<&Path>| {
        let text = path.and_then(Path::to_str).map(str::to_owned);
        text.ok_or_else(|| in_file(invalid("manifest_path", "the path is not UTF-8")))
    };
    Ok(PluginInfo {
        manifest_path: utf8(Some(&path))?,
        plugin_root: utf8(path.parent())?,
        ..parse(&text).map_err(in_file)?
    })
}

fn parse(text: &str) -> Result<PluginInfo> {
    let manifest: Manifest = toml::from_str(text)
        .map_err(|error| ApiError::new("plugin_manifest_parse_failed", error))?;
    manifest.check()?;
    Ok(PluginInfo {
        warnings: manifest.warnings(),
        plugin_id: manifest.id,
        name: manifest.name,
        version: manifest.version,
        min_herdr_version: manifest.min_herdr_version,
        description: manifest.description,
        platforms: manifest.platforms,
        build: manifest.build,
        startup: manifest.startup,
        actions: manifest.actions,
        events: manifest.events,
        panes: manifest.panes,
        link_handlers: manifest.link_handlers,
        enabled: true,
        ..PluginInfo::default()
    })
}

impl Manifest {
    fn check(&self) -> Result<()> {
        check_plugin_id(&self.id)?;
        require_text("name", &self.name)?;
        require_text("version", &self.version)?;
        check_host_version(&self.min_herdr_version)?;
        check_platforms(&self.platforms)?;
        for entry in self.build.iter().chain(&self.startup) {
            check_command(&entry.command, &entry.platforms)?;
        }
        for hook in &self.events {
            require_text("event", &hook.on)?;
            check_command(&hook.command, &hook.platforms)?;
        }
        check_entries("action", self.actions.iter().map(|it| (&it.id, &it.title)))?;
        check_entries("pane", self.panes.iter().map(|it| (&it.id, &it.title)))?;
        check_entries("link_handler", self.link_handlers.iter().map(|it| (&it.id, &it.title)))?;
        self.actions.iter().try_for_each(|it| check_command(&it.command, &it.platforms))?;
        self.panes.iter().try_for_each(check_pane)?;
        self.link_handlers.iter().try_for_each(|handler| self.check_link_handler(handler))
    }

    fn check_link_handler(&self, handler: &LinkHandler) -> Result<()> {
        require_text("link_handler_pattern", &handler.pattern)?;
        regex::Regex::new(&handler.pattern)
            .map_err(|error| invalid("link_handler_pattern", error))?;
        if self.actions.iter().all(|action| action.id != handler.action) {
            let message = format!("there is no action {:?}", handler.action);
            return Err(invalid("link_handler_action", message));
        }
        check_platforms(&handler.platforms)
    }

    fn warnings(&self) -> Vec<String> {
        let unknown = self.events.iter().filter(|hook| !is_hookable(&hook.on));
        let unknown = unknown.map(|hook| format!("the event {:?} never runs a hook", hook.on));
        let platforms = self.platforms.is_none().then(|| "no platforms are listed".to_owned());
        unknown.chain(platforms).collect()
    }
}

/// Whether `[[events]]` may name this event. Those left out fire many times a second, or would
/// be set off by the hook's own reports.
pub fn is_hookable(name: &str) -> bool {
    let excluded = ["pane.updated", "workspace.metadata_updated", "layout.updated", "events.gap"];
    Event::NAMES.contains(&name) && !excluded.contains(&name)
}

/// Whether an entry is meant for this system. Its own `platforms` replace the plugin's.
pub fn runs_here(plugin: &PluginInfo, platforms: &Option<Vec<Platform>>) -> bool {
    let here = match std::env::consts::OS {
        "macos" => Platform::Macos,
        _ => Platform::Linux,
    };
    platforms.as_ref().or(plugin.platforms.as_ref()).is_none_or(|list| list.contains(&here))
}

/// How many of the `available` cells a popup's width or height asks for.
pub fn cells(size: &PopupSize, available: u16) -> Result<u16> {
    let share = |text: &str| text.strip_suffix('%')?.parse::<u32>().ok();
    match size {
        PopupSize::Cells(cells) => (*cells > 0).then_some(available.min(*cells)),
        PopupSize::Percent(text) => share(text)
            .filter(|share| (1..=100).contains(share))
            .map(|share| (u32::from(available) * share / 100) as u16),
    }
    .ok_or_else(|| invalid("pane_size", "a size is a number of cells, or \"1%\" to \"100%\""))
}

pub(crate) fn check_plugin_id(id: &str) -> Result<()> {
    check_id("id", id, ":._-")
}

fn check_id(field: &str, id: &str, punctuation: &str) -> Result<()> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || punctuation.contains(c);
    if (1..=MAX_ID_BYTES).contains(&id.len()) && id.chars().all(allowed) {
        return Ok(());
    }
    let rule = format!("1 to {MAX_ID_BYTES} letters, digits or any of {punctuation}");
    Err(invalid(field, format!("the id {id:?} must be {rule}")))
}

fn check_entries<'a>(
    table: &str,
    entries: impl Iterator<Item = (&'a String, &'a String)>,
) -> Result<()> {
    let mut seen = HashSet::new();
    for (id, title) in entries {
        check_id(&format!("{table}_id"), id, ":_-")?;
        require_text(&format!("{table}_title"), title)?;
        if !seen.insert(id) {
            let code = format!("duplicate_plugin_{table}_id");
            refuse!(code, "the id {id:?} is used twice");
        }
    }
    Ok(())
}

fn check_pane(pane: &PluginPane) -> Result<()> {
    for size in pane.width.iter().chain(&pane.height) {
        cells(size, 0)?;
        if pane.placement != Placement::Popup {
            return Err(invalid("pane_size", format!("{:?} has a size but is no popup", pane.id)));
        }
    }
    check_command(&pane.command, &pane.platforms)
}

fn check_command(command: &[String], platforms: &Option<Vec<Platform>>) -> Result<()> {
    if command.is_empty() || command.iter().any(String::is_empty) {
        return Err(invalid("command", "a command is a list of one or more non-empty strings"));
    }
    check_platforms(platforms)
}

fn check_platforms(platforms: &Option<Vec<Platform>>) -> Result<()> {
    match platforms.as_deref() {
        Some([]) => Err(invalid("platform", "`platforms` is empty; list some, or leave it out")),
        _ => Ok(()),
    }
}

fn check_host_version(needed: &str) -> Result<()> {
    let numbers: Option<Vec<u64>> = needed.split('.').map(|part| part.parse().ok()).collect();
    let Some(numbers) = numbers.filter(|numbers| numbers.len() == 3) else {
        let message = format!("min_herdr_version must be like \"0.8.0\", not {needed:?}");
        return Err(invalid("min_herdr_version", message));
    };
    if numbers[..] > HERDR_VERSION[..] {
        let offered = HERDR_VERSION.map(|number| number.to_string()).join(".");
        refuse!(
            "plugin_requires_newer_herdr",
            "it needs herdr {needed}, and muster offers what {offered} does"
        );
    }
    Ok(())
}

fn require_text(field: &str, text: &str) -> Result<()> {
    if text.trim().is_empty() {
        return Err(invalid(field, format!("the {} is missing", field.replace('_', " "))));
    }
    Ok(())
}

fn invalid(field: &str, message: impl std::fmt::Display) -> ApiError {
    ApiError::new(format!("invalid_plugin_{field}"), message)
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = "id = 'a.b'\nname = 'A'\nversion = '1'\nmin_herdr_version = '0.8.0'\n";
    const ACTION: &str = "[[actions]]\nid = 'go'\ntitle = 'Go'\ncommand = ['true']\n";

    #[test]
    fn each_fault_has_its_code() {
        let pane = "[[panes]]\nid = 'p'\ntitle = 'P'\ncommand = ['true']\n";
        let link = "[[link_handlers]]\nid = 'l'\ntitle = 'L'\naction = 'go'\npattern = ";
        for (text, code) in [
            (HEAD.replace("a.b", "a/b"), "invalid_plugin_id"),
            (HEAD.replace("'A'", "' '"), "invalid_plugin_name"),
            (HEAD.replace("0.8.0", "0.8"), "invalid_plugin_min_herdr_version"),
            (HEAD.replace("0.8.0", "0.10.0"), "plugin_requires_newer_herdr"),
            (format!("{HEAD}platforms = []"), "invalid_plugin_platform"),
            (format!("{HEAD}[[startup]]\ncommand = []"), "invalid_plugin_command"),
            (format!("{HEAD}{ACTION}{ACTION}"), "duplicate_plugin_action_id"),
            (format!("{HEAD}{}", ACTION.replace("go", "g.o")), "invalid_plugin_action_id"),
            (format!("{HEAD}{pane}width = 9"), "invalid_plugin_pane_size"),
            (format!("{HEAD}{pane}placement = 'popup'\nwidth = '0%'"), "invalid_plugin_pane_size"),
            (format!("{HEAD}{ACTION}{link}'('"), "invalid_plugin_link_handler_pattern"),
            (format!("{HEAD}{link}'x'"), "invalid_plugin_link_handler_action"),
            (format!("{HEAD}[["), "plugin_manifest_parse_failed"),
        ] {
            assert_eq!(parse(&text).unwrap_err().code, code, "{text}");
        }
    }

    #[test]
    fn unknown_keys_pass_and_an_unknown_event_only_warns() {
        let hook = "[[events]]\non = 'moon.rose'\ncommand = ['true']";
        let plugin = parse(&format!("{HEAD}later = 1\nplatforms = ['linux']\n{hook}")).unwrap();
        assert_eq!(plugin.warnings, ["the event \"moon.rose\" never runs a hook"]);
    }
}
