//! Cuts prose into clauses, and finds what each one does: asks, orders, forbids or only remarks.

use muster_declare::patterns;

use crate::lexicon::{Lexicon, Words};

/// Of a request with more clauses, only this many are read: half from each end.
const MAX_CLAUSES: usize = 200;
/// A clause in another script is also tried as English if it has this many Latin words.
const ENGLISH_WORDS: usize = 4;

patterns! {
    SENTENCE_END = r"[.!?]*\?[.!?]*|[.!]+(\s|$)|[。!\n]";
    PAUSE = r",\s|[,、—–]|[;:]\s|\s-+\s";
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Act {
    /// Agreement, thanks or a greeting, and nothing else.
    Talk,
    Resume,
    /// Forbids all edits.
    ReadOnly,
    /// Forbids or waives one thing.
    Negation,
    /// Asks to be told or shown something.
    Inquiry,
    Question,
    /// An order that no surrounding question can swallow: "can you", "please".
    Request,
    Order,
    /// Says how things should be, which is an order unless a question comes with it.
    Wish,
    Remark,
}

/// The first list that a clause matches decides its act.
const ACTS: [(&str, Act); 15] = [
    ("resume", Act::Resume),
    ("read_only", Act::ReadOnly),
    ("order_in_disguise", Act::Request),
    ("negation", Act::Negation),
    ("postponed", Act::Negation),
    ("inquiry", Act::Inquiry),
    ("open_question", Act::Question),
    ("request", Act::Request),
    ("question", Act::Question),
    ("statement", Act::Remark),
    ("order", Act::Order),
    ("likely_question", Act::Question),
    ("wish", Act::Wish),
    ("likely_statement", Act::Remark),
    ("likely_order", Act::Order),
];

#[derive(Debug)]
pub(crate) struct Clause {
    pub text: String,
    pub act: Act,
    pub sentence: usize,
    /// Whether a conjunction, with no pause, ties it to the clause before.
    joined: bool,
}

pub(crate) fn read(prose: &str, lexicon: &Lexicon) -> Vec<Clause> {
    let mut clauses = Vec::new();
    for (sentence, text) in cut(prose, SENTENCE_END.find_iter(prose).map(|it| it.end())).enumerate()
    {
        for part in PAUSE.split(text) {
            let words = lexicon.languages(part)[0];
            let is_unbroken =
                |at: &usize| words.find("unbroken", part).any(|it| it.range().contains(at));
            let mut cuts: Vec<usize> =
                words.find("break_before", part).map(|it| it.start()).collect();
            cuts.retain(|at| !is_unbroken(at));
            cuts.extend(words.find("break_after", part).map(|it| it.end()));
            cuts.sort_unstable();
            let texts = cut(part, cuts.into_iter()).map(tidy).filter(|text| !text.is_empty());
            clauses.extend(texts.enumerate().map(|(at, text)| Clause {
                text,
                act: Act::Remark,
                sentence,
                joined: at > 0,
            }));
        }
    }
    if clauses.len() > MAX_CLAUSES {
        clauses.drain(MAX_CLAUSES / 2..clauses.len() - MAX_CLAUSES / 2);
    }
    for clause in &mut clauses {
        clause.act = act(&clause.text, lexicon);
    }
    for sentence in clauses.chunk_by_mut(|a, b| a.sentence == b.sentence) {
        extend_scopes(sentence, lexicon);
    }
    // "How about a rewrite? Go for it."
    if let [earlier @ .., last] = &mut clauses[..]
        && last.act == Act::Talk
        && lexicon.has("go_ahead", &last.text)
    {
        for clause in earlier.iter_mut().filter(|it| lexicon.has("proposal", &it.text)) {
            clause.act = Act::Request;
        }
    }
    set_background_aside(&mut clauses, lexicon);
    clauses
}

/// A story that leads up to a question, or to one small edit, can sound like orders and wishes:
/// "it seems we check the token, then update the row. Is that right?"
fn set_background_aside(clauses: &mut [Clause], lexicon: &Lexicon) {
    let is_the_point = |clause: &Clause| match clause.act {
        Act::Question | Act::Inquiry => true,
        Act::Request | Act::Order | Act::Wish => {
            let has = |list| lexicon.has(list, &clause.text);
            has("only_this") || (has("editable") && !has("refers_back"))
        }
        _ => false,
    };
    let Some(point) = clauses.iter().rposition(is_the_point) else { return };
    let before = clauses.partition_point(|clause| clause.sentence < clauses[point].sentence);
    if lexicon.has("diagnosis", &clauses[point].text) {
        let is_guess =
            |it: &&mut Clause| it.act == Act::Order && !is_plain_order(&it.text, lexicon);
        clauses[..point].iter_mut().filter(is_guess).for_each(|it| it.act = Act::Remark);
    }
    for sentence in clauses[..before].chunk_by_mut(|a, b| a.sentence == b.sentence) {
        let opening = sentence.iter().find(|clause| clause.act != Act::Talk);
        if opening.is_some_and(|clause| matches!(clause.act, Act::Remark | Act::Wish)) {
            for clause in sentence.iter_mut().filter(|it| matches!(it.act, Act::Order | Act::Wish))
            {
                clause.act = Act::Remark;
            }
        }
    }
}

fn is_plain_order(text: &str, lexicon: &Lexicon) -> bool {
    lexicon
        .languages(text)
        .into_iter()
        .any(|words| words.has("order", without_openers(words, text)))
}

fn cut(text: &str, ends: impl Iterator<Item = usize>) -> impl Iterator<Item = &str> {
    let mut start = 0;
    ends.chain([text.len()]).map(move |end| &text[std::mem::replace(&mut start, end)..end])
}

/// Single spaces, and no closing punctuation but one question mark.
fn tidy(text: &str) -> String {
    let bare = text.trim_matches(|it: char| it.is_whitespace() || ".!?。~〜:*()".contains(it));
    let mark = if text.contains('?') { "?" } else { "" };
    bare.split_whitespace().collect::<Vec<_>>().join(" ") + mark
}

fn act(text: &str, lexicon: &Lexicon) -> Act {
    let languages = lexicon.languages(text);
    let latin = text.split(' ').filter(|word| word.bytes().all(|it| it.is_ascii_alphabetic()));
    let english = languages.len() == 1 || latin.count() >= ENGLISH_WORDS;
    let mut candidates = languages.into_iter().filter(|words| english || !words.is_english());
    candidates.find_map(|words| act_in(words, text)).unwrap_or(Act::Remark)
}

fn act_in(words: Words, text: &str) -> Option<Act> {
    let body = without_openers(words, text);
    if words.has("tag_question", text) {
        return Some(Act::Question);
    }
    if words.has("talk", text) || body.is_empty() || words.has("talk", body) {
        return Some(Act::Talk);
    }
    let act = ACTS.into_iter().find(|(list, _)| words.has(list, body)).map(|(_, act)| act);
    let goes_on = matches!(act, None | Some(Act::Order | Act::Request))
        && words.has("going_on", body)
        && !words.has("new_work", body);
    if goes_on { Some(Act::Resume) } else { act }
}

fn without_openers<'t>(words: Words, text: &'t str) -> &'t str {
    let opener = words.find("openers", text).next();
    text[opener.map_or(0, |found| found.end())..].trim_start()
}

