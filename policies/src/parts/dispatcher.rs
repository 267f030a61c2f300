use dovetail_engine::{
    Decision, GroupId, Merge, Plan, ReadyOrder, Result, Settings, SubDevice, Unit, UnitId, View,
};

use super::{Order, Pile};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Place {
    /// NVIDIA's rule: the unit that could still take most groups of the kernel.
    Roomiest,
    RoundRobin,
    /// The unit of the producer that ended last, if it has room, and otherwise the roomiest.
    Producer,
}

/// Holds ready groups, and says which goes where. Reads the keys `order`, `place`, `children`,
/// `child_place` and `merge`.
///
/// As on a GPU, only the first group in line is tried. Each sub-device has a line of its own, and
/// so have children, so that a full one holds up no other. So has each priority of applications, and
/// a group that waits for room holds up the less urgent ones on its units.
pub struct Dispatcher<R = u64> {
    order: Order,
    place: Place,
    children_first: bool,
    children_stay: bool,
    merge: Merge,
    heeds_priorities: bool,
    /// In the order in which they are tried.
    lines: Vec<Line<R>>,
    last_unit: UnitId,
}

struct Line<R> {
    priority: i32,
    units: SubDevice,
    children: bool,
    pile: Pile<R>,
}

impl Dispatcher {
    /// Reads the keys.
    pub fn new(settings: &mut Settings) -> Result<Dispatcher> {
        let order = Order::read(settings)?;
        Dispatcher::with_order(settings, order)
    }

    /// Reads all keys but `order`.
    pub(crate) fn with_order(settings: &mut Settings, order: Order) -> Result<Dispatcher> {
        let places = [
            ("nvidia", Place::Roomiest),
            ("round-robin", Place::RoundRobin),
            ("producer", Place::Producer),
        ];
        let merges = [("none", Merge::None), ("warp", Merge::Warp), ("group", Merge::Group)];
        Ok(Dispatcher {
            order,
            place: settings.choice("place", "nvidia", &places, "Which unit a group goes to")?,
            children_first: settings.choice(
                "children",
                "first",
                &[("first", true), ("last", false)],
                "When children go, against the host's launches",
            )?,
            children_stay: settings.choice(
                "child_place",
                "any",
                &[("any", false), ("parent", true)],
                "The units on which children run",
            )?,
            merge: settings.choice("merge", "none", &merges, "Whose children share one launch")?,
            heeds_priorities: true,
            lines: Vec::new(),
            last_unit: UnitId(u32::MAX),
        })
    }

    /// The same with priorities of another type. Groups that it holds are left out.
    pub fn ranked_by<R>(self) -> Dispatcher<R> {
        let Dispatcher { order, place, children_first, children_stay, merge, last_unit, .. } = self;
        let (lines, heeds_priorities) = (Vec::new(), self.heeds_priorities);
        Dispatcher {
            order,
            place,
            children_first,
            children_stay,
            merge,
            heeds_priorities,
            lines,
            last_unit,
        }
    }

    /// The same where all applications are equally urgent.
    pub fn without_priorities(self) -> Dispatcher {
        Dispatcher { heeds_priorities: false, ..self }
    }
}

impl<R: Ord + From<u64>> Dispatcher<R> {
    /// Whether any key on order or place is not at its default.
    pub(crate) fn chooses(&self) -> bool {
        (self.order, self.place, self.children_first, self.children_stay)
            != (Order::Fifo, Place::Roomiest, true, false)
    }

    /// The [order](dovetail_engine::Policy::ready_order) of a policy that calls only
    /// [`push`](Dispatcher::push) and [`next`](Dispatcher::next).
    pub fn ready_order(&self) -> Option<ReadyOrder> {
        (self.place == Place::Roomiest).then(|| self.order.for_engine())
    }

    /// `plan` with the settings that only the engine can carry out.
    pub fn complete(&self, mut plan: Plan) -> Plan {
        plan.merge = self.merge;
        plan
    }

