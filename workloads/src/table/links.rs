//! Resolving what the entries of `after` refer to.

use dovetail_model::spreadsheet::Mistake;
use dovetail_model::{excerpt, suggest};
use rustc_hash::FxHashMap;

use super::rows::{Reference, Sheet};

/// The rows that each reference of a sheet leads to.
pub(super) struct Links {
    /// Rows whose ids differ, by id: those of each launch of the sheet, and then those of each
    /// kernel whose ids count on from one of its launches to the next.
    pub scopes: Vec<Vec<u32>>,
    /// For each name.
    targets: Vec<Target>,
}

/// What a group waits for.
#[derive(Clone, Copy)]
pub(super) enum Link {
    Row(u32),
    /// Every row of a scope.
    Scope(u32),
}

#[derive(Clone, Copy)]
enum Target {
    Scope(u32),
    Several,
    Unknown,
}

impl Links {
    /// Refuses ids with gaps or repeats, and references that lead nowhere.
    pub fn new(sheet: &Sheet) -> Result<Links, Mistake> {
        let mut scopes = vec![Vec::new(); sheet.launches.len()];
        (0..).zip(&sheet.rows).for_each(|(index, row)| scopes[row.launch as usize].push(index));
        let id = |&row: &u32| sheet.rows[row as usize].group;
        scopes.iter_mut().for_each(|rows| rows.sort_by_key(id));
        let first_flaw = |rows: &[u32]| (0..).zip(rows).position(|(due, row)| id(row) != due);

        let mut launches_of = vec![Vec::new(); sheet.names.len()];
        (0..).zip(&sheet.launches).for_each(|(at, it)| launches_of[it.kernel as usize].push(at));
        let mut kernels = Vec::new();
        for launches in launches_of {
            let flaw =
                launches.iter().find_map(|&at| first_flaw(&scopes[at as usize]).zip(Some(at)));
            kernels.push(match (&launches[..], flaw) {
                ([], _) => Target::Unknown,
                (&[only], None) => Target::Scope(only),
                (_, None) => Target::Several,
                (_, Some((position, launch))) => {
                    let mut all: Vec<u32> =
                        launches.iter().flat_map(|&at| &scopes[at as usize]).copied().collect();
                    all.sort_by_key(id);
                    if first_flaw(&all).is_some() {
                        return Err(wrong_id(sheet, launch, &scopes[launch as usize], position));
                    }
                    scopes.push(all);
                    Target::Scope(scopes.len() as u32 - 1)
                }
            });
        }
        let links = Links { scopes, targets: targets(sheet, kernels) };
        for row in 0..sheet.rows.len() {
            let mut references = sheet.references_of(row).iter();
            if let Some(lost) = references.find(|it| links.resolve(sheet, it).is_none()) {
                return Err(sheet.mistake(row, links.explain(sheet, lost)));
            }
        }
        Ok(links)
    }

    /// What `row` waits for, with the reference that says so.
    pub fn of<'a>(
        &'a self,
        sheet: &'a Sheet,
        row: usize,
    ) -> impl Iterator<Item = (Link, &'a Reference)> {
        sheet.references_of(row).iter().filter_map(|it| Some((self.resolve(sheet, it)?, it)))
    }

    #[inline]
    fn resolve(&self, sheet: &Sheet, &Reference { name, group, .. }: &Reference) -> Option<Link> {
        let Target::Scope(scope) = self.targets[name as usize] else { return None };
        let (rows, id) =
            (&self.scopes[scope as usize], |&row: &u32| sheet.rows[row as usize].group);
        match rows.get(group as usize) {
            _ if group == Reference::ALL => Some(Link::Scope(scope)),
            Some(row) if id(row) == group => Some(Link::Row(*row)),
            _ => rows.binary_search_by_key(&group, id).ok().map(|at| Link::Row(rows[at])),
        }
    }

    /// Says why `reference` leads nowhere.
    fn explain(&self, sheet: &Sheet, &Reference { name, group, .. }: &Reference) -> String {
        let (target, name) = (self.targets[name as usize], excerpt(&sheet.names[name as usize]));
        let is_time = |(hours, minutes)| format!("{hours}{minutes}").parse::<u32>().is_ok();
        match target {
            Target::Scope(scope) => {
                let rows = &self.scopes[scope as usize];
                let [first, last] =
                    [0, rows.len() - 1].map(|at| sheet.rows[rows[at] as usize].group);
                format!(
                    "after: {name}:{group} has no row; that launch has groups {first} to {last}"
                )
            }
            Target::Several => format!(
                "after: `{name}` is launched more than once; write the launch's number, as in 3:0"
            ),
            Target::Unknown if name.split_once(':').is_some_and(is_time) => format!(
                "after: `{name}:..` is a time of day, which a spreadsheet makes of LAUNCH:GROUP; format the column as text"
            ),
            Target::Unknown => {
                let launches = (0..sheet.launches.len() as u32).take(20);
                let mut known: Vec<&str> = launches.map(|at| sheet.kernel_name(at)).collect();
                known.dedup();
                format!("after: no kernel or launch is `{name}`; {}", suggest(&name, known))
            }
        }
    }
}

/// The mistake at `position` among the `rows` of `launch`, where the ids stop counting up.
fn wrong_id(sheet: &Sheet, launch: u32, rows: &[u32], position: usize) -> Mistake {
    let (row, label) = (rows[position] as usize, sheet.launch_label(launch));
    let group = sheet.rows[row].group;
    let cause = if group as usize > position {
        let hint = gap_hint(sheet, launch);
        format!("{label}:{position} has no row; groups count from 0, without gaps{hint}")
    } else {
        let above = sheet.rows[rows[position - 1] as usize].line;
        let advice = match sheet.numbered {
            true => "give each launch a number of its own",
            false => "a kernel that is launched again needs new ids, or a `launch` column",
        };
        format!("{label}:{group} already stands on line {above}; {advice}")
    };
    sheet.mistake(row, cause)
}

/// Another reason why a launch may lack a group.
fn gap_hint(sheet: &Sheet, launch: u32) -> String {
    let name = |launch: u32| excerpt(sheet.kernel_name(launch));
    let own = name(launch);
    let is_near = |other: &String| {
        let distance = strsim::damerau_levenshtein(&other.to_lowercase(), &own.to_lowercase());
        *other != own && distance < 2
    };
    match (0..sheet.launches.len() as u32).map(name).find(is_near) {
        _ if own.to_lowercase().contains("total") => "; remove a row of totals".to_owned(),
        Some(near) => format!(", and `{near}` counts as another kernel"),
        None => String::new(),
    }
}

/// A name is a launch's number, else the name of one of `kernels`, else that in another letter case.
fn targets(sheet: &Sheet, kernels: Vec<Target>) -> Vec<Target> {
    let mut folded = FxHashMap::default();
    for (name, &kernel) in sheet.names.iter().zip(&kernels) {
        if !matches!(kernel, Target::Unknown) {
            folded
                .entry(name.to_lowercase())
                .and_modify(|it| *it = Target::Several)
                .or_insert(kernel);
        }
    }
    let target = |(name, exact): (&String, Target)| {
        let number = name.parse::<u32>().ok().filter(|_| sheet.numbered);
        match (number.map(|n| sheet.launches.binary_search_by_key(&n, |l| l.number)), exact) {
            (Some(Ok(launch)), _) => Target::Scope(launch as u32),
            (_, Target::Unknown) => folded.get(&name.to_lowercase()).copied().unwrap_or(exact),
            _ => exact,
        }
    };
    sheet.names.iter().zip(kernels).map(target).collect()
}
