//! Copilot's last reply. Its stop event holds only the path of its event log.

use std::io::{self, Read, Seek, SeekFrom};
use std::time::Duration;

use serde_json::Value;

/// How much of the log's end is read.
const MAX_TAIL_BYTES: u64 = 1 << 20;
/// Copilot writes the log a little late. It is read again after each of these pauses.
const PAUSES_MS: [u64; 6] = [0, 30, 60, 120, 250, 500];

/// The `data` of the assistant's message that this stop follows.
pub(crate) fn last_message(stop: &Value) -> Option<Value> {
    let path = stop["transcriptPath"].as_str()?;
    let is_this_stop = |event: &Value| event["data"]["input"]["timestamp"] == stop["timestamp"];
    PAUSES_MS.into_iter().find_map(|pause| {
        std::thread::sleep(Duration::from_millis(pause));
        let tail = tail(path).ok()?;
        let lines = tail.rsplit(|&byte| byte == b'\n');
        let events = lines.filter_map(|line| serde_json::from_slice::<Value>(line).ok());
        let earlier = events.skip_while(|event| !is_this_stop(event));
        let mut turn = earlier.take_while(|event| event["type"] != "user.message");
        Some(turn.find(|event| event["type"] == "assistant.message")?["data"].clone())
    })
}

fn tail(path: &str) -> io::Result<Vec<u8>> {
    let mut file = muster_os::file::open(path)?;
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_TAIL_BYTES)))?;
    let mut tail = Vec::new();
    file.take(MAX_TAIL_BYTES).read_to_end(&mut tail)?;
    Ok(tail)
}
