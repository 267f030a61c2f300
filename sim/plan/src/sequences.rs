//! How `sim apply` cuts launches into sequences. The search for its plans follows the same rules.

/// From so many launches on, a sequence ends where its first launch comes again.
pub const CUT_AT_LAUNCH: usize = 32;
/// From so many on, it ends where that launch's kernel comes again.
pub const CUT_AT_KERNEL: usize = 64;
/// No sequence is longer.
pub const MOST_LAUNCHES: usize = 256;
/// Occurrences of a sequence that are launched one by one, before it is known to repeat.
pub const PLAIN_OCCURRENCES: u32 = 2;
/// The flags that a block may poll, which one warp does at once.
pub const MOST_PRODUCERS: usize = 32;
