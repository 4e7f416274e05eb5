//! Finding the files of a branch that a person should see before they enter the history for good.

use std::collections::BTreeMap;
use std::path::Path;

use muster_ledger::{Ledger, SETTINGS_NAME, Secrets};
use muster_os::file;
use muster_os::git::{self, Git};

use crate::history::landed_under;
use crate::site::Site;
use crate::uncommitted::Uncommitted;
use crate::{Result, branch};

const MAX_FILE_BYTES: u64 = 5 << 20;
const LARGE: &str = "is larger than 5 MiB";
const SECRET: &str = "looks like a secret";

const SECRET_NAMES: &str = ".env .envrc .netrc .pgpass .pypirc .htpasswd .git-credentials \
    credentials credentials.json secrets.json secrets.yml secrets.yaml secrets.toml \
    id_rsa id_dsa id_ecdsa id_ed25519";
const SECRET_EXTENSIONS: &str = "env key p12 pfx jks keystore ppk kdbx tfstate";
const TEMPLATE_WORDS: [&str; 5] = ["example", "sample", "template", "dist", "defaults"];

/// Each doubtful file with its cause, such as `.env looks like a secret`. The branch's earlier
/// commits count, since they land too.
pub fn doubts(
    site: &Site,
    ledger: &Ledger,
    tip: &str,
    uncommitted: &Uncommitted,
) -> Result<Vec<String>> {
    let (root, main) = (&ledger.project().root, site.main_line.tip()?);
    let mut range = vec![tip.to_owned(), "--not".to_owned(), main.clone()];
    range.extend(landed_under(site, &main, tip, &[])?);
    let is_on_main =
        |path: &str| git::run(root, &["cat-file", "-e", &format!("{main}:{path}")]).is_ok();
    let mut found = BTreeMap::new();

    let objects = Git::new(root, ["rev-list", "--objects"]).args(&range).bytes()?;
    let sizes = ["cat-file", "--batch-check=%(objecttype) %(objectsize) %(rest)"];
    let sizes = Git::new(root, sizes).input(objects).text()?;
    let blobs = sizes.lines().filter_map(|line| line.strip_prefix("blob ")?.split_once(' '));
    let mut files =
        Vec::from_iter(blobs.map(|(size, path)| (path.to_owned(), size.parse().unwrap_or(0))));
    for path in uncommitted.changed.iter().chain(&uncommitted.new) {
        let Ok(file) = root.join(path).symlink_metadata() else { continue };
        let size =
            if file.len() > MAX_FILE_BYTES && is_in_lfs(root, path)? { 0 } else { file.len() };
        files.push((path.display().to_string(), size));
    }
    for (path, size) in files {
        if size > MAX_FILE_BYTES {
            found.insert(path, LARGE);
        } else if has_secret_name(&path) && !is_on_main(&path) {
            found.insert(path, SECRET);
        }
    }

    let big = format!("core.bigFileThreshold={MAX_FILE_BYTES}");
    let patch = |args: &[&str]| {
        let mut git = Git::new(root, ["-c", "core.quotePath=false", "-c", &big]);
        git.args(args).args(["-U0", "--no-prefix", "--no-color", "--no-ext-diff", "--no-textconv"]);
        git
    };
    let committed =
        patch(&["log", "--patch", "--format=", "--no-show-signature"]).args(&range).text()?;
    for patch in [committed, patch(&["diff", "HEAD"]).text()?] {
        for (path, added) in additions(&patch) {
            found.extend(doubt_about(&added).map(|doubt| (path.to_owned(), doubt)));
        }
    }
    for path in &uncommitted.new {
        let place = root.join(path);
        let doubt = match place.symlink_metadata() {
            Ok(kind) if kind.is_dir() => Some("is a repository of its own"),
            Ok(kind) if kind.is_file() => file::read(&place, MAX_FILE_BYTES)
                .ok()
                .filter(|bytes| !bytes.contains(&0))
                .and_then(|bytes| doubt_about(&String::from_utf8_lossy(&bytes))),
            _ => None,
        };
        found.extend(doubt.map(|doubt| (path.display().to_string(), doubt)));
    }

    // The ledger raises neither: it falls back on the main checkout's settings, and looks at
    // protected paths only when there are checks to pass.
    let changed =
        Git::new(root, ["diff", "--name-only", "-z", "--no-renames", "--merge-base", &main])
            .output()?;
    let changed = git::items(&changed.stdout).map(|it| String::from_utf8_lossy(it).into_owned());
    let (protected, has_checks) =
        (ledger.protected()?, !ledger.project().definition()?.checks.is_empty());
    for path in changed.chain(uncommitted.new.iter().map(|it| it.display().to_string())) {
        if path == SETTINGS_NAME && !root.join(&path).exists() {
            found.insert(path, "is deleted");
        } else if !has_checks && protected.covers(&path) {
            found.insert(path, "is protected");
        }
    }
    Ok(found.into_iter().map(|(path, doubt)| format!("{path} {doubt}")).collect())
}

fn is_in_lfs(root: &Path, path: &Path) -> Result<bool> {
    let attribute = branch::paths(Git::new(root, ["check-attr", "-z", "filter", "--"]).arg(path))?;
    Ok(attribute.last().is_some_and(|value| value == Path::new("lfs")))
}

fn has_secret_name(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path).to_lowercase();
    let is_among = |list: &str, word: &str| list.split_whitespace().any(|it| it == word);
    let is_template = name.split(['.', '-', '_']).any(|word| TEMPLATE_WORDS.contains(&word));
    !is_template
        && (is_among(SECRET_NAMES, &name)
            || name.starts_with(".env.")
            || name.rsplit_once('.').is_some_and(|(_, end)| is_among(SECRET_EXTENSIONS, end)))
}

fn doubt_about(text: &str) -> Option<&'static str> {
    let has = |start| text.lines().any(|line| line.starts_with(start));
    let markers = (has("<<<<<<< ") && has(">>>>>>> ")).then_some("has conflict markers");
    Secrets::has_credential(text).then_some(SECRET).or(markers)
}

/// Each file of a patch, with the lines that it gains.
fn additions(patch: &str) -> impl Iterator<Item = (&str, String)> {
    patch.split("\ndiff --git ").filter_map(|file| {
        let (path, hunks) = file.split_once("\n+++ ")?.1.split_once('\n')?;
        let added = Vec::from_iter(hunks.lines().filter_map(|line| line.strip_prefix('+')));
        Some((path.trim_end_matches('\t'), added.join("\n")))
    })
}

#[cfg(test)]
mod tests {
    use super::has_secret_name;

    #[test]
    fn a_secret_is_told_from_its_template_by_name() {
        for path in [".env", "api/.env.production", "deploy/id_rsa", "tls/server.KEY", "prod.env"] {
            assert!(has_secret_name(path), "{path}");
        }
        for path in [".env.example", "id_rsa.pub", "src/env.rs", "key.py", "sample.env", "env"] {
            assert!(!has_secret_name(path), "{path}");
        }
    }
}
