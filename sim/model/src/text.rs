use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::{Error, Result};

/// The text of a user's file of at most `most_bytes`: UTF-8, or UTF-16 with a byte-order mark.
pub fn read_text(path: &Path, most_bytes: u64) -> Result<String> {
    let mut bytes = Vec::new();
    File::open(path)
        .and_then(|file| file.take(most_bytes.saturating_add(1)).read_to_end(&mut bytes))
        .map_err(|cause| Error::reading(path, cause))?;
    if bytes.len() as u64 > most_bytes {
        return Err(Error::reading(path, format!("such a file holds at most {most_bytes} bytes")));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Users' text for a message, cut short where it is long.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