/// A question or a negation reaches over the verbs that follow it: "how do I build and deploy it".
fn extend_scopes(sentence: &mut [Clause], lexicon: &Lexicon) {
    let last = &sentence[sentence.len() - 1];
    let ends_in_question = last.text.ends_with('?');
    if let [topic, next, ..] = sentence
        && (topic.act, next.act) == (Act::Order, Act::Question)
        && lexicon.has("topic", &topic.text)
    {
        topic.act = Act::Remark;
    }
    let supposed = sentence.iter().any(|clause| lexicon.has("supposition", &clause.text));
    let mut governing = None;
    for clause in sentence.iter_mut() {
        let reached = match governing {
            Some(Act::Negation) => clause.joined && !lexicon.has("contrast", &clause.text),
            Some(_) => clause.joined || ends_in_question,
            None => false,
        };
        match clause.act {
            Act::Request if supposed && lexicon.has("possibility", &clause.text) => {
                clause.act = Act::Question
            }
            Act::Order | Act::Wish | Act::Remark if reached => {
                clause.act = governing.unwrap_or(Act::Remark)
            }
            Act::Question => governing = Some(Act::Question),
            Act::Inquiry | Act::Remark if lexicon.has("hypothesis", &clause.text) => {
                governing = Some(Act::Remark)
            }
            Act::Negation | Act::ReadOnly if lexicon.has("leading_negation", &clause.text) => {
                governing = Some(Act::Negation)
            }
            _ => governing = None,
        }
    }

    // Where the verb comes last, a chain of steps is an order only if the sentence ends in one.
    let ends_in_question = sentence.last().is_some_and(|last| {
        last.act == Act::Question
            || (last.act == Act::Inquiry && lexicon.has("hypothesis", &last.text))
    });
    for clause in sentence.iter_mut().filter(|clause| clause.act == Act::Order) {
        if ends_in_question && lexicon.has("unfinished", &clause.text) {
            clause.act = Act::Remark;
        }
    }
}
