//! Separates what a person wrote from what they pasted, quoted or named.

use muster_declare::patterns;
use regex::Captures;
use unicode_normalization::UnicodeNormalization;

use crate::lexicon::Lexicon;
use crate::spelling;

/// Of a longer request, only this many characters are read: half from each end.
pub const MAX_REQUEST_CHARS: usize = 16_000;

/// Stands for a file name or an identifier.
const NAME: &str = "§";
/// Stands for quoted text.
const QUOTE: &str = "¤";

patterns! {
    BLOCK = r"(?s)```.*?```|<pasted_content.*?</pasted_content>|\[Pasted [^\]]*\]";

    PASTED_LINE = r#"(?x)
          ^(\t|\ \ )\s*[^-*•0-9\s]                          # indented, and no list item
        | ^\s*([>$\#|+@{}\[<^=✕✗×●]|//|--|\.\.\.)          # prompts, quotes, diffs and data
        | ^\s*[A-Za-z0-9_.:$]*(Error|Exception|Warning)(?-u:\b)\S*(:|\ in\ |\ \[|$)
        | ^\s*(?i-u:error|warning|warn|fatal|panic|note|help|hint|detail|info|debug|remote|caused\ by)(\[\S*\]|\ [A-Z0-9]+)?:
        | ^\s*(ERROR|WARN|WARNING|FATAL|INFO|DEBUG|FAIL|FAILED|PASS|E)\s
        | ^\s*(Traceback|Uncaught|Unhandled|npm\ (ERR|WARN|error|warn)|thread\ '|goroutine\ [0-9]|make(\[[0-9]\])?:|at\ \S+[(:.])
        | ^\s*\S+\.[a-z]+[:(][0-9]+                         # file:line
        | ^\s*[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}|^\s*[0-9]{2}:[0-9]{2}:[0-9]{2}
        | ^\s*(SELECT|INSERT|UPDATE|DELETE|DROP|ALTER|CREATE|TRUNCATE|GET|POST|PUT)\s
        | [{};]\s*$
        "#;

    QUOTED = r#""[^"\n]*"|`[^`\n]*`|“[^”\n]*”|「[^」\n]*」|『[^』\n]*』|(^|[^A-Za-z0-9])'[^'\n]+'(?-u:\b{end-half})"#;

    NAMED = r"(?x-u)
          https?://[!-~]*[A-Za-z0-9/]
        | [\w.~-]*/(?u:[^\s,、。]*?)\.[A-Za-z]\w*(:\d+)*            # a path, in any script
        | [\w~@-]*(\.[A-Za-z][\w-]*)+(\([\w,\ .]*\)|(:\d+)*)        # file.ext, object.method()
        | [\w.~-]*(/[\w.:-]+){2,}/? | \B/[\w-]+ | [\w.-]+/\B         # directories
        | \w+\([\w,.]*\) | \w*[A-Za-z]_\w+ | \b[a-z]{2,}[A-Z]\w*     # call(), snake_case, camelCase
        | \b[A-Z][a-z]+([A-Z][a-z]+){2,}\b | \B--[a-z][\w-]*
        ";

    /// Product names that look like file names, and flags that say what an order does.
    NOT_A_NAME = r"^(?i-u:(node|next|vue|nuxt|nest|react|express)\.js|\.net|macos|--force[a-z-]*|--hard)$";

    LIST_MARKER = r"(?m)^\s*([-*•]|[0-9]+[.)])\s+|\s[0-9]\)\s";
}

pub(crate) struct Written {
    /// Lower case, with one placeholder for each name and quotation.
    pub prose: String,
    /// What stood in quotes, in lower case.
    pub quoted: String,
    /// Whether a log or code was set aside.
    pub pasted: bool,
}

impl Written {
    pub fn read(request: &str, lexicon: &Lexicon) -> Written {
        let text = normalize(&shortened(request));
        let unfenced = BLOCK.replace_all(&text, "\n");
        let lines: Vec<&str> = unfenced.lines().filter(|line| !line.trim().is_empty()).collect();
        let mut own: Vec<&str> =
            lines.iter().copied().filter(|it| !PASTED_LINE.is_match(it)).collect();
        // What follows a shell prompt is its output, up to the line in which the person asks.
        if lines.first().is_some_and(|line| line.starts_with("$ ")) {
            own.drain(..own.len().saturating_sub(1));
        }
        // Programs capitalise their messages, and someone who does not has written only the end.
        let is_capitalised = |line: &str| line.starts_with(|it: char| it.is_ascii_uppercase());
        if let [_, _, .., last] = lines[..]
            && !is_capitalised(last)
            && lexicon.has("about_the_above", last)
        {
            own.retain(|line| !is_capitalised(line) || !line.is_ascii() || line.ends_with(':'));
        }
        if own.is_empty() {
            // A request may follow an error message on the same line.
            own.extend(lines.last());
        }
        let pasted = unfenced != text || own.len() < lines.len();

        let mut quoted = String::new();
        let own = own.join("\n");
        let own = LIST_MARKER.replace_all(&own, "\n");
        let prose = QUOTED.replace_all(&own, |found: &Captures| {
            quoted += &(found[0].to_lowercase() + "\n");
            let before = found.get(1).map_or("", |it| it.as_str());
            format!("{before}{}", if found[0].starts_with('`') { NAME } else { QUOTE })
        });
        let prose = NAMED.replace_all(&prose, |found: &Captures| {
            if NOT_A_NAME.is_match(&found[0]) { found[0].to_owned() } else { NAME.to_owned() }
        });
        let prose = spelling::correct(&prose.to_lowercase(), &lexicon.vocabulary.spelling);
        Written { prose, quoted, pasted }
    }
}

fn shortened(request: &str) -> String {
    let mut characters = request.chars();
    let head: String = characters.by_ref().take(MAX_REQUEST_CHARS / 2).collect();
    let tail: Vec<char> = characters.by_ref().rev().take(MAX_REQUEST_CHARS / 2).collect();
    let gap = if characters.next().is_some() { "\n" } else { "" };
    head.chars().chain(gap.chars()).chain(tail.into_iter().rev()).collect()
}

/// NFKC, except for lone Hangul letters such as ㅇㅇ, which it would turn into ones nobody types.
fn normalize(text: &str) -> String {
    let lone_jamo = |it: char| ('ㄱ'..='ㅣ').contains(&it);
    let mut normal = String::with_capacity(text.len());
    for piece in text.split_inclusive(lone_jamo) {
        let rest = piece.trim_end_matches(lone_jamo);
        normal.extend(rest.nfkc().filter(|&it| it != '\u{feff}'));
        normal += &piece[rest.len()..];
    }
    normal.replace(['’', '‘'], "'")
}
