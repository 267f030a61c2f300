//! Putting a table's rows in order, and resolving what `after` refers to.

use std::collections::VecDeque;
use std::ops::Range;

use dovetail_engine::{Need, Table, TableBuilder};
use dovetail_model::{Limits, Result, suggest};
use rustc_hash::FxHashMap;

use super::rows::{Launch, Reference, Row, Sheet};
use super::{DEFAULT_ITEMS, Mistake};
use crate::files::excerpt;

/// A sheet whose launches are in order, and whose references all lead to earlier launches.
pub(super) struct Linked {
    sheet: Sheet,
    /// Indices of rows, by launch and then by group.
    order: Vec<u32>,
    /// Where each launch starts in `order`, and where the last ends.
    starts: Vec<usize>,
    /// The launch that each name stands for.
    targets: Vec<Target>,
}

#[derive(Clone, Copy)]
enum Target {
    Launch(u32),
    Several,
    Unknown,
}

impl Linked {
    pub fn new(mut sheet: Sheet) -> Result<Linked, Mistake> {
        let numbers: Vec<u32> = sheet.launches.iter().map(|launch| launch.number).collect();
        sheet.launches.sort_by_key(|launch| launch.number);
        let ranks: Vec<usize> =
            numbers.iter().map(|&n| sheet.launches.partition_point(|l| l.number < n)).collect();
        let mut starts = vec![0; sheet.launches.len() + 1];
        for row in &mut sheet.rows {
            row.launch = ranks[row.launch as usize] as u32;
            starts[row.launch as usize + 1] += 1;
        }
        (1..starts.len()).for_each(|launch| starts[launch] += starts[launch - 1]);
        let mut order: Vec<u32> = (0..sheet.rows.len() as u32).collect();
        order.sort_by_key(|&row| (sheet.rows[row as usize].launch, sheet.rows[row as usize].group));
        let linked = Linked { targets: targets(&sheet), sheet, order, starts };
        linked.check_ids()?;
        for (index, row) in linked.sheet.rows.iter().enumerate() {
            for reference in linked.references(index) {
                let located = |cause| Mistake { line: row.line.into(), cause };
                if linked.resolve(reference).map_err(located)? >= row.launch {
                    return Err(located(linked.explain_order(index, reference)));
                }
            }
        }
        Ok(linked)
    }

    pub fn table(&self, limits: Limits) -> Result<Table> {
        let Sheet { names, launches, costs, costs_per_row, .. } = &self.sheet;
        let mut builder = TableBuilder::new(limits);
        let mut needs = Vec::new();
        for (index, launch) in launches.iter().enumerate() {
            builder
                .launch(&names[launch.kernel as usize], launch.items.unwrap_or(DEFAULT_ITEMS))?;
            for &row in &self.order[self.groups(index as u32)] {
                needs.clear();
                for &Reference { name, group, transfer } in self.references(row as usize) {
                    match (self.targets[name as usize], group) {
                        (Target::Launch(launch), Reference::ALL) => {
                            needs.push(Need::Launch(launch))
                        }
                        (Target::Launch(launch), _) => {
                            needs.push(Need::Group { launch, group, transfer })
                        }
                        _ => unreachable!("`new` resolved every reference"),
                    }
                }
                builder.group(&costs[row as usize * costs_per_row..][..*costs_per_row], &needs)?;
            }
        }
        Ok(builder.build())
    }

    fn groups(&self, launch: u32) -> Range<usize> {
        self.starts[launch as usize]..self.starts[launch as usize + 1]
    }

    fn references(&self, row: usize) -> &[Reference] {
        let end = |row: usize| self.sheet.rows[row].references_end as usize;
        &self.sheet.references[row.checked_sub(1).map_or(0, end)..end(row)]
    }

    /// A launch as `after` would name it.
    fn label(&self, launch: u32) -> String {
        let launch = &self.sheet.launches[launch as usize];
        match self.sheet.numbered {
            true => launch.number.to_string(),
            false => excerpt(&self.sheet.names[launch.kernel as usize]),
        }
    }

    fn check_ids(&self) -> Result<(), Mistake> {
        let row = |position: usize| &self.sheet.rows[self.order[position] as usize];
        for position in 0..self.order.len() {
            let &Row { line, launch, group, .. } = row(position);
            let expected = (position - self.starts[launch as usize]) as u32;
            if group == expected {
                continue;
            }
            let label = self.label(launch);
            let cause = if group > expected {
                let hint = self.gap_hint(launch);
                format!("{label}:{expected} has no row; groups count from 0, without gaps{hint}")
            } else {
                let above = row(position - 1).line;
                let advice = "a kernel that is launched again needs a `launch` column";
                format!("{label}:{group} already stands on line {above}; {advice}")
            };
            return Err(Mistake { line: line.into(), cause });
        }
        Ok(())
    }

    /// Another reason why a launch may lack a group.
    fn gap_hint(&self, launch: u32) -> String {
        let name = |launch: &Launch| excerpt(&self.sheet.names[launch.kernel as usize]);
        let own = name(&self.sheet.launches[launch as usize]);
        let is_near = |other: &String| {
            let distance = strsim::damerau_levenshtein(&other.to_lowercase(), &own.to_lowercase());
            *other != own && distance < 2
        };
        match self.sheet.launches.iter().map(name).find(is_near) {
            _ if own.to_lowercase().contains("total") => "; remove a row of totals".to_owned(),
            Some(near) => format!(", and `{near}` counts as another kernel"),
            None => String::new(),
        }
    }

