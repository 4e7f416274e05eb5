//! Fetching a plugin from GitHub with the user's `git`, and building it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::str::FromStr;
use std::{fmt, fs, io};

use muster_os::git::{Git, TRANSFER_TIME_LIMIT};
use muster_protocol::api::*;
use tempfile::TempDir;

use crate::{Registry, Result, read_manifest, runs_here};

/// `OWNER/REPO[/DIR]`.
#[derive(Clone, Debug, PartialEq)]
pub struct Shorthand {
    owner: String,
    repo: String,
    subdir: Option<String>,
}

impl FromStr for Shorthand {
    type Err = ApiError;

    fn from_str(text: &str) -> Result<Self> {
        let parts: Vec<&str> = text.trim_end_matches('/').split('/').collect();
        let is_name = |part: &&str| {
            !matches!(*part, "" | "." | "..")
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
        };
        match &parts[..] {
            [owner, repo, subdir @ ..] if parts.iter().all(is_name) => Ok(Self {
                owner: (*owner).to_owned(),
                repo: repo.trim_end_matches(".git").to_owned(),
                subdir: (!subdir.is_empty()).then(|| subdir.join("/")),
            }),
            _ => Err(api_error!("invalid_plugin_source", "expected OWNER/REPO[/DIR]")),
        }
    }
}

impl Shorthand {
    pub(crate) fn is(&self, source: &PluginSource) -> bool {
        let same = |ours: &str, theirs: &Option<String>| {
            theirs.as_ref().is_some_and(|theirs| theirs.eq_ignore_ascii_case(ours))
        };
        same(&self.owner, &source.owner)
            && same(&self.repo, &source.repo)
            && self.subdir == source.subdir
    }
}

/// A fetched plugin of which nothing has run yet. Dropping it deletes it.
pub struct Download {
    scratch: TempDir,
    shorthand: Shorthand,
    plugin: PluginInfo,
    source: PluginSource,
}

impl Download {
    pub fn fetch(registry: &Registry, from: &Shorthand, reference: Option<String>) -> Result<Self> {
        muster_os::file::create_private_dir(registry.downloads_dir()).map_err(failed)?;
        let scratch = TempDir::new_in(registry.downloads_dir()).map_err(failed)?;
        let checkout = scratch.path().join("new");
        let url = format!("https://github.com/{}/{}.git", from.owner, from.repo);
        let wanted = reference.as_deref().unwrap_or("HEAD");
        git(scratch.path(), &["init", "--quiet", "new"])?;
        let mut fetch = Git::new(
            &checkout,
            ["fetch", "--quiet", "--depth=1", "--end-of-options", &url, wanted],
        );
        fetch.without_terminal().time_limit(TRANSFER_TIME_LIMIT).bytes().map_err(failed)?;
        git(&checkout, &["checkout", "--quiet", "--detach", "FETCH_HEAD"])?;
        let source = PluginSource {
            kind: PluginSourceKind::Github,
            owner: Some(from.owner.clone()),
            repo: Some(from.repo.clone()),
            subdir: from.subdir.clone(),
            requested_ref: reference,
            resolved_commit: Some(git(&checkout, &["rev-parse", "HEAD"])?),
            ..PluginSource::default()
        };
        let plugin = read_manifest(&root_in(&checkout, from))?;
        Ok(Self { scratch, shorthand: from.clone(), plugin, source })
    }

    pub fn commit(&self) -> &str {
        self.source.resolved_commit.as_deref().unwrap_or_default()
    }

    /// Every command that the plugin may run, for a person to accept.
    pub fn preview(&self) -> String {
        let plugin = &self.plugin;
        let commands = (plugin.build.iter().map(|it| ("build", &it.command)))
            .chain(plugin.startup.iter().map(|it| ("startup", &it.command)))
            .chain(plugin.events.iter().map(|it| (it.on.as_str(), &it.command)))
            .chain(plugin.actions.iter().map(|it| ("action", &it.command)))
            .chain(plugin.panes.iter().map(|it| ("pane", &it.command)))
            .map(|(when, command)| format!("  {when}: {}", quoted(command)));
        let commit = self.source.resolved_commit.as_deref().unwrap_or_default();
        let heading = format!("{} {} at {commit}", plugin.plugin_id, plugin.version);
        // An escape sequence could hide a command from the reader.
        let lines = [heading].into_iter().chain(commands);
        lines.map(|line| muster_text::blank_controls(&line)).collect::<Vec<_>>().join("\n")
    }

    /// Builds and links it. If that fails, an earlier install of it stays as it was.
    pub fn install(self, registry: &Registry) -> Result<PluginInfo> {
        let id = &self.plugin.plugin_id;
        let earlier = registry.stored()?.into_iter().find(|plugin| plugin.plugin_id == *id);
        if let Some(other) = earlier.as_ref().filter(|it| !self.shorthand.is(&it.source)) {
            return Err(failed(format!("{id} is linked from {}; unlink it", other.plugin_root)));
        }
        // It is built where it will stay, since builds often record their own path.
        let (home, aside) = (registry.managed_dir(id), self.scratch.path().join("old"));
        if home.exists() {
            fs::rename(&home, &aside).map_err(failed)?;
        }
        let enabled = earlier.map(|plugin| plugin.enabled);
        let linked = self
            .build(&home)
            .and_then(|link| registry.link(PluginLink { enabled, ..link }))
            .map(|it| it.plugin);
        if linked.is_err() {
            // The build's error is the one to report.
            let _ = fs::remove_dir_all(&home);
            let _ = fs::rename(&aside, &home);
        }
        linked
    }

    fn build(&self, home: &Path) -> Result<PluginLink> {
        fs::rename(self.scratch.path().join("new"), home).map_err(failed)?;
        let root = root_in(home, &self.shorthand);
        let accepted = read_manifest(&root)?;
        for step in accepted.build.iter().filter(|step| runs_here(&accepted, &step.platforms)) {
            let mut command = Command::new(&step.command[0]);
            command.args(&step.command[1..]).current_dir(&root);
            let outcome = match command.stdin(Stdio::null()).stdout(io::stderr()).status() {
                Ok(status) if status.success() => continue,
                Ok(status) => status.to_string(),
                Err(error) => error.to_string(),
            };
            return Err(failed(format!("`{}` failed: {outcome}", quoted(&step.command))));
        }
        if read_manifest(&root)? != accepted {
            return Err(failed("the build changed the plugin's manifest"));
        }
        let source = PluginSource {
            managed_path: Some(home.display().to_string()),
            installed_unix_ms: Some(muster_os::now_unix_ms()),
            ..self.source.clone()
        };
        Ok(PluginLink { path: accepted.manifest_path, enabled: None, source: Some(source.into()) })
    }
}

fn root_in(checkout: &Path, shorthand: &Shorthand) -> PathBuf {
    checkout.join(shorthand.subdir.as_deref().unwrap_or_default())
}

fn quoted(command: &[String]) -> String {
    let quoter = shlex::Quoter::new().allow_nul(true);
    quoter.join(command.iter().map(String::as_str)).unwrap_or_default()
}

fn git(directory: &Path, args: &[&str]) -> Result<String> {
    Git::new(directory, args).text().map_err(failed)
}

fn failed(message: impl fmt::Display) -> ApiError {
    ApiError::new("plugin_install_failed", message)
}