    /// Adds a ready group, in the place that `order` gives it.
    #[inline]
    pub fn push(&mut self, view: &View<'_>, group: GroupId) {
        let priority = self.order.priority(view, group).map(R::from);
        self.line_for(view, group).push(group, priority);
    }

    /// Adds a ready group with a priority, where lower goes first. Adding it again with a lower
    /// number moves it up.
    pub fn push_ranked(&mut self, view: &View<'_>, group: GroupId, priority: R) {
        self.line_for(view, group).push(group, Some(priority));
    }

    /// The first group in line that has a free unit, on the unit that `place` gives it.
    #[inline]
    pub fn next(&mut self, view: &View<'_>) -> Option<Decision> {
        self.take(view).map(|(group, unit)| Decision::run(group, unit))
    }

    /// What [`Dispatcher::next`] would decide, for a policy that changes it.
    #[inline]
    pub fn take(&mut self, view: &View<'_>) -> Option<(GroupId, Unit)> {
        for at in 0..self.lines.len() {
            let pile = &mut self.lines[at].pile;
            while pile.peek().is_some_and(|group| !view.is_ready(group)) {
                pile.pop();
            }
            let Some(group) = pile.peek() else { continue };
            if (at == 0 || !self.is_held_up(at))
                && let Some(unit) = self.unit_for(view, group)
            {
                self.lines[at].pile.pop();
                self.last_unit = unit.id;
                return Some((group, unit));
            }
        }
        None
    }

    /// Whether a more urgent group, which has just been tried, waits for any units of the line `at`.
    fn is_held_up(&self, at: usize) -> bool {
        let Line { priority, units: own, .. } = self.lines[at];
        let meets = |other: SubDevice| {
            other.device == own.device
                && other.first_unit < own.first_unit + own.units
                && own.first_unit < other.first_unit + other.units
        };
        let mut urgent = self.lines.iter().take_while(|line| line.priority > priority);
        urgent.any(|line| line.pile.peek().is_some() && meets(line.units))
    }

    #[inline]
    fn unit_for(&self, view: &View<'_>, group: GroupId) -> Option<Unit> {
        if let Some(unit) = self.pinned(view, group) {
            return view.fits(group, unit).then_some(unit);
        }
        let roomiest = view.free_unit(group)?;
        match self.place {
            Place::Roomiest => Some(roomiest),
            Place::RoundRobin => view.next_free_unit(
                group,
                Unit { id: UnitId(self.last_unit.0.wrapping_add(1)), ..roomiest },
            ),
            Place::Producer => {
                let producers =
                    view.last_producer(group).and_then(|producer| view.ran_on(producer));
                producers.filter(|&unit| view.fits(group, unit)).or(Some(roomiest))
            }
        }
    }

    #[inline]
    fn pinned(&self, view: &View<'_>, group: GroupId) -> Option<Unit> {
        if self.children_stay { view.parent_unit(group) } else { None }
    }

    #[inline]
    fn line_for(&mut self, view: &View<'_>, group: GroupId) -> &mut Pile<R> {
        let one_unit =
            |unit: Unit| SubDevice { device: unit.device, first_unit: unit.id.0, units: 1 };
        let units = self.pinned(view, group).map_or(view.home(group), one_unit);
        let children = view.parent_unit(group).is_some();
        let priority = if self.heeds_priorities { view.priority(group) } else { 0 };
        let at = self.lines.iter().position(|line| {
            (line.priority, line.units, line.children) == (priority, units, children)
        });
        let at = at.unwrap_or_else(|| {
            let rank = |priority: i32, children: bool| (priority, children == self.children_first);
            let own = rank(priority, children);
            let at = self.lines.partition_point(|line| rank(line.priority, line.children) >= own);
            self.lines.insert(at, Line { priority, units, children, pile: Pile::default() });
            at
        });
        &mut self.lines[at].pile
    }
}
