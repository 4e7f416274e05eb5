//! The images that one terminal holds, the one that is arriving, and their placements.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};

use super::{Anchor, Command, Image, ImageFormat, ImageKey, Placement, Refusal};
use crate::limits::{
    MAX_IMAGE_BYTES, MAX_IMAGE_SIDE, MAX_IMAGE_STORE_BYTES, MAX_IMAGES, MAX_PLACEMENTS,
};

/// Some programs pad their data and some don't.
const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);
/// The signature, and the start of the chunk that holds the size.
const PNG_START: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR";
/// Images that come without an id get one from here on, where programs seldom choose theirs.
const FIRST_GIVEN_ID: u32 = 0x7f00_0000;

struct Stored {
    id: u32,
    /// The program's own name for an image whose id it left to us, or zero.
    number: u32,
    image: Image,
    data: Vec<u8>,
}

pub(crate) struct Placed {
    pub image_id: u32,
    /// Zero if the program gave it none.
    pub id: u32,
    pub on_alt_screen: bool,
    pub placement: Placement,
}

/// A transmission in chunks: its first command, its data so far, and where it began.
pub(crate) struct Arriving {
    pub command: Command,
    pub data: Result<Vec<u8>, Refusal>,
    cursor: Anchor,
}

#[derive(Default)]
pub(crate) struct Images {
    /// The oldest first.
    stored: VecDeque<Stored>,
    pub placed: Vec<Placed>,
    arriving: Option<Arriving>,
    ids_given: u16,
}

impl Images {
    /// Takes one chunk. After the last, returns the whole command and its data.
    pub fn receive(&mut self, chunk: Command, base64: &[u8], cursor: Anchor) -> Option<Arriving> {
        let is_last = chunk.number(b'm') == 0;
        // A program that was interrupted never sends its last chunk, and the next one starts anew.
        let continues = |earlier: &Arriving| {
            chunk.number(b'a') == 0
                || (earlier.cursor, earlier.command.action()) == (cursor, chunk.action())
        };
        let earlier = self.arriving.take().filter(continues);
        let mut arriving = earlier.unwrap_or(Arriving { command: chunk, data: Ok(vec![]), cursor });
        arriving.data = arriving.data.and_then(|mut data| {
            BASE64.decode_vec(base64, &mut data).or(Err("EINVAL:the data is not base64"))?;
            if data.len() > MAX_IMAGE_BYTES {
                Err("EFBIG:the image is too large")
            } else {
                Ok(data)
            }
        });
        self.arriving = Some(arriving);
        self.arriving.take_if(|_| is_last)
    }

    /// Keeps an image in place of any with the same id, and returns its id.
    pub fn insert(&mut self, command: &Command, image: Image, mut data: Vec<u8>) -> u32 {
        let id = match command.number(b'i') {
            0 => {
                self.ids_given = self.ids_given.wrapping_add(1);
                FIRST_GIVEN_ID + u32::from(self.ids_given)
            }
            id => id,
        };
        self.remove(id);
        let bytes = |stored: &VecDeque<Stored>| stored.iter().map(|s| s.data.len()).sum::<usize>();
        while self.stored.len() >= MAX_IMAGES
            || bytes(&self.stored) + data.len() > MAX_IMAGE_STORE_BYTES
        {
            let unplaced = self.stored.iter().find(|stored| !self.is_placed(stored.id));
            self.remove(unplaced.unwrap_or(&self.stored[0]).id);
        }
        data.shrink_to_fit();
        self.stored.push_back(Stored { id, number: command.number(b'I'), image, data });
        id
    }

    /// The id that a command names, outright or as the newest image with its number.
    pub fn named_id(&self, command: &Command) -> u32 {
        let number = command.number(b'I');
        let numbered = self.stored.iter().rfind(|stored| number != 0 && stored.number == number);
        numbered.map_or(command.number(b'i'), |stored| stored.id)
    }

    pub fn get(&self, id: u32) -> Option<Image> {
        self.stored.iter().find(|stored| stored.id == id).map(|stored| stored.image)
    }

    pub fn data(&self, key: ImageKey) -> Option<&[u8]> {
        self.stored.iter().find(|stored| stored.image.key == key).map(|stored| &*stored.data)
    }

    pub fn place(&mut self, new: Placed) {
        // A video is one nameless image after another on the same cells.
        let cells = |Placed { placement: p, .. }: &Placed| (p.anchor, p.cols, p.rows, p.z);
        self.placed.retain(|old| {
            let is_named = new.id != 0 && (old.image_id, old.id) == (new.image_id, new.id);
            let is_covered = old.on_alt_screen == new.on_alt_screen && cells(old) == cells(&new);
            !(is_named || is_covered && old.id == 0)
        });
        if self.placed.len() >= MAX_PLACEMENTS {
            self.placed.remove(0);
        }
        self.placed.push(new);
    }

    /// Frees an image unless it is still shown somewhere.
    pub fn release(&mut self, id: u32) {
        if !self.is_placed(id) {
            self.remove(id);
        }
    }

    fn is_placed(&self, id: u32) -> bool {
        self.placed.iter().any(|placed| placed.image_id == id)
    }

    fn remove(&mut self, id: u32) {
        self.stored.retain(|stored| stored.id != id);
        self.placed.retain(|placed| placed.image_id != id);
    }
}

impl Image {
    /// Describes what a command transmitted.
    pub(crate) fn of(command: &Command, data: &[u8]) -> Result<Image, Refusal> {
        // The viewer may be on another machine, and no output should make the server read a file.
        if command.letter(b't', b'd') != b'd' {
            return Err("ENOTSUP:only direct transmission is supported");
        }
        let format = match command.number(b'f') {
            24 => ImageFormat::Rgb,
            0 | 32 => ImageFormat::Rgba,
            100 => ImageFormat::Png,
            _ => return Err("EINVAL:unknown format"),
        };
        let (width, height) = match format {
            ImageFormat::Png => png_size(data).ok_or("EBADPNG:not a PNG file")?,
            _ => (command.number(b's'), command.number(b'v')),
        };
        if ![width, height].iter().all(|side| (1..=MAX_IMAGE_SIDE).contains(side)) {
            return Err("EINVAL:the size is zero or too large");
        }
        let compressed = command.letter(b'o', 0) == b'z';
        let raw_bytes = width as usize * height as usize * (format as usize / 8);
        if format != ImageFormat::Png && !compressed && data.len() < raw_bytes {
            return Err("ENODATA:too little data for that size");
        }
        let mut hasher = DefaultHasher::new();
        (format as u8, compressed, width, height, data).hash(&mut hasher);
        let (key, bytes) = (ImageKey(hasher.finish()), data.len() as u32);
        Ok(Image { key, format, compressed, width, height, bytes })
    }
}

fn png_size(data: &[u8]) -> Option<(u32, u32)> {
    let (width, rest) = data.strip_prefix(PNG_START)?.split_first_chunk()?;
    Some((u32::from_be_bytes(*width), u32::from_be_bytes(*rest.first_chunk()?)))
}
