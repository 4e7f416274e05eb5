//! Reads a near miss of a key word as that word.

/// Below this length, one wrong letter too often makes another real word.
const SUBSTITUTION_MIN_LETTERS: usize = 8;

pub(crate) fn correct(text: &str, known: &[String]) -> String {
    let mut corrected = String::with_capacity(text.len());
    for piece in text.split_inclusive(|it: char| !it.is_ascii_lowercase()) {
        let word = piece.trim_end_matches(|it: char| !it.is_ascii_lowercase());
        let meant = known.iter().find(|known| is_slip(word.as_bytes(), known.as_bytes()));
        corrected +=
            meant.filter(|_| !known.iter().any(|it| it == word)).map_or(word, String::as_str);
        corrected += &piece[word.len()..];
    }
    corrected
}

/// Two letters swapped, or one dropped, added or wrong. First letters and endings are taken as meant.
fn is_slip(typed: &[u8], word: &[u8]) -> bool {
    let same = typed.iter().zip(word).take_while(|(a, b)| a == b).count();
    let (typed_rest, word_rest) = (&typed[same..], &word[same..]);
    let ([a, typed_tail @ ..], [b, word_tail @ ..]) = (typed_rest, word_rest) else {
        return false;
    };
    let swapped = typed_tail.split_first().zip(word_tail.split_first());
    same > 0
        && (swapped.is_some_and(|((c, left), (d, right))| a == d && b == c && left == right)
            || (word.len() >= 6 && (typed_rest == word_tail || typed_tail == word_rest))
            || (word.len() >= SUBSTITUTION_MIN_LETTERS
                && !word_tail.is_empty()
                && typed_tail == word_tail))
}
