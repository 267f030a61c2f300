//! In any format of serde, a trace is a pair: its version, and then its fields. The version comes
//! first, so that a later one is refused as that, whatever else has changed.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde::de::{Error as _, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Buffer, Call, Command, Program, Queue, Trace};

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
#[serde(remote = "Trace")]
struct Fields {
    devices: Vec<String>,
    queues: Vec<Queue>,
    buffers: Vec<Buffer>,
    programs: Vec<Arc<Program>>,
    commands: Vec<Command>,
    calls: Vec<Call>,
    gaps: BTreeSet<String>,
}

impl Serialize for Trace {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Pair<'a>(u32, #[serde(with = "Fields")] &'a Trace);
        Pair(VERSION, self).serialize(out)
    }
}

/// It gives only a trace that passes [`Trace::check`].
impl<'de> Deserialize<'de> for Trace {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Trace, D::Error> {
        input.deserialize_tuple_struct("Pair", 2, PairVisitor)
    }
}

struct PairVisitor;

impl<'de> Visitor<'de> for PairVisitor {
    type Value = Trace;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a host trace of Dovetail")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut pair: A) -> Result<Trace, A::Error> {
        #[derive(Deserialize)]
        #[serde(transparent)]
        struct Unchecked(#[serde(with = "Fields")] Trace);
        let missing = |index| A::Error::invalid_length(index, &self);
        let version: u32 = pair.next_element()?.ok_or_else(|| missing(0))?;
        if version != VERSION {
            let cause = format!("the trace has version {version}; it needs a newer Dovetail");
            return Err(A::Error::custom(cause));
        }
        let Unchecked(trace) = pair.next_element()?.ok_or_else(|| missing(1))?;
        trace.check().map(|()| trace).map_err(A::Error::custom)
    }
}
