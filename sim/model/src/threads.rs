use std::any::Any;

/// The threads that may execute groups against one [`Memory`](crate::Memory). No result depends on
/// them. They end when this is dropped.
#[derive(Default)]
pub struct Threads {
    count: usize,
    kept: Option<Box<dyn Any>>,
}

impl Threads {
    /// At most `count` threads, the caller's included.
    pub fn new(count: usize) -> Threads {
        Threads { count, kept: None }
    }

    /// How many there may be.
    #[inline]
    pub fn count(&self) -> usize {
        self.count.max(1)
    }

    /// Holds an executor's helpers from one slice to the next.
    #[inline]
    pub fn keep(&mut self, helpers: Box<dyn Any>) {
        self.kept = Some(helpers);
    }

    /// What was [kept](Threads::keep), if it is a `T`.
    #[inline]
    pub fn take_kept<T: Any>(&mut self) -> Option<Box<T>> {
        self.kept.take()?.downcast().ok()
    }
}
