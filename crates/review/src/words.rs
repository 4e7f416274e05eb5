//! Which words of some lines changed.

use imara_diff::{Algorithm, Diff};

use crate::diff::interned;

/// Ranges of a line's bytes.
pub(crate) type Marks = Vec<(u32, u32)>;

/// Marks on more than this share of a line's text say less than none.
const MOST_MARKED_PERCENT: usize = 70;

/// The marks for each of the old lines, and for each of the new. Words may move between lines.
pub(crate) fn changed_words(old: &[&str], new: &[&str]) -> [Vec<Marks>; 2] {
    let (old_words, new_words) = (words_of(old), words_of(new));
    let texts = [&old_words, &new_words].map(|it| Vec::from_iter(it.iter().map(|it| it.text)));
    let input = interned(&texts[0], &texts[1]);
    let mut diff = Diff::compute(Algorithm::Myers, &input);
    diff.postprocess_no_heuristic(&input);
    [
        marks(old, &old_words, |at| diff.is_removed(at)),
        marks(new, &new_words, |at| diff.is_added(at)),
    ]
}

struct Word<'a> {
    line: usize,
    start: usize,
    text: &'a str,
}

/// Runs of letters and digits, runs of blanks, and each other character.
fn words_of<'a>(lines: &[&'a str]) -> Vec<Word<'a>> {
    let is_letter = |c: char| c.is_alphanumeric() || c == '_';
    let mut words = Vec::new();
    for (line, text) in lines.iter().enumerate() {
        let mut start = 0;
        while let Some(first) = text[start..].chars().next() {
            let goes_on = |c| is_letter(first) && is_letter(c) || first == ' ' && c == ' ';
            let rest = text[start + first.len_utf8()..].trim_start_matches(goes_on);
            let end = text.len() - rest.len();
            words.push(Word { line, start, text: &text[start..end] });
            start = end;
        }
    }
    words
}

fn marks(lines: &[&str], words: &[Word], is_changed: impl Fn(u32) -> bool) -> Vec<Marks> {
    let mut marks = vec![Marks::new(); lines.len()];
    for (_, word) in (0..).zip(words).filter(|(at, _)| is_changed(*at)) {
        let (start, end) = (word.start as u32, (word.start + word.text.len()) as u32);
        let only_blanks_since =
            |from| lines[word.line][from as usize..word.start].trim().is_empty();
        match marks[word.line].last_mut() {
            Some(last) if only_blanks_since(last.1) => last.1 = end,
            _ => marks[word.line].push((start, end)),
        }
    }
    for (line, marks) in lines.iter().zip(&mut marks) {
        let marked = marks.iter().map(|it| line[it.0 as usize..it.1 as usize].trim().len());
        if marked.sum::<usize>() * 100 > line.trim().len() * MOST_MARKED_PERCENT {
            marks.clear();
        }
    }
    marks
}
