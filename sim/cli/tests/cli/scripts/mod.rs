//! `sim capture`, and the scripts that it writes.

mod capture;
mod habits;
