//! A name for a branch and an agent, from a task in any language.

/// An agent's name has 32 bytes, and a suffix such as `-12` needs room.
const MAX_STEM_BYTES: usize = 26;
const MAX_WORDS: usize = 4;
/// Words that tell no task from another.
const FILLERS: &str = "a an the to of in on at for from with and or so that this it its is are be as by \
    please can could would should you we i me my our let s when \
    el la los las de del en un una por para que y le les des du une et au der die das den dem ein eine und im zu o os um uma do da no na";

/// Lower-case words of ASCII, joined by hyphens. Other scripts are transliterated.
pub fn name_for(text: &str) -> String {
    let first_line =
        text.lines().find(|line| line.contains(char::is_alphanumeric)).unwrap_or_default();
    let all = words(&first_line.replace("[redacted]", " "));
    let telling = all.iter().filter(|word| !FILLERS.split_whitespace().any(|it| it == *word));
    let telling = Vec::from_iter(telling.cloned());
    // A syllable of Chinese is half a word.
    let is_syllabic = first_line.chars().filter(|c| *c >= '\u{2e80}').count() * 2 > all.len();
    let most = if is_syllabic { 2 * MAX_WORDS } else { MAX_WORDS };
    joined(if telling.is_empty() || is_syllabic { all } else { telling }.into_iter().take(most))
}

/// The agent's name for a branch that a person has named, such as `fix-login` for `Fix/Login`.
pub(crate) fn agent_name(branch: &str) -> String {
    let is_allowed =
        |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || matches!(c, '_' | '-');
    let is_name = branch.len() <= 32 && branch.starts_with(|c: char| c.is_ascii_lowercase());
    if is_name && branch.chars().all(is_allowed) {
        branch.to_owned()
    } else {
        joined(words(branch))
    }
}

fn words(text: &str) -> Vec<String> {
    // A symbol would be spelt out, as an emoji is.
    let letters: String =
        text.chars().take(400).map(|c| if c.is_alphanumeric() { c } else { ' ' }).collect();
    let ascii = deunicode::deunicode_with_tofu(&letters, " ").to_lowercase();
    let bare = |word: &str| word.replace(|c: char| !c.is_ascii_alphanumeric(), "");
    ascii.split_whitespace().map(bare).filter(|word| !word.is_empty()).collect()
}

fn joined(words: impl IntoIterator<Item = String>) -> String {
    let mut words = words.into_iter().peekable();
    let starts_well =
        words.peek().is_some_and(|it| it.starts_with(|c: char| c.is_ascii_lowercase()));
    let mut name = if starts_well { words.next().unwrap_or_default() } else { "task".to_owned() };
    name.truncate(MAX_STEM_BYTES);
    for word in words {
        if name.len() + 1 + word.len() > MAX_STEM_BYTES {
            break;
        }
        name = format!("{name}-{word}");
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_the_telling_words_of_the_first_line() {
        for (text, name) in [
            ("Please fix the login timeout in the API\nIt happens daily.", "fix-login-timeout-api"),
            ("Исправь ошибку входа", "isprav-oshibku-vkhoda"),
            ("修复登录错误", "xiu-fu-deng-lu-cuo-wu"),
            ("Añade la búsqueda", "anade-busqueda"),
            ("404 on /about 🎉", "task-404-about"),
            ("use the key [redacted]", "use-key"),
            ("???", "task"),
        ] {
            assert_eq!(name_for(text), name);
        }
        assert_eq!(agent_name("Fix/Login"), "fix-login");
    }
}
