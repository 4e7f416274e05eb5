//! `muster import herdr`: copies a user's config, manifests and plugins. It only reads herdr's
//! folder, and replaces nothing that the user has set in muster.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::{self, ExitCode};

use anyhow::{Context as _, bail, ensure};
use muster_config::{Config, ReloadStatus};
use muster_detect::{Catalog, USER_FOLDER};
use muster_os::folder::read_toml_files;
use muster_os::paths::Paths;
use muster_os::{env, file};
use muster_plugin::{Registry, read_manifest};
use muster_protocol::api::{PluginInfo, PluginLink};
use serde::Serialize;
use serde_json::Value;

use crate::{Context, Outcome};

commands! {
    enum Command(cx) {
        /// Copy herdr's config.toml, agent manifests and plugins, and say what was not understood
        #[command(after_help = "Examples:
  muster import herdr --dry-run
  muster import herdr --from ~/dotfiles/herdr")]
        Herdr {
            /// Say what would be copied, and change nothing
            #[arg(long)]
            dry_run: bool,
            /// herdr's config folder [default: ~/.config/herdr]
            #[arg(long, value_name = "DIR")]
            from: Option<PathBuf>,
        } => run(dry_run, from, cx),
    }
}

#[derive(Default, Serialize)]
struct Report {
    dry_run: bool,
    copied: Vec<String>,
    /// What muster has already, which stays.
    kept: Vec<String>,
    not_understood: Vec<String>,
}

struct Import<'a> {
    from: PathBuf,
    to: &'a Paths,
    report: Report,
}

fn run(dry_run: bool, from: Option<PathBuf>, context: &Context) -> Outcome {
    let paths = &context.paths()?;
    let moved_config = std::env::var_os("HERDR_CONFIG_PATH")
        .filter(|it| from.is_none() && *it != paths.config_file);
    let from = std::path::absolute(from.unwrap_or(env::config_home()?.join("herdr")))?;
    let config = moved_config.map_or(from.join("config.toml"), PathBuf::from);
    ensure!(from.is_dir() || config.is_file(), "herdr has no settings in {}", from.display());

    let mut import = Import { from, to: paths, report: Report { dry_run, ..Report::default() } };
    let outcomes = [import.config(&config), import.manifests(), import.plugins()];
    context.result(&import.report, || import.report.text())?;
    let mut status = ExitCode::SUCCESS;
    for error in outcomes.into_iter().filter_map(Result::err) {
        crate::output::complain(&error);
        status = ExitCode::FAILURE;
    }
    Ok(status)
}

