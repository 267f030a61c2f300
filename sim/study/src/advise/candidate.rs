//! A plan under trial: a pick for each site, and what they share.

use std::ops::Range;

use dovetail_plan::{Boundary, Change, Choice, Deps, Plan, TileSize, Tiles};

use super::sites::Sites;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Pick {
    pub change: Change,
    /// For tiles.
    pub size: Option<TileSize>,
}

impl Pick {
    pub fn new(change: Change, size: TileSize) -> Pick {
        Pick { change, size: (change.choice == Choice::Tiles).then_some(size) }
    }
}

/// The keys of a plan that are not a boundary's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Style {
    pub others: Change,
    pub deps: Deps,
    pub fused_flags: bool,
    pub trigger_first: bool,
    pub tiles: Tiles,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Candidate {
    pub style: Style,
    /// By site.
    pub picks: Vec<Pick>,
}

impl Candidate {
    /// The one that does everywhere what `style` says of the other launches.
    pub fn uniform(style: Style, sites: &Sites) -> Candidate {
        Candidate { style, picks: vec![Pick::new(style.others, style.tiles.size); sites.all.len()] }
    }

    pub fn uses(&self, choice: Choice) -> bool {
        self.style.others.choice == choice || self.picks.iter().any(|it| it.change.choice == choice)
    }

    pub fn follows_edges(&self) -> bool {
        Choice::ALL.iter().any(|choice| choice.follows_edges() && self.uses(*choice))
    }

    /// The same with `change` made to every choice, which must not add or remove tiles.
    pub fn changed(&self, change: impl Fn(Change) -> Change) -> Candidate {
        let picks = self.picks.iter().map(|pick| Pick { change: change(pick.change), ..*pick });
        let style = Style { others: change(self.style.others), ..self.style };
        Candidate { style, picks: picks.collect() }
    }

    /// The same without what has no effect, so that equal plans are equal candidates.
    pub fn normalised(mut self, sites: &Sites) -> Candidate {
        for (pick, site) in self.picks.iter_mut().zip(&sites.all) {
            pick.change.drop_wait &= site.counts.needless_waits > 0;
        }
        self.style.fused_flags &= self.uses(Choice::Flags);
        self.style.trigger_first &= self.uses(Choice::Prelaunch);
        if !self.uses(Choice::Tiles) {
            self.style.tiles = Tiles::default();
        } else if self.style.others.choice != Choice::Tiles {
            let first = self.picks.iter().find_map(|pick| pick.size);
            self.style.tiles.size = first.unwrap_or(self.style.tiles.size);
        }
        if !self.follows_edges() {
            self.style.deps = Deps::default();
        }
        self
    }

    /// The sites that make one boundary of the plan: those of a pair that have the same picks.
    pub fn boundaries(&self, applied: Option<&Candidate>, sites: &Sites) -> Vec<Range<usize>> {
        let picks = |site: usize| (self.picks[site], applied.map(|it| it.picks[site]));
        let mut boundaries: Vec<Range<usize>> = Vec::new();
        for pair in &sites.pairs {
            for site in pair.clone() {
                match boundaries.last_mut() {
                    Some(last) if site > pair.start && picks(site) == picks(site - 1) => {
                        last.end += 1
                    }
                    _ => boundaries.push(site..site + 1),
                }
            }
        }
        boundaries
    }

    /// Its plan, in which `sim apply` does what `applied` says.
    pub fn plan(&self, applied: Option<&Candidate>, sites: &Sites) -> Plan {
        let Style { others, deps, fused_flags, trigger_first, tiles } = self.style;
        let boundary = |range: Range<usize>| {
            let (Pick { change, size }, own) = (self.picks[range.start], &sites.all[range.clone()]);
            let apply = applied.map(|it| it.picks[range.start].change);
            Boundary {
                groups: *own[0].groups.start()..=*own[own.len() - 1].groups.end(),
                change,
                size: size.filter(|size| *size != tiles.size),
                apply: apply.filter(|apply| *apply != change),
                count: own.iter().map(|site| site.counts.launches).sum(),
                ..Boundary::new(own[0].from.clone(), own[0].to.clone())
            }
        };
        let boundaries = self.boundaries(applied, sites).into_iter().map(boundary).collect();
        Plan { others, deps, fused_flags, trigger_first, tiles, boundaries, ..Plan::default() }
    }
}
