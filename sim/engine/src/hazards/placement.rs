//! Gathers, for each kernel, the latest place for its wait and the earliest for its trigger.

use std::sync::Arc;

use dovetail_model::KernelInfo;
use rustc_hash::FxHashMap;

use super::classes::Class;
use super::finding::{Placement, TriggerAfter};
use crate::examination::Examined;

/// A place in a kernel's code, and its source position.
type Site = (u32, u32);

/// What a trigger must follow for an access before the wait of a later launch to stay safe.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Need {
    OwnWait,
    Access { site: Site, writes: bool },
}

impl Need {
    pub fn access(class: &Class) -> Need {
        Need::Access { site: (*class.sites.end(), class.label.line), writes: class.writes }
    }
}

struct Limits {
    kernel: Arc<KernelInfo>,
    programmatic_launches: u64,
    has_dependents: bool,
    trigger: Option<u32>,
    wait: Option<u32>,
    wait_before: Option<Site>,
    /// Each with the kernel that relies on it, and the first site of that which does.
    needs: FxHashMap<(Need, u64), Option<u32>>,
}

#[derive(Default)]
pub(super) struct Placements {
    all: Vec<Limits>,
    /// By the kernel's identity.
    places: FxHashMap<u64, usize>,
}

impl Placements {
    fn of(&mut self, kernel: &Arc<KernelInfo>) -> &mut Limits {
        let at = *self.places.entry(kernel.identity).or_insert(self.all.len());
        if at == self.all.len() {
            let (trigger, wait, wait_before, needs) = Default::default();
            let kernel = kernel.clone();
            self.all.push(Limits {
                kernel,
                programmatic_launches: 0,
                has_dependents: false,
                trigger,
                wait,
                wait_before,
                needs,
            });
        }
        &mut self.all[at]
    }

    /// A programmatic launch follows another directly. Each comes with what it did.
    pub fn add_boundary(&mut self, launches: [(&Arc<KernelInfo>, Option<&Examined>); 2]) {
        for (kernel, launch) in launches {
            let own = self.of(kernel);
            own.trigger = own.trigger.or(launch.and_then(|it| it.trigger));
            own.wait = own.wait.or(launch.and_then(|it| it.wait));
        }
        self.of(launches[0].0).has_dependents = true;
        self.of(launches[1].0).programmatic_launches += 1;
    }

    /// The accesses of `class` must follow the wait of `kernel`.
    pub fn needs_wait(&mut self, kernel: &Arc<KernelInfo>, class: &Class) {
        let (first, site) =
            (&mut self.of(kernel).wait_before, (*class.sites.start(), class.label.line));
        *first = Some(first.map_or(site, |first| site.min(first)));
    }

    /// The accesses of `class`, which `later` makes before its wait, rely on the trigger of `kernel`.
    /// Without a class, no wait of `later` would make up for that.
    pub fn needs_trigger(
        &mut self,
        kernel: &Arc<KernelInfo>,
        need: Need,
        later: &KernelInfo,
        class: Option<&Class>,
    ) {
        let first = self.of(kernel).needs.entry((need, later.identity)).or_insert(Some(u32::MAX));
        *first = (*first).min(class.map(|class| *class.sites.start()));
    }

    pub fn get(&self, kernel: &KernelInfo) -> Option<Placement> {
        self.places.get(&kernel.identity).map(|&at| self.placement(&self.all[at]))
    }

    pub fn list(&self) -> Vec<Placement> {
        self.all.iter().map(|limits| self.placement(limits)).collect()
    }

    fn placement(&self, own: &Limits) -> Placement {
        // An access needs nothing of a trigger once its own kernel's wait stands before it.
        let stays_early = |&(&(_, later), &site): &(&(Need, u64), &Option<u32>)| {
            self.all[self.places[&later]].wait_before.is_none_or(|(first, _)| site < Some(first))
        };
        let needs: Vec<Need> =
            own.needs.iter().filter(stays_early).map(|((need, _), _)| *need).collect();
        let place = |line: u32| own.kernel.place(line);
        let trigger_after = TriggerAfter {
            wait: needs.contains(&Need::OwnWait),
            line: match needs.iter().max() {
                Some(Need::Access { site: (_, line), .. }) => Some(place(*line)),
                _ => None,
            },
            fence: needs.iter().any(|need| matches!(need, Need::Access { writes: true, .. })),
        };
        Placement {
            kernel: own.kernel.name.clone(),
            programmatic_launches: own.programmatic_launches,
            wait: own.wait.map(place),
            wait_before: own.wait_before.map(|(_, line)| place(line)),
            trigger: own.trigger.map(place),
            trigger_after: own.has_dependents.then_some(trigger_after),
        }
    }
}
