//! The groups that hold slots, and what they hold of each device.

use dovetail_model::{DeviceId, GroupId, Shape, Time};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::ledger::{DeviceUse, Idleness, Ledger};
use super::rules::PriceId;
use super::timeline::StayId;
use super::units::{Class, Units};
use crate::decision::Unit;
use crate::device::occupancy::Holding;
use crate::device::{Device, transfer_time};
use crate::runtime::ids::{ResidentId, TaskId};
use crate::schedule::Stay;
use crate::synchronisation::Prices;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Activity {
    /// It took its slot before its group was ready.
    Waiting,
    /// It is being set up, or running.
    Executing,
    /// It has ended, and signals.
    Leaving,
    /// It has been preempted, and saves its context.
    Saving,
    /// The slot is vacant.
    Gone,
}

/// A group in a slot.
#[derive(Clone, Copy)]
pub(crate) struct Resident {
    pub group: GroupId,
    pub task: TaskId,
    pub unit: Unit,
    pub class: Class,
    pub prices: PriceId,
    pub stay: StayId,
    pub activity: Activity,
    /// Time in its slot, before it starts, that goes to producers and to data.
    pub waiting: Time,
    pub fetching: Time,
    /// Time after it has started that goes to the wait of a programmatic launch.
    pub stalled: Time,
}

impl Resident {
    /// Whether another device has started its group, so that it changes nothing.
    #[inline(always)]
    pub fn is_discarded(&self) -> bool {
        matches!(self.stay, StayId::Discarded(_))
    }

    /// Enters its `stay` so far in `ledger`, and gives how long it ran.
    #[inline(always)]
    fn book(&self, ledger: &mut Ledger, share: u64, stay: &Stay, now: Time) -> Time {
        let running = { stay.end }.min(now) - stay.start;
        if self.waiting.0 | self.fetching.0 | self.stalled.0 == 0 {
            ledger.book(share, [running, Time::ZERO, Time::ZERO]);
            return running;
        }
        ledger.book(share, [running - self.stalled, self.waiting + self.stalled, self.fetching]);
        running - self.stalled
    }
}

/// A group between its preemption and its next slot.
#[derive(Clone, Copy)]
pub(crate) struct Preempted {
    pub device: DeviceId,
    /// It goes on at the prices that it began with.
    pub prices: PriceId,
    pub ready: Time,
    /// Whether it has no context to restore, and starts again.
    is_killed: bool,
}

struct DeviceSlots {
    units: Units,
    ledger: Ledger,
    /// When the next group can give its slot back.
    exit_free: Time,
    /// Residents that do not wait for their producers.
    executing: u32,
}

pub(crate) struct Residents {
    /// By slot, each with its generation.
    slots: Vec<(Resident, u32)>,
    vacant: Vec<u32>,
    /// Those that hold a slot before their group is ready.
    waiting: FxHashMap<GroupId, ResidentId>,
    preempted: FxHashMap<GroupId, Preempted>,
    /// Where groups were when one was last looked for in vain. Policies preempt many at a time.
    index: FxHashMap<GroupId, u32>,
    /// When each unit that has saved or restored a context can move the next.
    context_free: FxHashMap<Unit, Time>,
    devices: Vec<DeviceSlots>,
}

impl Residents {
    pub fn new(devices: &[Device]) -> Residents {
        let slots = |device: &Device| DeviceSlots {
            units: Units::new(device),
            ledger: Ledger::new(device.units),
            exit_free: Time::ZERO,
            executing: 0,
        };
        Residents {
            slots: Vec::new(),
            vacant: Vec::new(),
            waiting: FxHashMap::default(),
            preempted: FxHashMap::default(),
            index: FxHashMap::default(),
            context_free: FxHashMap::default(),
            devices: devices.iter().map(slots).collect(),
        }
    }

    #[inline(always)]
    pub fn units(&self, device: DeviceId) -> &Units {
        &self.devices[device.index()].units
    }

    /// Whether the events of `id` still count.
    #[inline(always)]
    pub fn is_current(&self, id: ResidentId) -> bool {
        self.slots[id.index()].1 == id.generation
    }

    pub fn iter(&self) -> impl Iterator<Item = (ResidentId, &Resident)> {
        let slots = (0..).zip(&self.slots).filter(|(_, it)| it.0.activity != Activity::Gone);
        slots.map(|(slot, (resident, generation))| {
            (ResidentId { slot, generation: *generation }, resident)
        })
    }

