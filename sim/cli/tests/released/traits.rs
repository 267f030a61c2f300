//! Sets of traits that the released types have.

use std::fmt::Debug;
use std::hash::Hash;
use std::panic::{RefUnwindSafe, UnwindSafe};

pub trait Shared: Send + Sync + Unpin + 'static {}
impl<T: Send + Sync + Unpin + 'static> Shared for T {}

pub trait Data: Shared + UnwindSafe + RefUnwindSafe + Clone + Debug {}
impl<T: Shared + UnwindSafe + RefUnwindSafe + Clone + Debug> Data for T {}

pub trait Plain: Data + Copy + Eq {}
impl<T: Data + Copy + Eq> Plain for T {}

pub trait Key: Plain + Ord + Hash {}
impl<T: Plain + Ord + Hash> Key for T {}
