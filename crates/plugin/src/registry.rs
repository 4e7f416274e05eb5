//! `plugins.json`, the list of plugins that all sessions share, and each plugin's folders.
//!
//! The file has herdr's format, an array of plugin records. It decides which plugins there are
//! and whether they are enabled; all else is read from their manifests.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use muster_os::file;
use muster_os::paths::Paths;
use muster_protocol::api::*;

use crate::manifest::{check_plugin_id, read_manifest};
use crate::{Result, Shorthand};

#[derive(Clone, Debug)]
pub struct Registry {
    config_dir: PathBuf,
    state_dir: PathBuf,
}

impl Registry {
    pub fn new(paths: &Paths) -> Self {
        Self { config_dir: paths.config_dir.clone(), state_dir: paths.state_dir.clone() }
    }

    pub fn file(&self) -> PathBuf {
        self.config_dir.join("plugins.json")
    }

    /// The plugins as their manifests are now. One with a broken manifest offers only a warning.
    pub fn load(&self) -> Result<Vec<PluginInfo>> {
        Ok(self.stored()?.into_iter().map(refresh).collect())
    }

    pub fn unlink(&self, PluginTarget { plugin_id }: PluginTarget) -> Result<PluginUnlinkedReply> {
        let removed = self.edit(|plugins| Ok(take(plugins, &plugin_id).is_some()))?;
        Ok(PluginUnlinkedReply { plugin_id, removed })
    }

    pub fn enable(&self, target: PluginTarget) -> Result<PluginEnabledReply> {
        Ok(PluginEnabledReply { plugin: self.update(target, |it| it.enabled = true)? })
    }

    pub fn disable(&self, target: PluginTarget) -> Result<PluginDisabledReply> {
        Ok(PluginDisabledReply { plugin: self.update(target, |it| it.enabled = false)? })
    }

    /// Adds a plugin, in place of any with the same id.
    pub fn link(&self, params: PluginLink) -> Result<PluginLinkedReply> {
        let plugin = PluginInfo {
            enabled: params.enabled.unwrap_or(true),
            source: *params.source.unwrap_or_default(),
            ..read_manifest(Path::new(&params.path))?
        };
        let PluginSource { kind, owner, repo, .. } = &plugin.source;
        if *kind == PluginSourceKind::Github && (owner.is_none() || repo.is_none()) {
            refuse!("invalid_plugin_source", "github needs an owner and a repo");
        }
        self.config_dir(&plugin.plugin_id)?;
        self.edit(|plugins| {
            take(plugins, &plugin.plugin_id);
            plugins.push(plugin.clone());
            plugins.sort_by(|a, b| a.plugin_id.cmp(&b.plugin_id));
            Ok(PluginLinkedReply { plugin })
        })
    }

    /// Forgets the plugin with this id or shorthand, and deletes what `install` fetched for it.
    pub fn uninstall(&self, name: &str) -> Result<PluginInfo> {
        let shorthand = name.parse::<Shorthand>().ok();
        let plugin = self.edit(|plugins| {
            let fetched = |it: &PluginInfo| shorthand.as_ref().is_some_and(|by| by.is(&it.source));
            let found = plugins.iter().position(|it| it.plugin_id == name || fetched(it));
            Ok(plugins.remove(found.ok_or_else(|| not_found(name))?))
        })?;
        // Never the record's `managed_path`, which anyone may have written.
        let files = self.managed_dir(&plugin.plugin_id);
        if Path::new(&plugin.plugin_root).starts_with(files.canonicalize().unwrap_or(files.clone()))
            && files.exists()
        {
            std::fs::remove_dir_all(&files).map_err(|error| {
                let message = format!("cannot delete {}: {error}", files.display());
                ApiError::new("plugin_uninstall_failed", message)
            })?;
        }
        Ok(plugin)
    }

    /// The folder for a plugin's settings, created if it is missing.
    pub fn config_dir(&self, plugin_id: &str) -> Result<PathBuf> {
        user_dir(&self.config_dir.join("plugins/config"), plugin_id)
    }

    /// The folder for a plugin's own data, created if it is missing.
    pub fn state_dir(&self, plugin_id: &str) -> Result<PathBuf> {
        user_dir(&self.state_dir.join("plugins"), plugin_id)
    }

