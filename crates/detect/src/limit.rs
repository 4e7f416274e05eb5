//! What an agent says when it has reached a usage limit, and when it retries a request.

use jiff::{SignedDuration, Timestamp, ToSpan, Zoned};
use muster_declare::patterns;

/// A time of day that is at most this far back is today's: agents show it cut to the minute.
const JUST_PAST: SignedDuration = SignedDuration::from_mins(2);
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

patterns! {
    /// At the start of a line, so that an agent's prose about limits is none.
    REACHED = r"(?imx) ^ \W* (?: (?:api\ )?error: .{0,40}? )?
        (?: you(?:['’]ve|\ have)\ (?:hit|reached|exhausted|exceeded)\ your\ [\w\ -]{0,30}(?:limit|quota)
          | (?:claude\ (?:ai\ )?)? (?:usage|free|weekly|session|\d+-hour)\ limit\ reached
          | free\ usage\ exceeded | quota\ exhausted | (?:you['’]re\ )?out\ of\ usage\ credits )";
    AT_TIME = r"(?ix) (?:resets?|again|automatically) (?:\ at|\ on)?
        (?: \ (?<month>[a-z]{3})[a-z]*\.?\ (?<day>[0-9]{1,2})(?:st|nd|rd|th)?,? (?:\ [0-9]{4},?)? (?:\ at)? )?
        \ (?<hour>[0-9]{1,2}) (?: (?::(?<minute>[0-9]{2}))? \ ?(?<half>[ap])\.?m\b | :(?<minute24>[0-9]{2}) )
        (?: \ \((?<zone>[\w/+-]+)\) )?";
    IN_TIME = r"(?i)(?:resets?|again) in ~?((?:[0-9]{1,5} ?[dhms][a-z]*(?:,? |, and |\b))+)";
    PART = r"(?i)([0-9]+) ?([dhms])";
    RETRYING = r"(?i)\bretrying\b.{0,12}?(?:\bin [0-9]|attempt|\([0-9]+/)|\breconnecting\W+[0-9]+/[0-9]|\battempt #?[0-9]+/[0-9]";
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UsageLimit {
    pub resets_at: Option<Timestamp>,
    /// The agent says that it will go on by itself.
    pub resumes_itself: bool,
}

impl UsageLimit {
    /// `ending` is how the turn ended. The time may stand anywhere in `screen` below the last
    /// such words.
    pub fn read(ending: &str, screen: &str, now: impl FnOnce() -> Zoned) -> Option<Self> {
        REACHED.find(ending)?;
        let below = REACHED.find_iter(screen).last().map_or("", |it| &screen[it.start()..]);
        let text =
            Vec::from_iter(ending.split_whitespace().chain(below.split_whitespace())).join(" ");
        let (now, lower) = (now(), text.to_lowercase());
        let resumes_itself = ["continue automatically", "continuing automatically"]
            .iter()
            .any(|it| lower.contains(it));
        Some(Self {
            resets_at: at_time(&text, &now).or_else(|| in_time(&text, &now)),
            resumes_itself,
        })
    }
}

fn at_time(text: &str, now: &Zoned) -> Option<Timestamp> {
    let found = AT_TIME.captures(text)?;
    let word = |name| found.name(name).map(|it| it.as_str().to_lowercase());
    let number = |name| word(name)?.parse::<i8>().ok();
    let named_zone = found.name("zone").and_then(|it| now.in_tz(it.as_str()).ok());
    let now = named_zone.unwrap_or_else(|| now.clone());
    let hour = match word("half") {
        Some(half) => number("hour")? % 12 + if half == "p" { 12 } else { 0 },
        None => number("hour")?,
    };
    let minute = number("minute").or(number("minute24")).unwrap_or(0);
    let today = now.with().hour(hour).minute(minute).second(0).subsec_nanosecond(0);
    let (then, period) = match word("month") {
        Some(month) => (
            today.month(MONTHS.iter().position(|it| *it == month)? as i8 + 1).day(number("day")?),
            1.year(),
        ),
        None => (today, 1.day()),
    };
    let then = then.build().ok()?;
    let is_past = now.duration_since(&then) > JUST_PAST;
    Some(if is_past { then.checked_add(period).ok()? } else { then }.timestamp())
}

fn in_time(text: &str, now: &Zoned) -> Option<Timestamp> {
    let seconds = |part: regex::Captures| {
        let unit = [("d", 86_400), ("h", 3600), ("m", 60)]
            .into_iter()
            .find(|it| part[2].eq_ignore_ascii_case(it.0));
        part[1].parse::<i64>().unwrap_or(0) * unit.map_or(1, |it| it.1)
    };
    let wait = PART.captures_iter(IN_TIME.captures(text)?.get(1)?.as_str()).map(seconds).sum();
    now.timestamp().checked_add(SignedDuration::from_secs(wait)).ok()
}

/// Whether the last lines of a working agent's screen say that it waits to repeat a request.
pub fn says_retrying(last_lines: &str) -> bool {
    RETRYING.is_match(last_lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_is_read_with_its_time() {
        let now = || "2027-01-01T14:00:30+00:00[UTC]".parse().unwrap();
        let read = |text: &str| {
            UsageLimit::read(text, "", now)
                .map(|it| it.resets_at.map(|at| at.to_string()).unwrap_or_default())
        };
        for (text, time) in [
            ("You've hit your 5-hour limit · resets 3:15pm (UTC)", "2027-01-01T15:15:00Z"),
            (
                "■ You’ve hit your usage limit. Upgrade, or try\nagain at 3:15 PM.",
                "2027-01-01T15:15:00Z",
            ),
            (
                "You’ve hit your usage limit. Try again at Jan 5th, 2027 12:05 AM.",
                "2027-01-05T00:05:00Z",
            ),
            ("⚠ Usage limit reached · limit resets 9am", "2027-01-02T09:00:00Z"),
            ("Usage limit reached for gemini. Access resets at 14:00.", "2027-01-01T14:00:00Z"),
            (
                "Error: You have hit your ChatGPT usage limit. Try again in 2 hours, 5 min.",
                "2027-01-01T16:05:30Z",
            ),
            ("Quota exhausted: come back later", ""),
        ] {
            assert_eq!(read(text).as_deref(), Some(time), "{text}");
        }
        assert_eq!(read("The API now says \"You've hit your usage limit\" after 100 calls."), None);
    }

    #[test]
    fn a_retry_is_told_from_talk_of_one() {
        assert!(
            ["Retrying (3/3) in 5s...", "[retrying in 3s attempt #4]", "Reconnecting... 2/5"]
                .into_iter()
                .all(says_retrying)
        );
        assert!(!says_retrying("I added retrying to the client."));
    }
}
