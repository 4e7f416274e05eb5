//! Files that a program wrote, which a review folds.

const LOCK_FILES: &str = "package-lock.json npm-shrinkwrap.json pnpm-lock.yaml bun.lockb go.sum \
    go.work.sum packages.lock.json Package.resolved .terraform.lock.hcl";
const ENDINGS: &str = ".lock .lockfile .min.js .min.css .js.map .css.map .pb.go .pb.cc .pb.h \
    _pb2.py _pb2.pyi _pb2_grpc.py .g.dart .freezed.dart .designer.cs";
/// A generator says what it is within this many bytes.
const HEADER_BYTES: usize = 400;

pub fn is_generated(path: &str, contents: &[u8]) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let header = String::from_utf8_lossy(&contents[..contents.len().min(HEADER_BYTES)]);
    LOCK_FILES.split_whitespace().any(|it| it == name)
        || ENDINGS.split_whitespace().any(|it| name.ends_with(it))
        || header.contains(" @generated")
        || header.contains("enerated") && header.contains("DO NOT EDIT")
}