    pub(crate) fn downloads_dir(&self) -> PathBuf {
        self.config_dir.join("plugins/github")
    }

    pub(crate) fn managed_dir(&self, plugin_id: &str) -> PathBuf {
        use sha2::Digest;
        let slug = plugin_id.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-");
        let digest = format!("{:x}", sha2::Sha256::digest(plugin_id));
        self.downloads_dir().join(format!("{slug}-{}", &digest[..12]))
    }

    fn update(&self, target: PluginTarget, change: fn(&mut PluginInfo)) -> Result<PluginInfo> {
        self.edit(|plugins| {
            let plugin = plugins.iter_mut().find(|it| it.plugin_id == target.plugin_id);
            let plugin = plugin.ok_or_else(|| not_found(&target.plugin_id))?;
            change(plugin);
            Ok(refresh(plugin.clone()))
        })
    }

    pub(crate) fn stored(&self) -> Result<Vec<PluginInfo>> {
        let failed = |message| ApiError::new("plugin_registry_load_failed", message);
        match file::read_text(self.file()) {
            Ok(text) => serde_json::from_str(&text)
                .map_err(|error| failed(format!("{}: {error}", self.file().display()))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
            Err(error) => Err(failed(error.to_string())),
        }
    }

    fn edit<T>(&self, change: impl FnOnce(&mut Vec<PluginInfo>) -> Result<T>) -> Result<T> {
        let failed = |error| ApiError::new("plugin_registry_save_failed", error);
        file::create_private_dir(&self.state_dir).map_err(failed)?;
        let _lock = file::Lock::acquire(self.state_dir.join("plugins.lock")).map_err(failed)?;
        let mut plugins = self.stored()?;
        let outcome = change(&mut plugins)?;
        let text = format!("{:#}\n", serde_json::json!(plugins));
        file::write_atomically(self.file(), text).map_err(failed)?;
        Ok(outcome)
    }
}

fn refresh(stored: PluginInfo) -> PluginInfo {
    let PluginInfo { plugin_id, name, version, manifest_path, plugin_root, .. } = stored;
    let warning = match read_manifest(Path::new(&manifest_path)) {
        Ok(fresh) if fresh.plugin_id == plugin_id => {
            return PluginInfo { enabled: stored.enabled, source: stored.source, ..fresh };
        }
        Ok(fresh) => format!("its id is now {:?}; link it again", fresh.plugin_id),
        Err(error) => error.message,
    };
    PluginInfo {
        plugin_id,
        name,
        version,
        manifest_path,
        plugin_root,
        min_herdr_version: stored.min_herdr_version,
        enabled: stored.enabled,
        source: stored.source,
        warnings: vec![warning],
        ..PluginInfo::default()
    }
}

fn take(plugins: &mut Vec<PluginInfo>, id: &str) -> Option<PluginInfo> {
    Some(plugins.remove(plugins.iter().position(|plugin| plugin.plugin_id == id)?))
}

fn not_found(id: &str) -> ApiError {
    api_error!("plugin_not_found", "there is no plugin {id:?}")
}

fn user_dir(parent: &Path, plugin_id: &str) -> Result<PathBuf> {
    check_plugin_id(plugin_id)?;
    let path = parent.join(escape(plugin_id));
    file::create_private_dir(&path)
        .map_err(|error| ApiError::new("plugin_user_dir_create_failed", error))?;
    Ok(path)
}

/// A folder name that differs for each id, even where case is ignored, and is never `..`.
fn escape(id: &str) -> String {
    let piece = |(at, byte): (usize, u8)| match byte {
        b'a'..=b'z' | b'0'..=b'9' | b'_' | b'-' => char::from(byte).to_string(),
        b'.' if at + 1 < id.len() => ".".to_owned(),
        _ => format!("%{byte:02X}"),
    };
    id.bytes().enumerate().map(piece).collect()
}

#[cfg(test)]
mod tests {
    use super::escape;

    #[test]
    fn an_id_cannot_name_another_folder() {
        assert_eq!(["a.b-c", "A:b", ".."].map(escape), ["a.b-c", "%41%3Ab", ".%2E"]);
    }
}
