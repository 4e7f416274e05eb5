//! git's object ids and tree objects, computed here so that no conversion comes between.

use std::{
    fmt,
    io::{self, Read, Write},
};

use serde::{Deserialize, Serialize};
use sha2::Digest;

/// The hash function of a repository.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Algorithm {
    #[default]
    Sha1,
    Sha256,
}

impl Algorithm {
    /// The bytes in an id.
    pub fn width(self) -> usize {
        match self {
            Self::Sha1 => 20,
            Self::Sha256 => 32,
        }
    }

    /// The id of an object of `length` bytes. It fails if `body` has fewer.
    pub fn hash_stream(self, kind: Kind, length: u64, body: impl Read) -> io::Result<Oid> {
        let header = kind.header(length);
        let (oid, hashed) = self.checksum(header.as_bytes().chain(body.take(length)))?;
        if hashed < header.len() as u64 + length {
            return Err(io::Error::other("it shrank while it was being read"));
        }
        Ok(oid)
    }

    pub fn hash(self, kind: Kind, body: &[u8]) -> Oid {
        self.hash_stream(kind, body.len() as u64, body).expect("memory can be read")
    }

    /// The hash of all the bytes, and their number.
    pub fn checksum(self, bytes: impl Read) -> io::Result<(Oid, u64)> {
        fn with<D: Digest + Write>(of: Algorithm, mut bytes: impl Read) -> io::Result<(Oid, u64)> {
            let mut hasher = D::new();
            let length = io::copy(&mut bytes, &mut hasher)?;
            Ok((Oid::new(of, &hasher.finalize()), length))
        }
        match self {
            Self::Sha1 => with::<sha1::Sha1>(self, bytes),
            Self::Sha256 => with::<sha2::Sha256>(self, bytes),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Blob,
    Tree,
}

impl Kind {
    pub fn header(self, length: u64) -> String {
        format!("{} {length}\0", if self == Self::Blob { "blob" } else { "tree" })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Oid {
    pub algorithm: Algorithm,
    #[serde(with = "serde_bytes")]
    padded: [u8; 32],
}

impl Oid {
    /// `bytes` has the algorithm's width.
    pub fn new(algorithm: Algorithm, bytes: &[u8]) -> Self {
        let mut padded = [0; 32];
        padded[..bytes.len()].copy_from_slice(bytes);
        Self { algorithm, padded }
    }

    pub fn parse(hex: impl AsRef<[u8]>) -> Option<Self> {
        let hex = hex.as_ref();
        let algorithm = match hex.len() {
            40 => Algorithm::Sha1,
            64 => Algorithm::Sha256,
            _ => return None,
        };
        let digit = |byte: u8| char::from(byte).to_digit(16);
        let mut padded = [0; 32];
        for (byte, pair) in padded.iter_mut().zip(hex.chunks_exact(2)) {
            *byte = (digit(pair[0])? << 4 | digit(pair[1])?) as u8;
        }
        Some(Self { algorithm, padded })
    }

    pub fn is_empty_file(self) -> bool {
        self == self.algorithm.hash(Kind::Blob, b"")
    }

    pub fn bytes(&self) -> &[u8] {
        &self.padded[..self.algorithm.width()]
    }
}

impl fmt::Display for Oid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.bytes().iter().try_for_each(|byte| write!(f, "{byte:02x}"))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Mode {
    File,
    Executable,
    Symlink,
    Submodule,
    Folder,
}

impl Mode {
    pub fn parse(octal: &[u8]) -> Option<Self> {
        Some(match octal {
            b"100755" => Self::Executable,
            b"120000" => Self::Symlink,
            b"160000" => Self::Submodule,
            b"40000" | b"040000" => Self::Folder,
            // Early versions of git also recorded the group's permissions.
            [b'1', b'0', b'0', ..] => Self::File,
            _ => return None,
        })
    }

    pub fn octal(self) -> &'static [u8] {
        match self {
            Self::File => b"100644",
            Self::Executable => b"100755",
            Self::Symlink => b"120000",
            Self::Submodule => b"160000",
            Self::Folder => b"40000",
        }
    }

    pub fn is_regular(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }

    pub fn is_blob(self) -> bool {
        self.is_regular() || self == Self::Symlink
    }
}

/// What a tree holds under one name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub mode: Mode,
    pub oid: Oid,
}

impl Entry {
    pub fn parse(mode: &[u8], oid: &[u8]) -> Option<Self> {
        Some(Self { mode: Mode::parse(mode)?, oid: Oid::parse(oid)? })
    }

    pub fn write(&self, name: &[u8], tree: &mut Vec<u8>) {
        for part in [self.mode.octal(), b" ", name, b"\0", self.oid.bytes()] {
            tree.extend_from_slice(part);
        }
    }
}

/// The names and entries in the body of a tree object.
pub(crate) fn entries(
    algorithm: Algorithm,
    mut tree: &[u8],
) -> impl Iterator<Item = (&[u8], Entry)> {
    std::iter::from_fn(move || {
        let (label, rest) = tree.split_at(tree.iter().position(|&byte| byte == 0)?);
        let (mode, name) = label.split_at(label.iter().position(|&byte| byte == b' ')?);
        let oid;
        (oid, tree) = rest[1..].split_at_checked(algorithm.width())?;
        Some((&name[1..], Entry { mode: Mode::parse(mode)?, oid: Oid::new(algorithm, oid) }))
    })
}

/// Tree objects with their bodies, each after those that it holds.
pub(crate) type Trees = Vec<(Oid, Vec<u8>)>;

/// Makes the trees for sorted files, all in the folder that their first `depth` bytes name.
pub(crate) fn make_trees(
    algorithm: Algorithm,
    mut files: &[(&[u8], Entry)],
    depth: usize,
    made: &mut Trees,
) -> Oid {
    let mut body = Vec::new();
    while let Some((path, entry)) = files.first() {
        let name = &path[depth..];
        let used = if let Some(slash) = name.iter().position(|&byte| byte == b'/') {
            let folder = &path[..=depth + slash];
            let inside = files.partition_point(|(path, _)| path.starts_with(folder));
            let oid = make_trees(algorithm, &files[..inside], folder.len(), made);
            Entry { mode: Mode::Folder, oid }.write(&name[..slash], &mut body);
            inside
        } else {
            entry.write(name, &mut body);
            1
        };
        files = &files[used..];
    }
    let oid = algorithm.hash(Kind::Tree, &body);
    made.push((oid, body));
    oid
}