impl Import<'_> {
    fn config(&mut self, source: &Path) -> anyhow::Result<()> {
        let Some(theirs) = file::read_text_if_present(source)? else { return Ok(()) };
        let loaded = Config::parse(&theirs);
        self.report.not_understood.extend(loaded.diagnostics.iter().map(|it| it.in_file(source)));
        ensure!(loaded.status != ReloadStatus::Failed, "{} is no valid TOML", source.display());

        let target = &self.to.config_file;
        let ours = file::read_text_if_present(target)?;
        let (merged, differing) = match &ours {
            Some(ours) => muster_config::with_missing_settings(ours, &theirs)
                .with_context(|| format!("{} was not changed", target.display()))?,
            None => (theirs, Vec::new()),
        };
        self.report.kept.extend(differing.iter().map(|key| format!("your own value of {key}")));
        if ours.as_ref() == Some(&merged) {
            self.report.kept.push(target.display().to_string());
        } else {
            self.copy(source, target, || {
                file::back_up(target)?;
                Ok(file::write_atomically(target, merged)?)
            })?;
        }

        // These paths start at the config file, so the sounds have to move with it.
        let sound = loaded.config.ui.sound;
        for name in [sound.path, sound.done_path, sound.request_path].iter().flatten() {
            if Path::new(name).components().all(|it| !matches!(it, Component::ParentDir)) {
                self.copy_if_new(&source.with_file_name(name), &target.with_file_name(name))?;
            }
        }
        Ok(())
    }

    fn manifests(&mut self) -> anyhow::Result<()> {
        let files = read_toml_files(&self.from.join(USER_FOLDER));
        let paths: Vec<PathBuf> = files.iter().map(|(path, _)| path.clone()).collect();
        let catalog = Catalog::with_files(files);
        for path in paths {
            match catalog.problems().iter().find(|problem| problem.file == path) {
                Some(problem) => self.report.not_understood.push(problem.to_string()),
                None => self.copy_if_new(&path, &self.counterpart(&path))?,
            }
        }
        Ok(())
    }

    fn plugins(&mut self) -> anyhow::Result<()> {
        let list = self.from.join("plugins.json");
        let Some(text) = file::read_text_if_present(&list)? else { return Ok(()) };
        let records: Vec<Value> =
            serde_json::from_str(&text).with_context(|| list.display().to_string())?;
        let registry = Registry::new(self.to);
        let known = registry.load()?;
        for record in records {
            let id = record["plugin_id"].as_str().unwrap_or("without an id").to_owned();
            if known.iter().any(|plugin| plugin.plugin_id == id) {
                self.report.kept.push(format!("plugin {id}"));
            } else if let Err(error) = self.plugin(record, &registry) {
                self.report.not_understood.push(format!("plugin {id}: {error:#}"));
            }
        }
        let settings = self.from.join("plugins/config").read_dir();
        for folder in settings.into_iter().flatten().flatten() {
            for entry in folder.path().read_dir().into_iter().flatten().flatten() {
                self.copy_if_new(&entry.path(), &self.counterpart(&entry.path()))?;
            }
        }
        Ok(())
    }

    /// A plugin that herdr downloaded gets a copy, so that it neither writes into herdr's folder
    /// nor disappears with it.
    fn plugin(&mut self, record: Value, registry: &Registry) -> anyhow::Result<()> {
        let PluginInfo { manifest_path, enabled, mut source, .. } = serde_json::from_value(record)?;
        let mut manifest = PathBuf::from(manifest_path);
        let plugin = read_manifest(&manifest)?;
        let downloads = self.from.join("plugins/github");
        if let Some(name) = manifest.strip_prefix(&downloads).ok().and_then(|it| it.iter().next()) {
            let copy = self.counterpart(&downloads.join(name));
            self.copy_if_new(&downloads.join(name), &copy)?;
            source.managed_path = Some(copy.display().to_string());
            manifest = self.counterpart(&manifest);
        }
        if !self.report.dry_run {
            let (path, source) = (manifest.display().to_string(), Some(Box::new(source)));
            registry.link(PluginLink { path, enabled: Some(enabled), source })?;
        }
        self.report.copied.push(format!("plugin {}", plugin.plugin_id));
        Ok(())
    }

    /// The place in muster's folder of something in herdr's.
    fn counterpart(&self, path: &Path) -> PathBuf {
        self.to.config_dir.join(path.strip_prefix(&self.from).unwrap_or(path))
    }

    fn copy_if_new(&mut self, source: &Path, target: &Path) -> anyhow::Result<()> {
        if source == target || !source.exists() {
            return Ok(());
        }
        if target.exists() {
            self.report.kept.push(target.display().to_string());
            return Ok(());
        }
        self.copy(source, target, || {
            fs::create_dir_all(target.parent().unwrap_or(target))?;
            let copied = process::Command::new("cp").arg("-RHp").args([source, target]).output()?;
            if !copied.status.success() {
                bail!("{}", String::from_utf8_lossy(&copied.stderr).trim());
            }
            Ok(())
        })
    }

    fn copy(
        &mut self,
        source: &Path,
        target: &Path,
        write: impl FnOnce() -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        if !self.report.dry_run {
            write().with_context(|| format!("cannot copy {}", source.display()))?;
        }
        self.report.copied.push(format!("{} to {}", source.display(), target.display()));
        Ok(())
    }
}

impl Report {
    fn text(&self) -> String {
        let copied = if self.dry_run { "would copy" } else { "copied" };
        let lists = [
            (copied, &self.copied),
            ("kept", &self.kept),
            ("not understood:", &self.not_understood),
        ];
        let lines =
            lists.iter().flat_map(|(verb, all)| all.iter().map(move |it| format!("{verb} {it}\n")));
        lines.chain(self.copied.is_empty().then(|| "there is nothing to copy".to_owned())).collect()
    }
}
