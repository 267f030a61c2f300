//! Dovetail beside a real driver, which is PoCL.

mod random;
