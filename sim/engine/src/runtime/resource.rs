use std::cmp::Reverse;
use std::collections::BinaryHeap;

use dovetail_model::Time;

use super::ids::{ResidentId, TaskId};

/// Who waits for a resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Waiter {
    Resident(ResidentId),
    Transfer(TaskId),
}

/// The reading of a resource's virtual clock at which a client has been served. The bits of a
/// positive float, which order as the numbers do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(u64);

/// All of a resource, in the fixed point in which parts of it are reserved.
pub(crate) const WHOLE: u32 = 1 << 24;

/// Something that its clients share equally: a unit's pipelines, a cache's or a memory's bandwidth.
///
/// A virtual clock counts the service that each client has had, so joining and leaving cost
/// O(log n) however many there are. Clients leave unnoticed: the resource needs events only while
/// somebody waits for nothing else.
#[derive(Clone)]
pub(crate) struct Resource {
    /// In picoseconds of full use.
    service: f64,
    updated: Time,
    /// The part of it that transfers over a link take, in units of `1 / WHOLE`.
    reserved: u64,
    clients: BinaryHeap<Reverse<Ticket>>,
    waiters: BinaryHeap<Reverse<(Ticket, Waiter)>>,
    /// When the one event that counts will come. Others are stale.
    alarm: Time,
}

impl Default for Resource {
    fn default() -> Resource {
        let (clients, waiters) = Default::default();
        Resource {
            service: 0.0,
            updated: Time::ZERO,
            reserved: 0,
            clients,
            waiters,
            alarm: Time::NEVER,
        }
    }
}

/// `number as f64`, which takes one instruction only for a signed number.
#[inline(always)]
fn float(number: u64) -> f64 {
    i64::try_from(number).map_or_else(|_| large_float(number), |it| it as f64)
}

#[cold]
fn large_float(number: u64) -> f64 {
    number as f64
}

impl Resource {
    /// Adds a client that would keep the resource fully busy for `demand`.
    #[inline]
    pub fn join(&mut self, now: Time, demand: Time) -> Ticket {
        self.catch_up(now);
        let ticket = Ticket((self.service + float(demand.0)).to_bits());
        self.clients.push(Reverse(ticket));
        ticket
    }

    /// Takes `part` of the resource from its clients, or gives it back if it is negative.
    pub fn reserve(&mut self, now: Time, part: i32) {
        self.catch_up(now);
        self.reserved = self.reserved.saturating_add_signed(part.into());
    }

    /// Makes `waiter` wait for `ticket`, unless that has been served. True if it waits.
    #[inline]
    pub fn wait(&mut self, now: Time, ticket: Ticket, waiter: Waiter) -> bool {
        if !self.has_served(ticket) {
            self.catch_up(now);
        }
        let waits = !self.has_served(ticket);
        if waits {
            self.waiters.push(Reverse((ticket, waiter)));
        }
        waits
    }

    /// Takes `waiter` and its `ticket` out, and gives the demand that has not been served.
    pub fn withdraw(&mut self, now: Time, ticket: Ticket, waiter: Waiter) -> Time {
        self.catch_up(now);
        self.waiters.retain(|Reverse((_, other))| *other != waiter);
        if self.has_served(ticket) {
            return Time::ZERO;
        }
        // Others may hold an equal ticket.
        let mut found = false;
        self.clients
            .retain(|Reverse(other)| *other != ticket || std::mem::replace(&mut found, true));
        Time((f64::from_bits(ticket.0) - self.service).ceil() as u64)
    }

    /// Takes the alarm, and says whether it was set for `now`.
    #[inline]
    pub fn ring(&mut self, now: Time) -> bool {
        let due = self.alarm == now;
        if due {
            self.alarm = Time::NEVER;
            self.catch_up(now);
        }
        due
    }

    #[inline]
    pub fn take_served_waiter(&mut self) -> Option<Waiter> {
        let &Reverse((ticket, waiter)) = self.waiters.peek()?;
        self.has_served(ticket).then(|| self.waiters.pop()).map(|_| waiter)
    }

    #[inline(always)]
    pub fn has_waiters(&self) -> bool {
        !self.waiters.is_empty()
    }

    /// The time of a new alarm, if somebody waits and the one that is set would come too late.
    #[inline]
    pub fn rearm(&mut self) -> Option<Time> {
        let &Reverse((first, _)) = self.waiters.peek()?;
        let next = if self.has_served(first) { 0.0 } else { self.time_to_next()? / self.speed() };
        let due = self.updated + Time((next + 0.5) as u64);
        (due < self.alarm).then(|| {
            self.alarm = due;
            due
        })
    }

    /// The part that is left to the clients.
    #[inline]
    fn speed(&self) -> f64 {
        f64::from(u64::from(WHOLE).saturating_sub(self.reserved) as u32) / f64::from(WHOLE)
    }

    #[inline]
    fn has_served(&self, ticket: Ticket) -> bool {
        ticket.0 <= self.service.to_bits()
    }

    #[inline]
    fn time_to_next(&self) -> Option<f64> {
        let Reverse(Ticket(next)) = self.clients.peek()?;
        Some((f64::from_bits(*next) - self.service) * float(self.clients.len() as u64))
    }

    #[inline]
    fn catch_up(&mut self, now: Time) {
        let mut passed = float((now - std::mem::replace(&mut self.updated, now)).0) * self.speed();
        while let Some(next) = self.time_to_next() {
            // Times are whole picoseconds, so half of one decides.
            if next >= passed + 0.5 {
                self.service += passed / float(self.clients.len() as u64);
                return;
            }
            passed = (passed - next).max(0.0);
            let left = self.clients.pop().map_or(0.0, |Reverse(Ticket(bits))| f64::from_bits(bits));
            self.service = self.service.max(left);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waiter(number: u32) -> Waiter {
        Waiter::Transfer(TaskId(number))
    }

    #[test]
    fn a_client_that_is_withdrawn_leaves_the_rest_to_the_others() {
        let mut resource = Resource::default();
        let [first, second] = [(); 2].map(|()| resource.join(Time(0), Time(100)));
        assert_eq!(resource.withdraw(Time(60), first, waiter(1)), Time(70));
        assert!(resource.wait(Time(60), second, waiter(2)));
        assert_eq!(resource.rearm(), Some(Time(130)));
    }

    #[test]
    fn clients_share_equally() {
        let mut resource = Resource::default();
        let first = resource.join(Time(0), Time(100));
        let second = resource.join(Time(40), Time(20));
        // The second needs 20 at half the rate; the first then has 100 - 40 - 20 left.
        assert!(resource.wait(Time(79), second, waiter(2)));
        assert_eq!(resource.rearm(), Some(Time(80)));
        assert!(resource.ring(Time(80)));
        assert_eq!((resource.take_served_waiter(), resource.rearm()), (Some(waiter(2)), None));
        assert!(resource.clone().wait(Time(119), first, waiter(1)));
        assert!(!resource.wait(Time(120), first, waiter(1)));
    }

    #[test]
    fn a_reserved_part_serves_no_client() {
        let mut resource = Resource::default();
        let ticket = resource.join(Time(0), Time(100));
        resource.reserve(Time(20), WHOLE as i32 / 2);
        resource.reserve(Time(60), -(WHOLE as i32) / 2);
        assert!(resource.wait(Time(60), ticket, waiter(1)));
        assert_eq!(resource.rearm(), Some(Time(120)));
    }
}
