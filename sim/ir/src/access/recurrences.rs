//! Decides, once for a kernel, which loops are followed from iteration to iteration.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;

use super::expression::{Id, Loops, Node};
use super::summary::{Growth, Recurrence, Site, Stepping, Summary};

impl Summary {
    /// Marks the recurrences that matter, have no closed form and do not depend on data.
    pub(super) fn plan_stepping(&mut self) {
        let needed =
            self.recurrences_under(self.sites.iter().flat_map(Site::expressions).collect());
        let is_closed = |index: &usize| matches!(self.recurrences[*index].growth, Growth::Adds { least, most, .. } if least == most);
        let is_known = |id: Id| self.expressions[id].data.is_none();
        let open = needed
            .into_iter()
            .filter(|index| !is_closed(index) && is_known(self.recurrences[*index].id));
        let (forgetful, stepped): (Vec<usize>, Vec<usize>) = open.partition(|&index| {
            let Recurrence { next, home, .. } = self.recurrences[index];
            let (inputs, alone) = self.inputs(next, home);
            alone && inputs.iter().all(is_closed) && home < Loops::DISTINCT
        });
        forgetful.into_iter().for_each(|index| self.recurrences[index].growth = Growth::Forgets);

        for home in 0..self.loops.len().min(Loops::DISTINCT) {
            let own: Vec<usize> = stepped
                .iter()
                .copied()
                .filter(|&index| self.recurrences[index].home == home)
                .collect();
            let is_own = |index: &usize| own.contains(index);
            let is_autonomous = |&index: &usize| {
                let (inputs, alone) = self.inputs(self.recurrences[index].next, home);
                alone && inputs.iter().all(is_own)
            };
            let mut tests = self.loops[home]
                .tests
                .iter()
                .filter(|test| self.expressions[test.0].data.is_none());
            self.loops[home].stepping = match tests.clone().next() {
                None => continue,
                _ if tests.any(|test| self.inputs(test.0, home).0.iter().any(is_own)) => {
                    Stepping::Steers
                }
                _ if !own.is_empty() && own.iter().all(is_autonomous) => Stepping::MayCycle,
                _ => Stepping::IfShort,
            };
            self.loops[home].stepped = own;
        }
    }

    /// The recurrences of the loop `home` that `root` is made of, and whether it is made of nothing
    /// else that changes in that loop.
    fn inputs(&self, root: Id, home: usize) -> (BTreeSet<usize>, bool) {
        let (mut pending, mut seen) = (vec![root], FxHashSet::default());
        let (mut inputs, mut alone) = (BTreeSet::new(), true);
        while let Some(id) = pending.pop() {
            let expression = &self.expressions[id];
            match expression.node {
                _ if !expression.loops.contains(home) || !seen.insert(id) => {}
                Node::Recurrence(index) if self.recurrences[index].home == home => {
                    inputs.extend([index])
                }
                Node::Recurrence(_) | Node::Unknown => alone = false,
                _ => pending.extend(expression.operands()),
            }
        }
        (inputs, alone)
    }

    /// The recurrences that any of `roots` depends on.
    pub(super) fn recurrences_under(&self, mut roots: Vec<Id>) -> Vec<usize> {
        let mut seen = vec![false; self.expressions.len()];
        let mut found = Vec::new();
        while let Some(id) = roots.pop() {
            if std::mem::replace(&mut seen[id.index()], true) {
                continue;
            }
            roots.extend(self.expressions[id].operands());
            if let Node::Recurrence(index) = self.expressions[id].node {
                let Recurrence { first, next, home, .. } = self.recurrences[index];
                roots.extend([first, next, self.loops[home].stays]);
                found.push(index);
            }
        }
        found.sort_unstable();
        found
    }
}
