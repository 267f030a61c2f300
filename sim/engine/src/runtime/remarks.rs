//! What a pass has to say beside its figures.

const MOST_NOTES: usize = 50;
/// The output of `printf` and `print` that a pass keeps.
pub(crate) const MOST_PRINTED: usize = 1 << 24;

#[derive(Default)]
pub(crate) struct Remarks {
    pub notes: Vec<String>,
    /// Notes that only the end of the pass can give.
    pub at_end: Vec<Box<dyn FnOnce() -> Vec<String> + Send>>,
    pub printed: String,
    /// The first reason why another pass may make other calls or have other costs.
    pub unrepeatable: Option<&'static str>,
}

impl Remarks {
    /// Adds a note to the report, once.
    pub fn note(&mut self, note: String) {
        if self.notes.len() < MOST_NOTES && !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn cannot_repeat(&mut self, reason: &'static str) {
        self.unrepeatable.get_or_insert(reason);
    }
}
