//! Sorting a table's rows into launches, so that each waits only for earlier ones.

use std::num::NonZeroU32;

use dovetail_model::excerpt;
use dovetail_model::spreadsheet::Mistake;

use super::digraph::Digraph;
use super::links::{Link, Links};
use super::rows::Sheet;

pub(super) enum Refusal {
    Mistake(Mistake),
    /// Each row waits for the next, and the last for the first.
    Cycle(Vec<u32>),
}

pub(super) struct Launch {
    /// Indices of rows, by id.
    pub rows: Vec<u32>,
    pub items: Option<NonZeroU32>,
}

/// The launches in the order in which they run.
pub(super) fn arrange(sheet: &Sheet, links: &Links) -> Result<Vec<Launch>, Refusal> {
    let Some((row, producer)) = first_out_of_order(sheet, links) else {
        return links.scopes[..sheet.launches.len()]
            .iter()
            .map(|rows| whole(sheet, rows))
            .collect();
    };
    let waits = waits(sheet, links);
    let order = dependence_order(sheet, &waits)?;
    if sheet.numbered {
        return Err(Refusal::Mistake(against_the_numbers(sheet, row, producer)));
    }
    let components = waits_between_kernels(sheet, links, &waits).components();
    let rounds = rounds(sheet, &waits, &order, &components);
    let mut launches = Vec::new();
    for (rows, component) in links.scopes.iter().zip(components) {
        let round = |launch: &Launch| rounds[launch.rows[0] as usize];
        let parts = match rows.iter().all(|&row| rounds[row as usize] == rounds[rows[0] as usize]) {
            true => vec![whole(sheet, rows)?],
            false => by_round(sheet, rows, &rounds),
        };
        launches.extend(parts.into_iter().map(|launch| ((component, round(&launch)), launch)));
    }
    launches.sort_by_key(|(place, _)| *place);
    Ok(launches.into_iter().map(|(_, launch)| launch).collect())
}

/// The first row that waits for one of its own launch or of a later one, with that other row.
fn first_out_of_order(sheet: &Sheet, links: &Links) -> Option<(usize, usize)> {
    let launch = |row: u32| sheet.rows[row as usize].launch;
    let latest = |rows: &Vec<u32>| rows.iter().rev().copied().max_by_key(|&row| launch(row));
    let latest: Vec<Option<u32>> = links.scopes.iter().map(latest).collect();
    (0..sheet.rows.len()).find_map(|row| {
        let mut producers = links.of(sheet, row).filter_map(|(link, _)| match link {
            Link::Row(producer) => Some(producer),
            Link::Scope(scope) => latest[scope as usize],
        });
        Some((row, producers.find(|&producer| launch(producer) >= launch(row as u32))? as usize))
    })
}

/// A node for each row, and then one for each scope, which waits for its rows.
fn waits(sheet: &Sheet, links: &Links) -> Digraph {
    let node = |(link, _)| match link {
        Link::Row(row) => row,
        Link::Scope(scope) => sheet.rows.len() as u32 + scope,
    };
    let mut graph: Digraph =
        (0..sheet.rows.len()).map(|row| links.of(sheet, row).map(node)).collect();
    links.scopes.iter().for_each(|rows| graph.push(rows.iter().copied()));
    graph
}

/// The nodes of `waits`, each after those that it waits for. Refuses a cycle.
fn dependence_order(sheet: &Sheet, waits: &Digraph) -> Result<Vec<u32>, Refusal> {
    let components = waits.components();
    let is_on_cycle = |&node: &u32| {
        waits.targets(node).iter().any(|&it| components[it as usize] == components[node as usize])
    };
    if let Some(first) = (0..waits.nodes()).find(is_on_cycle) {
        let mut cycle = waits.cycle_through(first);
        cycle.retain(|&node| (node as usize) < sheet.rows.len());
        return Err(Refusal::Cycle(cycle));
    }
    let mut order = vec![0; components.len()];
    (0..).zip(components).for_each(|(node, place)| order[place as usize] = node);
    Ok(order)
}

/// Numbers state the launches and their order, so a row that contradicts them is not moved.
fn against_the_numbers(sheet: &Sheet, row: usize, producer: usize) -> Mistake {
    let is_own = sheet.rows[producer].launch == sheet.rows[row].launch;
    let cause = format!(
        "{} waits for {}, in {} launch, but launches run in order of their numbers; give every \
         group a higher `launch` than those that it waits for, or name groups as KERNEL:GROUP and \
         leave that column out",
        sheet.label(row),
        sheet.label(producer),
        if is_own { "its own" } else { "a later" }
    );
    sheet.mistake(row, cause)
}

/// The kernel of a node of `waits`, in a sheet without numbers.
fn kernel_of(sheet: &Sheet, node: u32) -> u32 {
    sheet.rows.get(node as usize).map_or_else(|| node - sheet.rows.len() as u32, |row| row.launch)
}

fn waits_between_kernels(sheet: &Sheet, links: &Links, waits: &Digraph) -> Digraph {
    let producers = |rows: &Vec<u32>| {
        let nodes = rows.iter().flat_map(|&row| waits.targets(row));
        let mut kernels: Vec<u32> = nodes.map(|&node| kernel_of(sheet, node)).collect();
        kernels.sort_unstable();
        kernels.dedup();
        kernels
    };
    links.scopes.iter().map(producers).collect()
}

/// For each node, the longest chain of groups before it among the kernels of its component. It is 0
/// in a kernel that does not depend on itself, directly or through others.
fn rounds(sheet: &Sheet, waits: &Digraph, order: &[u32], components: &[u32]) -> Vec<u32> {
    let component = |node: u32| components[kernel_of(sheet, node) as usize];
    let mut rounds = vec![0; order.len()];
    for &node in order {
        let within = waits.targets(node).iter().filter(|&&it| component(it) == component(node));
        let step = u32::from((node as usize) < sheet.rows.len());
        rounds[node as usize] = within.map(|&it| rounds[it as usize] + step).max().unwrap_or(0);
    }
    rounds
}

/// One launch of all `rows`.
fn whole(sheet: &Sheet, rows: &[u32]) -> Result<Launch, Refusal> {
    let sized = || rows.iter().filter_map(|&row| Some((row, sheet.rows[row as usize].items?)));
    let items = sized().min().map(|(_, items)| items);
    if let Some(((row, here), above)) = sized().filter(|it| Some(it.1) != items).min().zip(items) {
        let name = excerpt(sheet.kernel_name(sheet.rows[row as usize].launch));
        let cause = format!(
            "items: `{name}` has {above} above and {here} here; a launch's groups have one size"
        );
        return Err(Refusal::Mistake(sheet.mistake(row as usize, cause)));
    }
    Ok(Launch { rows: rows.to_vec(), items })
}

/// The launches of a kernel that recurs: one for each round and size of group.
fn by_round(sheet: &Sheet, rows: &[u32], rounds: &[u32]) -> Vec<Launch> {
    let given = |&row: &u32| sheet.rows[row as usize].items;
    let mut sizes = rows.iter().filter_map(given);
    let only_size = sizes.next().filter(|&first| sizes.all(|size| size == first));
    let key = |row: &u32| (rounds[*row as usize], given(row).or(only_size));
    let mut rows = rows.to_vec();
    rows.sort_by_key(key);
    let launch = |rows: &[u32]| Launch { rows: rows.to_vec(), items: key(&rows[0]).1 };
    rows.chunk_by(|a, b| key(a) == key(b)).map(launch).collect()
}