    /// The resident that holds a slot for `group`, other than in a discarded run.
    pub(super) fn find(&mut self, group: GroupId) -> Option<ResidentId> {
        let look = |own: &Residents| {
            let slot = *own.index.get(&group)?;
            let (resident, generation) = own.slots[slot as usize];
            let is_it = resident.group == group && resident.activity != Activity::Gone;
            (is_it && !resident.is_discarded()).then_some(ResidentId { slot, generation })
        };
        look(self).or_else(|| {
            let own = self.iter().filter(|(_, resident)| !resident.is_discarded());
            self.index = own.map(|(id, resident)| (resident.group, id.slot)).collect();
            look(self)
        })
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.slots.len() == self.vacant.len()
    }

    #[inline]
    pub fn any_waits(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Whether `device` holds no group at all.
    #[inline]
    pub fn holds_nothing(&self, device: usize) -> bool {
        self.devices[device].ledger.held == 0
    }

    /// Whether all that `device` holds waits for its producers.
    pub fn computes_nothing(&self, device: usize) -> bool {
        self.devices[device].executing == 0
    }

    #[inline(always)]
    pub fn any_preempted(&self) -> bool {
        !self.preempted.is_empty()
    }

    #[inline(always)]
    pub fn preempted(&self, group: GroupId) -> Option<Preempted> {
        if self.preempted.is_empty() { None } else { self.preempted.get(&group).copied() }
    }

    /// What a group of `shape` with `local_bytes` is on each of `devices`. One that `is_measured`
    /// also needs its carve-out.
    pub(super) fn classes(
        &mut self,
        devices: &[Device],
        (shape, local_bytes): (&Shape, u64),
        is_measured: bool,
    ) -> SmallVec<[Class; 4]> {
        let class = |(slots, device): (&mut DeviceSlots, &Device)| {
            let need = Holding::of_group(device, shape, local_bytes);
            slots.units.class(need, need.carve_out(device).filter(|_| is_measured))
        };
        self.devices.iter_mut().zip(devices).map(class).collect()
    }

    /// Gives `resident` a slot.
    #[inline(always)]
    pub(super) fn admit(&mut self, resident: Resident) -> ResidentId {
        let device = &mut self.devices[resident.unit.device.index()];
        device.ledger.held += device.units.take(resident.class, resident.unit.id.0);
        device.executing += u32::from(resident.activity == Activity::Executing);
        match self.vacant.pop() {
            Some(slot) => {
                let (place, generation) = &mut self.slots[slot as usize];
                *place = resident;
                ResidentId { slot, generation: *generation }
            }
            None => {
                self.slots.push((resident, 0));
                ResidentId { slot: self.slots.len() as u32 - 1, generation: 0 }
            }
        }
    }

    pub(super) fn let_wait(&mut self, id: ResidentId) {
        self.waiting.insert(self[id].group, id);
    }

    /// The resident that waits in its slot for `group` to be ready, which now ceases to.
    pub(super) fn wake(&mut self, group: GroupId) -> Option<ResidentId> {
        self.waiting.remove(&group)
    }

    #[inline(always)]
    pub(super) fn begin(&mut self, id: ResidentId, waiting: Time, fetching: Time) {
        let resident = &mut self.slots[id.index()].0;
        (resident.activity, resident.waiting, resident.fetching) =
            (Activity::Executing, waiting, fetching);
        self.devices[resident.unit.device.index()].executing += 1;
    }

    /// A trigger takes the dispatcher's `time`. It holds up groups that leave, and not its own.
    pub(super) fn trigger(&mut self, device: DeviceId, time: Time, now: Time) {
        let exit_free = &mut self.devices[device.index()].exit_free;
        *exit_free = now.max(*exit_free) + time;
    }

    pub(super) fn set_fetching(&mut self, id: ResidentId, time: Time) {
        self.slots[id.index()].0.fetching = time;
    }

    pub(super) fn set_stalled(&mut self, id: ResidentId, time: Time) {
        self.slots[id.index()].0.stalled = time;
    }

    /// The resident has ended `now`. Gives when it leaves its slot, having had its turn to signal.
    #[inline(always)]
    pub(super) fn end(&mut self, id: ResidentId, prices: &Prices, now: Time) -> Time {
        let resident = &mut self.slots[id.index()].0;
        resident.activity = Activity::Leaving;
        let exit_free = &mut self.devices[resident.unit.device.index()].exit_free;
        if prices.gap == Time::ZERO {
            return now + prices.leave;
        }
        let turn = now.max(*exit_free);
        *exit_free = turn + prices.gap;
        turn + prices.leave
    }

    /// Stops the resident, whose stay is now `stay`. Gives its new id, and when its context is saved.
    pub(super) fn preempt(
        &mut self,
        id: ResidentId,
        (stay, is_killed): (StayId, bool),
        device: &Device,
        now: Time,
    ) -> (ResidentId, Time) {
        let saved = match is_killed {
            true => now + device.preempt,
            false => self.move_context(id, device, device.rates.unit_store_gbps, now),
        };
        let (resident, generation) = &mut self.slots[id.index()];
        (resident.activity, resident.stay, *generation) =
            (Activity::Saving, stay, generation.wrapping_add(1));
        let preempted = Preempted {
            device: resident.unit.device,
            prices: resident.prices,
            ready: saved,
            is_killed,
        };
        self.preempted.insert(resident.group, preempted);
        (ResidentId { generation: *generation, ..id }, saved)
    }

    /// Gives when the context of a preempted group is back, if that can begin at `from`.
    pub(super) fn restore(&mut self, id: ResidentId, device: &Device, from: Time) -> Time {
        match self.preempted.remove(&self.slots[id.index()].0.group) {
            Some(Preempted { is_killed: true, .. }) => from,
            _ => self.move_context(id, device, device.rates.unit_load_gbps, from),
        }
    }

    /// A context is a group's registers and local memory. Those of one unit take turns on its path.
    fn move_context(&mut self, id: ResidentId, device: &Device, gbps: f64, from: Time) -> Time {
        let Resident { unit, class, .. } = self[id];
        let [_, _, registers, local_bytes] = self.units(unit.device).need(class).0.map(u64::from);
        let free = self.context_free.entry(unit).or_default();
        *free = from.max(*free) + transfer_time(4 * registers + local_bytes, gbps);
        *free + device.preempt
    }

    /// Frees the slot of a resident whose stay was `stay`, and gives the resident as it was.
    #[inline(always)]
    pub(super) fn leave(&mut self, id: ResidentId, stay: &Stay, now: Time) -> Resident {
        let place = &mut self.slots[id.index()].0;
        let resident = *place;
        place.activity = Activity::Gone;
        let device = &mut self.devices[resident.unit.device.index()];
        let share = device.units.give_back(resident.class, resident.unit.id.0);
        let running = resident.book(&mut device.ledger, share, stay, now);
        device.ledger.held -= share;
        device.executing -= 1;
        self.vacant.push(id.slot);
        let usage = &mut device.ledger.usage;
        if resident.is_discarded() {
            usage.discarded_groups += 1;
            usage.discarded_time += running;
        } else if resident.activity != Activity::Saving {
            usage.groups += 1;
        } else if self.preempted[&resident.group].is_killed {
            usage.restarts += 1;
            usage.restarted_time += running;
        } else {
            usage.preemptions += 1;
        }
        resident
    }

    /// Enters the stay so far of a resident that has not left in its device's ledger.
    pub fn book(&mut self, id: ResidentId, stay: &Stay, now: Time) {
        let resident = self[id];
        let device = &mut self.devices[resident.unit.device.index()];
        resident.book(&mut device.ledger, device.units.share(resident.class), stay, now);
    }

    /// Lets `time` pass on `device`, from an instant that may be the makespan so far.
    #[inline]
    pub(super) fn pass(&mut self, device: usize, time: Time, why: Idleness, from_makespan: bool) {
        self.devices[device].ledger.pass(time, why, from_makespan);
    }

    /// What each device did up to the makespan, which is now or has passed.
    pub fn usage(&self, makespan_is_now: bool) -> Vec<DeviceUse> {
        self.devices.iter().map(|device| device.ledger.close(makespan_is_now)).collect()
    }
}

impl std::ops::Index<ResidentId> for Residents {
    type Output = Resident;
    #[inline(always)]
    fn index(&self, id: ResidentId) -> &Resident {
        &self.slots[id.index()].0
    }
}
