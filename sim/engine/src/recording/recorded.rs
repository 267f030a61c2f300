//! What a recording keeps of each command and each buffer.

use std::ops::Range;
use std::ptr;
use std::sync::Arc;

use dovetail_model::CommandId;
use dovetail_model::trace::{CostSource, DependenceSource};

use crate::command::Command;
use crate::cost::Profiles;
use crate::footprints::Footprints;
use crate::measured::MeasuredCosts;
use crate::table::GivenCosts;

#[derive(Clone, Debug, Default)]
pub(crate) struct BufferRecord {
    pub name: String,
    pub len: u32,
    pub host_visible: bool,
    /// Of the initial contents, where they may depend on something that the host observed.
    pub initial_hash: Option<u128>,
    /// Of the final contents, once it has been released.
    pub released_hash: Option<u128>,
}

#[derive(Clone, Default)]
pub(crate) enum GroupCosts {
    #[default]
    Unknown,
    Profiles(Arc<Profiles>),
    Given(Arc<GivenCosts>),
    Measured(Arc<MeasuredCosts>),
}

impl GroupCosts {
    pub fn source(&self) -> CostSource {
        match self {
            GroupCosts::Given(_) => CostSource::Given,
            GroupCosts::Measured(costs) => CostSource::Measured(costs.time),
            GroupCosts::Unknown | GroupCosts::Profiles(_) => CostSource::Executed,
        }
    }

    /// A launch's `groups` as runs of linear ids whose costs are the same while all caches hit.
    pub fn runs(&self, groups: u32) -> impl Iterator<Item = Range<u32>> {
        let mut next = 0;
        std::iter::from_fn(move || {
            let first = Some(next).filter(|first| *first < groups)?;
            next = match self {
                GroupCosts::Given(given) if !given.is_uniform() => first + 1,
                GroupCosts::Profiles(all) => {
                    let plain = |group| {
                        all.get(group)
                            .filter(|_| all.parts(group).is_empty())
                            .map(|it| ptr::from_ref(it.0))
                    };
                    let own = plain(first);
                    (first + 1..groups)
                        .find(|&it| own.is_none() || plain(it) != own)
                        .unwrap_or(groups)
                }
                _ => groups,
            };
            Some(first..next)
        })
    }

    pub fn measured(&self) -> Option<&Arc<MeasuredCosts>> {
        if let GroupCosts::Measured(costs) = self { Some(costs) } else { None }
    }
}

#[derive(Clone)]
pub(crate) struct Recorded {
    pub command: Command,
    /// For a programmatic launch, the launch whose trigger lets it start.
    pub overlaps: Option<CommandId>,
    pub footprints: Arc<Footprints>,
    pub costs: GroupCosts,
    pub dependences: DependenceSource,
    /// Whether all its groups ran, so that footprints and costs are whole.
    pub finished: bool,
    /// Whether two of its groups may have written different values to one byte.
    pub overwrote: bool,
}
