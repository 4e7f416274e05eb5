//! Taking secrets out of text before the ledger stores it: tokens by their shape, and the values of
//! variables by their names.

use std::{ffi::OsStr, path::Path, sync::LazyLock};

use regex::{Captures, Regex};

use crate::Observer;

const REDACTED: &str = "[redacted]";

/// A shorter value would be found in ordinary text.
const MIN_SECRET_BYTES: usize = 8;
/// Code that only names the heading of a private key is shorter.
const MIN_KEY_BYTES: usize = 100;

/// The endings of the names of variables that hold secrets.
const SECRET_NAMES: [&str; 12] = [
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "PASSPHRASE",
    "APIKEY",
    "CREDENTIALS",
    "_KEY",
    "_PASS",
    "_PWD",
    "_PAT",
    "_AUTH",
];

/// No shape takes in a quote, a backslash or an angle bracket, so JSON and HTML stay whole.
static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    let shapes = r#"(?x-u)
        -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY[A-Z\ ]*----- [A-Za-z0-9+/=\s]* (?:-----END\ [A-Z\ ]+-----)?
      | (?<colour> \[[0-9;]*m | \b )
        (?<issued> (?: gh[pousr]_ | github_pat_ | gl(?:pat|dt|rt|ptt)- | sk- | [sr]k_(?:live|test)_
            | whsec_ | xox[a-z]- | xapp- | xai- | gsk_ | npm_ | pypi- | hf_ | dop_v1_ | shp(?:at|ss)_
            | AIza | ya29\. | SG\. | hvs\. | AGE-SECRET-KEY- ) [\w-]{16,} (?:\.[\w-]{16,})* )
      | \b (?:AKIA|ASIA) [A-Z0-9]{16} \b
      | \b eyJ[\w-]{8,} \. eyJ[\w-]{8,} \. [\w-]*
      | (?<user> :// [\w.%+-]* : ) [\w.%+~!$&*=,;-]+ (?<at> @ )
      | (?<label> (?i: \b(?:bearer|basic)\ + | hooks\.slack\.com/services/
            | (?:token|secret|passw(?:or)?d|(?:api|access|private|secret)[_-]?key) ["']? \ ? [:=] \ ? ["']? ) )
        (?<value> [\w.+/=~!@\#$%^*-]{8,} )
    "#;
    Regex::new(shapes).expect("a constant pattern")
});

/// The values to take out, beside whatever has a token's shape.
#[derive(Default)]
pub struct Secrets {
    /// The longest first, since one may hold another.
    values: Vec<String>,
}

impl Secrets {
    /// Those in this process's environment.
    pub fn of_this_process() -> Self {
        Self::default().and(std::env::vars_os())
    }

    /// Adds those among some variables.
    pub fn and(
        mut self,
        variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>,
    ) -> Self {
        for (name, value) in variables {
            let name = name.as_ref().to_string_lossy().to_ascii_uppercase();
            let value = value.as_ref().to_string_lossy();
            let is_secret = SECRET_NAMES.iter().any(|ending| name.ends_with(ending))
                || name.split('_').any(|word| word == "SECRET");
            let is_file = || value.starts_with('/') && Path::new(&*value).exists();
            let secret =
                if is_secret && !is_file() { Some(value.trim()) } else { password_in(&value) };
            self.values.extend(secret.filter(|it| it.len() >= MIN_SECRET_BYTES).map(String::from));
        }
        self.values.sort_by_key(|value| std::cmp::Reverse(value.len()));
        self
    }

    /// Whether it holds a private key, or a token of a known issuer. Unlike redaction, this has
    /// to be sure: source code is full of words such as `password = `.
    pub fn has_credential(text: &str) -> bool {
        SHAPES.captures_iter(text).any(|found| match found.name("issued") {
            Some(token) => !is_plain(token.as_str()),
            None if found[0].starts_with("-----") => found[0].len() > MIN_KEY_BYTES,
            None => found[0].starts_with("AKIA") && !found[0].ends_with("EXAMPLE"),
        })
    }

    pub fn redact(&self, text: &str) -> String {
        let text = self.values.iter().fold(text.to_owned(), |text, it| text.replace(it, REDACTED));
        // Most titles and summaries are plain words, which spares a short command the pattern.
        if text.split_whitespace().all(|word| word.len() < MIN_SECRET_BYTES || is_plain(word)) {
            return text;
        }
        let replace = |found: &Captures| {
            let part = |name| found.name(name).map_or("", |it| it.as_str());
            if ["issued", "value"]
                .iter()
                .filter_map(|it| found.name(it))
                .any(|it| is_plain(it.as_str()))
            {
                return found[0].to_owned();
            }
            [part("colour"), part("user"), part("label"), REDACTED, part("at")].concat()
        };
        SHAPES.replace_all(&text, replace).into_owned()
    }
}

impl Observer<'_> {
    /// Those that a command run under this observer could print.
    pub(crate) fn secrets(&self) -> Secrets {
        Secrets::of_this_process().and(self.environment.iter().flat_map(|it| it.iter()))
    }
}

/// Whether it reads like a word or a name in code, such as `npm_config_user_agent`.
fn is_plain(word: &str) -> bool {
    let capitals = word.bytes().filter(u8::is_ascii_uppercase).count();
    capitals <= 3 && !word.contains(|c: char| c.is_ascii_digit() || c == '@')
}

/// The password in a value such as `postgres://user:password@host`.
fn password_in(url: &str) -> Option<&str> {
    let (login, _) = url.split_once("://")?.1.split('/').next()?.rsplit_once('@')?;
    Some(login.split_once(':')?.1)
}

#[cfg(test)]
mod tests {
    use super::Secrets;

    const RANDOM: &str = "A1b2C3d4E5f6G7h8I9j0K1l2M3n4O5p6Q7r8";

    #[test]
    fn tokens_are_found_by_their_shape() {
        let cases = [
            ("use ghp_#, then", "use [redacted], then"),
            ("\x1b[31msk-ant-api03-#\x1b[0m", "\x1b[31m[redacted]\x1b[0m"),
            ("eyJ#.eyJ#.#", "[redacted]"),
            ("Authorization: Bearer #", "Authorization: Bearer [redacted]"),
            ("{'api_key': '#'}", "{'api_key': '[redacted]'}"),
            ("DB_PASSWORD=# make", "DB_PASSWORD=[redacted] make"),
            ("postgres://app:#@db/shop", "postgres://app:[redacted]@db/shop"),
            (
                "-----BEGIN RSA PRIVATE KEY-----\n#\n-----END RSA PRIVATE KEY-----\nok",
                "[redacted]\nok",
            ),
            ("-----BEGIN PRIVATE KEY----- #", "[redacted]"),
        ]
        .map(|(text, redacted)| (text.replace('#', RANDOM), redacted));
        for (text, redacted) in cases {
            assert_eq!(Secrets::default().redact(&text), redacted);
        }
    }

    #[test]
    fn ordinary_output_is_left_alone() {
        let text = "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 npm_config_user_agent_string
            token = self.next_token() at task-runner-configuration2 on http://localhost:8080/a@b
            Basic functionality é";
        assert_eq!(Secrets::default().redact(text), text);
    }

    #[test]
    fn values_are_found_by_their_variables_names() {
        let secrets = Secrets::default().and([
            ("DEPLOY_TOKEN", "correct horse"),
            ("DATABASE_URL", "postgres://app:battery-staple@db/shop"),
            ("TOKENIZERS_PARALLELISM", "disabled"),
            ("SHORT_KEY", "is"),
        ]);
        let redacted = secrets.redact("correct horse is disabled, battery-staple too");
        assert_eq!(redacted, "[redacted] is disabled, [redacted] too");
    }
}
