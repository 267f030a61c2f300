use crate::{Error, Result, suggest};

macro_rules! limits {
    ($($name:ident = $default:expr, $help:literal;)*) => {
        /// Bounds on input, past which Dovetail refuses instead of running out of time or memory.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Limits {
            $(#[doc = $help] pub $name: u64,)*
        }

        impl Default for Limits {
            fn default() -> Limits {
                Limits { $($name: $default,)* }
            }
        }

        impl Limits {
            /// The name, value and meaning of each limit.
            pub fn describe(&self) -> Vec<(&'static str, u64, &'static str)> {
                vec![$((stringify!($name), self.$name, $help),)*]
            }

            /// Changes the limit called `name`.
            pub fn set(&mut self, name: &str, value: u64) -> Result<()> {
                match name {
                    $(stringify!($name) => self.$name = value,)*
                    _ => {
                        let advice = suggest(name, [$(stringify!($name)),*]);
                        return Err(Error::input(format!("unknown limit `{name}`; {advice}")));
                    }
                }
                Ok(())
            }
        }
    };
}

limits! {
    buffer_bytes = 768 << 20, "Bytes in all live buffers together. One buffer stays below 4 GiB.";
    groups = 20_000_000, "Work-groups in a run.";
    recorded_bytes = 384 << 20, "Bytes of a pass's record of its kernels' groups: 64 each, and what they touched.";
    analysis_bytes = 1 << 30, "Bytes for finding dependences, which grow with the pieces that groups cut written buffers into.";
    launches = 500_000, "Commands that the host enqueues in a run.";
    children = 1_500_000, "Launches that kernels enqueue in a run.";
    nesting = 1_000, "Generations of launches below one of the host's.";
    instructions = 300_000_000, "Warp instructions since any group last ended, with the cache lines that they asked for.";
    script_operations = 100_000_000, "Operations of a workload's script.";
    script_seconds = 6, "Seconds of processor time that a script computes by itself, in one pass.";
    script_bytes = 1 << 28, "Bytes in the arrays and strings of a script.";
    sweep_points = 1_000_000, "Points in a sweep.";
}

impl Limits {
    /// The message for `what`, which is past the limit `name` of `value`.
    pub fn refusal(what: impl std::fmt::Display, name: &str, value: u64) -> String {
        format!("{what} is past the limit of {value}; raise it with --limit {name}=N")
    }
}
