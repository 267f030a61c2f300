//! What all processes of a program share: the simulated device, and what the user is told.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use dovetail_engine::Device;
use dovetail_kernel::Warnings;
use dovetail_model::Limits;

/// A program that repeats a mistake with ever new words would fill the terminal.
const MOST_MESSAGES: usize = 100;

pub struct Context {
    pub device: Device,
    pub limits: Limits,
    pub jobs: usize,
    /// Where accesses out of bounds go, unless they fault.
    pub warnings: Option<Warnings>,
    pub messages: Messages,
    /// The most that has counted against the limit `instructions`.
    pub most_instructions: AtomicU64,
}

/// Tells the user each thing once, as it happens.
pub struct Messages {
    say: fn(&str),
    said: Mutex<BTreeSet<String>>,
    has_refused: AtomicBool,
    suspicion: OnceLock<String>,
}

impl Messages {
    pub fn new(say: fn(&str)) -> Messages {
        let (said, has_refused, suspicion) = Default::default();
        Messages { say, said, has_refused, suspicion }
    }

    pub fn warn(&self, text: &str) {
        let mut said = lock(&self.said);
        if said.len() < MOST_MESSAGES && said.insert(text.to_owned()) {
            (self.say)(&format!("warning: {text}"));
        }
    }

    /// For work of the program that was not done. The capture then fails, even if the program does not.
    pub fn refuse(&self, text: &str) {
        let (is_first, mut said) =
            (!self.has_refused.swap(true, Ordering::Relaxed), lock(&self.said));
        if (is_first || said.len() < MOST_MESSAGES) && said.insert(text.to_owned()) {
            (self.say)(&format!("error: {text}"));
        }
    }

    /// For what is to be refused only if the capture holds nothing, as when a framework tries CUDA
    /// and then goes on with OpenCL.
    pub fn suspect(&self, text: &str) {
        self.suspicion.get_or_init(|| text.to_owned());
    }

    /// Whether anything has been refused, once it is known whether the capture `is_empty`.
    pub fn conclude(&self, is_empty: bool) -> bool {
        self.suspicion.get().filter(|_| is_empty).into_iter().for_each(|text| self.refuse(text));
        self.has_refused.load(Ordering::Relaxed)
    }
}

/// What a thread that panicked has left is still worth having.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
