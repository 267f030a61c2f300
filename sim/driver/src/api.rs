//! What an interface, such as CUDA's runtime, is to the server.

use crate::session::Session;
use crate::wire;

/// A call of the program.
pub struct Call {
    pub name: String,
    /// Its arguments. One of 32 bits may have anything above those.
    pub words: [u64; wire::ARGUMENTS],
    pub thread: u64,
    /// The token of [`Answer::Later`] if the call comes again, or else 0.
    pub resumed: u64,
}

pub enum Answer {
    Value(u64),
    /// The call is to come again with this token, once other threads have had their turn.
    Later(u64),
}

/// An interface, as one process sees it.
pub trait Api {
    fn session(&mut self) -> &mut Session;

    fn call(&mut self, call: &Call) -> Answer;

    /// The program may look at its memory now: a callback is about to run, or it makes no calls.
    fn attend(&mut self) {}
}
