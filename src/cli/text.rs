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
    let line = || text.lines().take_while(|line| !line.contains(char::REPLACEMENT_CHARACTER)).count() + 1;
    ensure!(!text.contains('\0'), "it is UTF-16 with no byte order mark, or not text; save it as UTF-8");
    ensure!(!is_malformed, "line {} is not UTF-8, and may be Latin-1 or Windows-1252; save the file as UTF-8", line());
    Ok(text.into_owned())
}
