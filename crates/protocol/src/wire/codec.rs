//! The version header and length-prefixed bincode frames. No other module knows the encoding.

use serde::Serialize;
use serde::de::DeserializeOwned;

/// Raised whenever a message changes shape, since bincode is not self-describing. What travels
/// [`as_json`] can gain fields without that.
pub const VERSION: u32 = 2;
pub const MAX_FRAME_BYTES: usize = 2 << 20;
/// The limit on frames that may carry an image.
pub const MAX_IMAGE_BYTES: usize = 32 << 20;
/// How much a far shell may print before the header.
const MAX_NOISE_BYTES: usize = 64 << 10;
const MAGIC: &[u8; 8] = b"\0muster\0";
/// Set in a frame's length when it is allowed the image limit.
const LARGE: u32 = 1 << 31;

#[derive(Debug, thiserror::Error)]
pub enum WireError {
    #[error("the other side speaks wire version {theirs} and this one {VERSION}")]
    Version { theirs: u32 },
    #[error("the other side is not muster: it sent no header")]
    NoHeader,
    #[error("a frame of {bytes} bytes is over the limit of {limit}")]
    TooLarge { bytes: usize, limit: usize },
    #[error("a frame is malformed: {0}")]
    Malformed(String),
}

/// A message that knows how large it may be.
pub trait Message: Serialize + DeserializeOwned {
    fn limit(&self) -> usize;
}

/// For `#[serde(with)]`: carries a value as JSON inside its frame, so that each side can skip the
/// fields that it does not know, and give a default to those that the other lacks.
pub(super) mod as_json {
    use serde::de::{DeserializeOwned, Error as _};
    use serde::ser::Error as _;
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(value: &impl Serialize, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_str(&serde_json::to_string(value).map_err(S::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>, T: DeserializeOwned>(
        from: D,
    ) -> Result<T, D::Error> {
        serde_json::from_str(&String::deserialize(from)?).map_err(D::Error::custom)
    }
}

/// The first bytes in each direction. Their layout never changes.
pub fn header() -> Vec<u8> {
    [MAGIC.as_slice(), &VERSION.to_le_bytes()].concat()
}

fn within(bytes: usize, limit: usize) -> Result<(), WireError> {
    if bytes > limit { Err(WireError::TooLarge { bytes, limit }) } else { Ok(()) }
}

/// Appends one frame, or nothing if the message is too large.
pub fn encode<M: Message>(message: &M, out: &mut Vec<u8>) -> Result<(), WireError> {
    let start = out.len();
    out.extend([0; 4]);
    let written = bincode::serde::encode_into_std_write(message, out, bincode::config::standard())
        .map_err(|error| WireError::Malformed(error.to_string()))
        .and_then(|bytes| within(bytes, message.limit()).map(|()| bytes))
        .inspect_err(|_| out.truncate(start))?;
    let length = written as u32 | if written > MAX_FRAME_BYTES { LARGE } else { 0 };
    out[start..start + 4].copy_from_slice(&length.to_le_bytes());
    Ok(())
}

/// Turns bytes, cut anywhere, into messages. It skips what precedes the header.
#[derive(Debug, Default)]
pub struct Decoder {
    buffer: Vec<u8>,
    consumed: usize,
    greeted: bool,
}

impl Decoder {
    pub fn push(&mut self, bytes: &[u8]) {
        self.buffer.drain(..std::mem::take(&mut self.consumed));
        if self.buffer.is_empty() {
            self.buffer.shrink_to(MAX_NOISE_BYTES);
        }
        self.buffer.extend_from_slice(bytes);
    }

    /// Whether a matching header has arrived.
    pub fn greeted(&self) -> bool {
        self.greeted
    }

    /// The next whole message, if there is one. After an error the stream is unusable.
    pub fn decode<M: Message>(&mut self) -> Result<Option<M>, WireError> {
        if !self.greeted && !self.greet()? {
            return Ok(None);
        }
        let Some((length, rest)) = self.buffer[self.consumed..].split_first_chunk() else {
            return Ok(None);
        };
        let length = u32::from_le_bytes(*length);
        let bytes = (length & !LARGE) as usize;
        within(bytes, if length & LARGE == 0 { MAX_FRAME_BYTES } else { MAX_IMAGE_BYTES })?;
        let Some(body) = rest.get(..bytes) else { return Ok(None) };
        // bincode counts an integer at its full width, however short its encoding.
        let config = bincode::config::standard().with_limit::<{ 2 * MAX_IMAGE_BYTES }>();
        let (message, _): (M, _) = bincode::serde::decode_from_slice(body, config)
            .map_err(|error| WireError::Malformed(error.to_string()))?;
        within(bytes, message.limit())?;
        self.consumed += 4 + bytes;
        Ok(Some(message))
    }

    fn greet(&mut self) -> Result<bool, WireError> {
        let Some(start) = self.buffer.windows(MAGIC.len()).position(|window| window == MAGIC)
        else {
            return if self.buffer.len() > MAX_NOISE_BYTES {
                Err(WireError::NoHeader)
            } else {
                Ok(false)
            };
        };
        let Some(version) = self.buffer[start + MAGIC.len()..].first_chunk() else {
            return Ok(false);
        };
        let theirs = u32::from_le_bytes(*version);
        if theirs != VERSION {
            return Err(WireError::Version { theirs });
        }
        self.consumed = start + MAGIC.len() + version.len();
        self.greeted = true;
        Ok(true)
    }
}
