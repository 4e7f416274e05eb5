//! The route policy with the user's and the project's vocabulary, as their files are now.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use muster_os::folder::read_toml_files;
use muster_os::lock;
use muster_route::{ActivePlan, Decision, Policy};

/// Each file's name and text.
type Extensions = Vec<(String, String)>;

/// Projects share the compiled policy, which is large and seldom differs between them.
#[derive(Default)]
pub struct Routing {
    compiled: Arc<Mutex<Option<(Extensions, Policy)>>>,
    folders: Vec<PathBuf>,
}

impl Routing {
    pub fn for_project(&self, config_dir: &Path, root: &Path) -> Self {
        let folders = vec![
            config_dir.join(muster_route::USER_FOLDER),
            root.join(muster_route::PROJECT_FOLDER),
        ];
        Self { compiled: Arc::clone(&self.compiled), folders }
    }

    pub fn decide(&self, request: &str, active: ActivePlan) -> Decision {
        let files = self.folders.iter().flat_map(|folder| read_toml_files(folder));
        let files: Extensions = files
            .filter_map(|(path, text)| Some((path.display().to_string(), text.ok()?)))
            .collect();
        let mut compiled = lock(&self.compiled);
        compiled.take_if(|(known, _)| *known != files);
        let (_, policy) = compiled.get_or_insert_with(|| {
            let (policy, errors) = Policy::with_extensions(files.clone());
            errors.iter().for_each(|error| log::warn!("left out {error}"));
            (files, policy)
        });
        policy.decide(request, active)
    }
}