    /// The launch that `reference` leads to.
    fn resolve(&self, reference: &Reference) -> Result<u32, String> {
        let Sheet { names, launches, .. } = &self.sheet;
        let name = || excerpt(&names[reference.name as usize]);
        match self.targets[reference.name as usize] {
            Target::Launch(launch) => match (reference.group, self.groups(launch).len() as u32) {
                (group, groups) if group == Reference::ALL || group < groups => Ok(launch),
                (group, groups) => Err(format!(
                    "after: {}:{group} has no row; that launch has groups 0 to {}",
                    name(),
                    groups - 1
                )),
            },
            Target::Several => Err(format!(
                "after: `{}` is launched more than once; write the launch's number, as in 3:0",
                name()
            )),
            Target::Unknown
                if name().split_once(':').is_some_and(|(hours, minutes)| {
                    format!("{hours}{minutes}").parse::<u32>().is_ok()
                }) =>
            {
                Err(format!(
                    "after: `{}:..` is a time of day, which a spreadsheet makes of LAUNCH:GROUP; format the column as text",
                    name()
                ))
            }
            Target::Unknown => {
                let mut known: Vec<&str> =
                    launches.iter().take(20).map(|l| names[l.kernel as usize].as_str()).collect();
                known.dedup();
                Err(format!(
                    "after: no kernel or launch is `{}`; {}",
                    name(),
                    suggest(&name(), known)
                ))
            }
        }
    }

    /// Says why `row` may not wait for `reference`, which is not in an earlier launch.
    fn explain_order(&self, row: usize, reference: &Reference) -> String {
        let label = |row: usize| {
            let Row { launch, group, .. } = self.sheet.rows[row];
            format!("{}:{group}", self.label(launch))
        };
        if let Some(cycle) = self.cycle_through(row) {
            let mut labels: Vec<String> = cycle.iter().take(12).map(|&row| label(row)).collect();
            if cycle.len() > labels.len() {
                labels.push(format!("{} more", cycle.len() - labels.len()));
            }
            return format!("a cycle: {} waits for {}", labels.join(" waits for "), label(row));
        }
        let target = self.order[self.needed(reference).start] as usize;
        let (place, advice) = if self.sheet.rows[target].launch == self.sheet.rows[row].launch {
            ("its own launch", "give the two different launches")
        } else if self.sheet.numbered {
            ("a later launch", "launches run in order of their numbers")
        } else {
            (
                "a later launch",
                "kernels are launched in order of first appearance, so move its rows up",
            )
        };
        format!(
            "{} waits for {}, in {place}, but `after` lists groups of earlier launches; {advice}",
            label(row),
            label(target)
        )
    }

    /// The positions in `order` of the groups that `reference` names.
    fn needed(&self, reference: &Reference) -> Range<usize> {
        let Target::Launch(launch) = self.targets[reference.name as usize] else { return 0..0 };
        let all = self.groups(launch);
        let one = all.start + reference.group as usize;
        if reference.group == Reference::ALL { all } else { one..(one + 1).min(all.end) }
    }

    /// The shortest chain of rows from `first` whose last row waits for `first`.
    fn cycle_through(&self, first: usize) -> Option<Vec<usize>> {
        let mut reached_from = vec![None; self.sheet.rows.len()];
        let mut taken_whole = vec![false; self.sheet.names.len()];
        let mut frontier = VecDeque::from([first]);
        while let Some(row) = frontier.pop_front() {
            for reference in self.references(row) {
                if reference.group == Reference::ALL
                    && std::mem::replace(&mut taken_whole[reference.name as usize], true)
                {
                    continue;
                }
                for next in self.needed(reference).map(|position| self.order[position] as usize) {
                    if next == first {
                        let mut cycle: Vec<usize> =
                            std::iter::successors(Some(row), |&row| reached_from[row]).collect();
                        cycle.reverse();
                        return Some(cycle);
                    }
                    if reached_from[next].is_none() {
                        reached_from[next] = Some(row);
                        frontier.push_back(next);
                    }
                }
            }
        }
        None
    }
}

/// A name is a launch's number, else a kernel's name, else that in another letter case.
fn targets(sheet: &Sheet) -> Vec<Target> {
    let mut exact = vec![Target::Unknown; sheet.names.len()];
    let mut folded = FxHashMap::default();
    for (index, launch) in sheet.launches.iter().enumerate() {
        let any_case = sheet.names[launch.kernel as usize].to_lowercase();
        let any_case = folded.entry(any_case).or_insert(Target::Unknown);
        for target in [&mut exact[launch.kernel as usize], any_case] {
            let first = matches!(target, Target::Unknown);
            *target = if first { Target::Launch(index as u32) } else { Target::Several };
        }
    }
    let target = |(name, exact): (&String, Target)| {
        let number = name.parse::<u32>().ok().filter(|_| sheet.numbered);
        match (number.map(|n| sheet.launches.binary_search_by_key(&n, |l| l.number)), exact) {
            (Some(Ok(launch)), _) => Target::Launch(launch as u32),
            (_, Target::Unknown) => folded.get(&name.to_lowercase()).copied().unwrap_or(exact),
            _ => exact,
        }
    };
    sheet.names.iter().zip(exact).map(target).collect()
}
