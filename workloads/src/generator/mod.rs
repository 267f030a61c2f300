//! Synthetic workloads: one launch per step, with a pattern of dependences between steps.

mod costs;
mod pattern;

use dovetail_engine::{Need, Table, TableBuilder};
use dovetail_model::progress::Meter;
use dovetail_model::{Error, Limits, Parameter, Result, Settings, Spec, random_stream};
use rand::Rng;

use crate::table::DEFAULT_ITEMS;
use costs::Costs;
use pattern::Grid;
pub(crate) use pattern::{PATTERNS, Pattern};

/// Edges take memory as groups do, so the limit on groups also bounds them.
const EDGES_PER_GROUP: u64 = 3;

pub(crate) struct Generator {
    name: String,
    grid: Grid,
    items: u32,
    costs: Costs,
    limits: Limits,
    pub parameters: Vec<Parameter>,
}

impl Generator {
    pub fn new(pattern: Pattern, spec: &Spec, limits: Limits) -> Result<Generator> {
        let mut settings = Settings::new(spec.clone());
        let width = settings.count("width", 1200, "Groups in a step.")?.into();
        let steps = settings.count("steps", 50, "Steps, each one launch.")?.into();
        let radix = match pattern.has_radix() {
            true => settings.count("radix", 3, "Points that a group may need.")?.into(),
            false => 3,
        };
        let generator = Generator {
            name: spec.name.clone(),
            grid: Grid { pattern, width, steps, radix },
            items: settings.count(
                "items",
                DEFAULT_ITEMS,
                "Work-items in a group, for occupancy.",
            )?,
            costs: Costs::new(&mut settings)?,
            limits,
            parameters: settings.finish()?,
        };
        generator.check_size().map_err(|cause| Error::input(format!("`{spec}`: {cause}")))?;
        Ok(generator)
    }

    fn check_size(&self) -> Result<(), String> {
        let (grid, Limits { launches, groups: most, .. }) = (&self.grid, self.limits);
        if grid.steps as u64 > launches {
            return Err(Limits::refusal(format!("{} launches", grid.steps), "launches", launches));
        }
        let widths = (0..grid.steps).map(|step| grid.points(step));
        let groups: u64 = widths.map(|points| (points.end - points.start) as u64).sum();
        if groups > most {
            return Err(Limits::refusal(format!("{groups} groups"), "groups", most));
        }
        let degree = if grid.is_complete() { 1 } else { grid.radix.min(grid.width) as u64 };
        let edges = groups.saturating_mul(degree);
        if edges / EDGES_PER_GROUP > most {
            let what = format!("{edges} edges, where {EDGES_PER_GROUP} count as a group,");
            return Err(Limits::refusal(what, "groups", most));
        }
        Ok(())
    }

    pub fn table(&self, seed: u64) -> Result<Table> {
        let grid = &self.grid;
        let mut cost = self.costs.sampler(seed);
        let mut stream = random_stream(seed, "random dependences");
        let mut chosen = || stream.next_u32().is_multiple_of(4);
        let mut builder = TableBuilder::new(self.limits);
        let (mut parents, mut groups) = (Vec::new(), Vec::new());
        let meter = Meter::start("generating", grid.steps as u64);
        for step in 0..grid.steps {
            meter.add(1);
            builder.launch(&self.name, self.items)?;
            let (launch, before) = ((step - 1) as u32, grid.points((step - 1).max(0)));
            let is_complete = step > 0 && grid.is_complete();
            for point in grid.points(step) {
                if is_complete {
                    builder.group(&[cost()], &[Need::Launch(launch)])?;
                    continue;
                }
                parents.clear();
                groups.clear();
                if step > 0 {
                    grid.parents(step, point, &mut chosen, &mut parents);
                }
                for &parent in &parents {
                    if before.start <= parent && parent < before.end {
                        groups.push((parent - before.start) as u32);
                    }
                }
                builder.group_after_previous(cost(), &groups)?;
            }
        }
        Ok(builder.build())
    }
}
