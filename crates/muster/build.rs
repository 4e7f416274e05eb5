//! Links the code of a key's echo into one section, which `muster_os::hot_code` prefetches.

use std::env;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::Command;

const SCRIPT: &str = "hot_code.ld";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={SCRIPT}");
    let is_wanted = setting("PROFILE")? == "release"
        && setting("CARGO_CFG_TARGET_OS")? == "linux"
        && setting("CARGO_CFG_TARGET_ARCH")? == "x86_64";
    let argument = format!("-T{}/{SCRIPT}", setting("CARGO_MANIFEST_DIR")?);
    if is_wanted && linker_takes(&argument)? {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

fn setting(name: &str) -> io::Result<String> {
    env::var(name).map_err(|error| io::Error::new(ErrorKind::NotFound, format!("{name}: {error}")))
}

/// lld and GNU ld read the script. With gold or mold, muster is built without it.
fn linker_takes(argument: &str) -> io::Result<bool> {
    let folder = setting("OUT_DIR")?;
    let source = Path::new(&folder).join("empty.rs");
    std::fs::write(&source, "fn main() {}")?;
    let mut rustc = Command::new(setting("RUSTC")?);
    rustc.arg(source).args(["--out-dir", &folder, "--target", &setting("TARGET")?]);
    rustc.args(setting("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(setting("CARGO_ENCODED_RUSTFLAGS")?.split_terminator('\x1f'));
    Ok(rustc.arg(format!("-Clink-arg={argument}")).output()?.status.success())
}
