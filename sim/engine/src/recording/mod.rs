//! What a pass leaves behind: the host's calls, and each group's footprint and cost.

mod analysis;
mod contents;
mod derived;
mod edges;
mod joined;
mod measured;
mod order_dependence;
mod overlaps;
mod products;
mod races;
mod recorded;
mod replay;
mod restarts;
mod table;

pub use contents::{RecordedLaunch, Recording};
pub use edges::Edge;
pub(crate) use joined::Joiner;
pub use races::{Race, RaceKind};
pub(crate) use recorded::{BufferRecord, GroupCosts, Recorded};
pub use restarts::Restart;
