//! What a stub and its server say to each other. Numbers are 64-bit words in the machine's order.
//!
//! The stub sends a request and reads replies until one is [`VALUE`] or [`LATER`]. Its first request
//! is named after its interface, and holds its process id.

/// The environment variable that holds the path of the server's socket.
pub const SOCKET_VARIABLE: &str = "DOVETAIL_SOCKET";

/// A request has the thread, the token of a repeated call, and the nanoseconds for which the program
/// has computed since its last call. Then come the arguments, and then the function's name.
pub const HEAD_WORDS: usize = 3;
pub const ARGUMENTS: usize = 16;
pub const NAME_AT: usize = (HEAD_WORDS + ARGUMENTS) * 8;
pub const REQUEST_BYTES: usize = NAME_AT + 64;

/// The request of the thread that runs callbacks. The server writes a function and six arguments to
/// the address in its first word and answers 1, or answers 0 once there are no more.
pub const NEXT_CALLBACK: &str = "next callback";

/// A reply is one of the following kinds, with two more words.
pub const REPLY_BYTES: usize = 24;
/// The call returns the first word.
pub const VALUE: u64 = 0;
/// The call is to be repeated soon, with the first word as its token.
pub const LATER: u64 = 1;
/// So many bytes follow, for standard output.
pub const PRINT: u64 = 2;
/// The stub maps so many bytes, and sends back their address, or 0.
pub const ALLOCATE: u64 = 3;
/// It unmaps the bytes with this address and length.
pub const FREE: u64 = 4;
/// It starts the thread that runs callbacks.
pub const START_CALLBACKS: u64 = 5;
/// So many pairs of addresses follow. The first holds all that may ever be watched, and the others are
/// the pages to watch now. It sends back the address of the log of touches, or 0.
pub const WATCH: u64 = 6;
pub const MOST_WATCHED: usize = 4096;

/// The log starts with how many touches it has had, and how many the server has taken. Then comes a
/// ring of touches, each with its address, that of its instruction, and the following flags.
pub const LOG_HEAD_WORDS: usize = 2;
pub const MOST_TOUCHES: usize = 1 << 14;
pub const TOUCH_WORDS: usize = 3;
pub const WRITES: u64 = 1;
/// Its page is no longer protected.
pub const OPENS: u64 = 2;
/// The C library or a system call has made it.
pub const BY_LIBRARY: u64 = 4;

/// The word with this index.
pub fn word(bytes: &[u8], index: usize) -> u64 {
    bytes[index * 8..].first_chunk().map_or(0, |word| u64::from_ne_bytes(*word))
}

/// Puts `words` into `bytes`, from the word with this index on.
pub fn put(bytes: &mut [u8], index: usize, words: &[u64]) {
    for (place, word) in bytes[index * 8..].chunks_exact_mut(8).zip(words) {
        place.copy_from_slice(&word.to_ne_bytes());
    }
}
