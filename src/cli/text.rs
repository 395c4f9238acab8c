//! Reads a file that the user names.

use std::{fs, io, io::Read, path::Path};

use anyhow::ensure;

/// `-` is standard input.
pub fn read(path: &Path) -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    match path == Path::new("-") {
        true => io::stdin().read_to_end(&mut bytes)?,
        false => fs::File::open(path)?.read_to_end(&mut bytes)?,
    };
    decode(&bytes)
}

/// UTF-8, or what a byte order mark says.
pub fn decode(bytes: &[u8]) -> anyhow::Result<String> {
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
    ensure!(!is_malformed && !text.contains('\0'), "it is not UTF-8 text; save it as UTF-8");
    Ok(text.into_owned())
}
