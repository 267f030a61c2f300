//! The whole search: the single policies, the best plan, and the best of what `sim apply` can do.

use dovetail_engine::{Pass, Recording};
use dovetail_model::Result;
use dovetail_plan::{Change, Choice, Deps, Order, Plan, TileSize, Tiles};
use dovetail_policies::planned::{self, Application, Part};

use super::candidate::{Candidate, Style};
use super::measure::Measured;
use super::search::search;
use super::sites::Sites;
use super::trials::{Problem, Trial, Trials};

/// Trials where each costs as much as a run, and the most where replays are far cheaper.
const BUDGET: (usize, usize) = (26, 120);
/// Executing so many warp instructions takes about as long as replaying a group.
const INSTRUCTIONS_PER_REPLAY: f64 = 300.0;
const APPLIED_BUDGET: usize = 20;
/// If the best plans fail their checks, so many are tried in all.
const MOST_OFFERED: usize = 4;

/// What `sim apply` should do, with how that does when the host keeps its waits.
pub(super) struct Applied {
    pub trial: Trial,
    pub with_waits: Measured,
}

pub(crate) struct Findings {
    pub(super) sites: Sites,
    /// What was asked for and the devices have, and what they lack.
    pub(super) choices: Vec<Choice>,
    pub(super) lacking: Vec<Choice>,
    pub(super) barrier: Measured,
    pub(super) without_waits: Measured,
    /// The fastest policy that makes one of the choices everywhere.
    pub(super) single: (&'static str, Measured),
    /// The plans to offer, the best first. The last has only barriers.
    pub(super) ranked: Vec<Trial>,
    pub(super) applied: Option<Applied>,
    pub(super) passes: usize,
}

/// The bundled policies that make one choice everywhere, as plans that give the same schedules.
fn single_policies() -> [(&'static str, Style); 8] {
    let style = |choice| Style { others: Change::new(choice, false, false), ..Style::default() };
    let single = |order| Tiles { size: TileSize::Linear(1), depth: 1, order };
    [
        ("barrier", style(Choice::Barrier)),
        ("graph", style(Choice::Graph)),
        ("prelaunch", Style { trigger_first: true, ..style(Choice::Prelaunch) }),
        ("spin", Style { fused_flags: true, ..style(Choice::Flags) }),
        ("kernels", Style { deps: Deps::Arguments, ..style(Choice::Overlap) }),
        ("dag", Style { tiles: single(Order::Fifo), ..style(Choice::Tiles) }),
        ("steal", Style { tiles: single(Order::Steal), ..style(Choice::Tiles) }),
        ("tiles", style(Choice::Tiles)),
    ]
}

/// A number of trials that takes a few times as long as running each policy does.
fn budget(problem: &Problem, barrier: &Pass) -> usize {
    let launches = barrier.schedule.launches();
    let groups: u64 = launches.iter().map(|launch| launch.range.groups()).sum();
    let instructions: u64 = launches.iter().map(|launch| launch.instructions).sum();
    let saving = match problem.recording.can_replay_on(problem.devices) {
        true => 1.0 + instructions as f64 / groups.max(1) as f64 / INSTRUCTIONS_PER_REPLAY,
        false => 1.0,
    };
    ((BUDGET.0 as f64 * saving) as usize).min(BUDGET.1)
}

/// Whether `sim apply` could run the workload's program on its device.
fn can_apply(problem: &Problem) -> bool {
    let launches = problem.recording.launches();
    problem.devices_in_use().len() == 1 && launches.iter().all(|it| it.work.symbol().is_some())
}

/// Whether the host's waits may be all that orders its queues.
pub(super) fn has_several_queues(recording: &Recording) -> bool {
    let mut queues = recording.trace().commands.iter().filter_map(|command| command.queue);
    queues.next().is_some_and(|first| queues.any(|queue| queue != first))
}

impl Findings {
    /// Searches the plans that take only the choices of `using`. There are none if the workload
    /// does not finish as it is.
    pub fn search(problem: &Problem, using: &[Choice]) -> Result<Option<Findings>> {
        let pass = problem.pass(Plan::default(), Part::Whole)?;
        if pass.error.is_some() {
            return Ok(None);
        }
        let sites = Sites::new(problem.recording, &pass.schedule, problem.devices);
        let barrier = Measured::new(&pass, &sites, problem.devices);
        let mut trials = Trials::new(problem, &sites, Part::Whole, budget(problem, &pass));
        drop(pass);
        let unchanged = Candidate::uniform(Style::default(), &sites);
        trials.add(unchanged.clone(), Some(barrier.clone()));

        let devices = problem.devices_in_use();
        let asked = Choice::ALL.iter().filter(|it| **it == Choice::Barrier || using.contains(it));
        let (choices, lacking): (Vec<Choice>, Vec<Choice>) =
            asked.partition(|it| devices.iter().all(|device| planned::is_available(**it, device)));
        let singles =
            single_policies().into_iter().filter(|it| choices.contains(&it.1.others.choice));
        let singles =
            Vec::from_iter(singles.map(|(name, it)| (name, Candidate::uniform(it, &sites))));
        let others = Change::new(Choice::Barrier, false, sites.has_needless_waits());
        let dropping = Candidate::uniform(Style { others, ..Style::default() }, &sites);
        trials.run(singles.iter().map(|it| it.1.clone()).chain([dropping.clone()]))?;
        let measured = |it: &Candidate| trials.of(it).map(|trial| trial.measured.clone());
        let without_waits = measured(&dropping).unwrap_or_else(|| barrier.clone());
        let finished = singles.iter().filter_map(|(name, it)| Some((*name, measured(it)?)));
        let single =
            finished.min_by_key(|it| it.1.makespan).unwrap_or(("barrier", barrier.clone()));
        trials.limit = single.1.makespan;

        let (applied, applied_passes) = match can_apply(problem) {
            true => search_applied(problem, &sites, &choices, &barrier)?,
            false => (None, 0),
        };
        let is_for_apply = |choice: &Choice| !matches!(choice, Choice::Tiles | Choice::Overlap);
        let only_applied = applied.as_ref().filter(|_| choices.iter().all(is_for_apply));
        trials.run(only_applied.map(|it| it.trial.candidate.clone()))?;
        let adopted = only_applied.and_then(|it| trials.of(&it.trial.candidate));
        let adopted = adopted.filter(|it| it.measured.makespan <= trials.limit).cloned();
        if adopted.is_none() {
            let style = Style { others, fused_flags: only_applied.is_none(), ..Style::default() };
            search(&mut trials, style, &choices)?;
        }
        let best = trials.ranked().into_iter().take(MOST_OFFERED);
        let ranked = adopted.iter().chain(best).chain(trials.of(&unchanged)).cloned().collect();
        let passes = trials.passes + applied_passes;
        Ok(Some(Findings {
            sites,
            choices,
            lacking,
            barrier,
            without_waits,
            single,
            ranked,
            applied,
            passes,
        }))
    }

    /// How many plans there are to offer.
    pub fn offers(&self) -> usize {
        self.ranked.len()
    }

    /// The plan of `rank`, without remarks or predictions.
    pub fn plan(&self, rank: usize) -> Plan {
        let applied = self.applied.as_ref().map(|applied| &applied.trial.candidate);
        self.ranked[rank].candidate.plan(applied, &self.sites)
    }
}

/// The best that `sim apply` can do under its own rules, and how many passes that took to find.
fn search_applied(
    problem: &Problem,
    sites: &Sites,
    choices: &[Choice],
    barrier: &Measured,
) -> Result<(Option<Applied>, usize)> {
    let part = |drops_waits| Part::Applied(Application { drops_waits, launches: problem.launches });
    let mut trials = Trials::new(problem, sites, part(true), APPLIED_BUDGET);
    let unchanged = Candidate::uniform(Style::default(), sites);
    trials.add(unchanged.clone(), Some(barrier.clone()));
    let is_programmatic = problem.devices_in_use().iter().all(|it| it.programmatic_launch);
    let is_applicable = |choice: &Choice| match choice {
        Choice::Barrier | Choice::Graph | Choice::Prelaunch => true,
        Choice::Flags => is_programmatic && choices.contains(&Choice::Graph),
        Choice::Tiles | Choice::Overlap => false,
    };
    let drops = sites.has_needless_waits() && !has_several_queues(problem.recording);
    let others = Change::new(Choice::Barrier, false, drops);
    let style = Style { others, deps: Deps::Static, ..Style::default() };
    search(&mut trials, style, &Vec::from_iter(choices.iter().copied().filter(is_applicable)))?;

    let mut passes = trials.passes;
    let mut audited = |trial: &Trial, part: Part| {
        let pass = problem.pass(trial.candidate.plan(None, sites), part)?;
        passes += 1;
        let is_sound = pass.error.is_none() && pass.audit().is_ok();
        Ok::<_, dovetail_model::Error>(
            is_sound.then(|| Measured::new(&pass, sites, problem.devices)),
        )
    };
    for trial in trials.ranked().into_iter().take(MOST_OFFERED) {
        // Waits are dropped only on request, so the plan must do no harm with them either.
        let with_waits = audited(trial, part(false))?;
        if let Some(with_waits) = with_waits.filter(|it| it.makespan <= barrier.makespan)
            && (!drops || audited(trial, part(true))?.is_some())
        {
            return Ok((Some(Applied { trial: trial.clone(), with_waits }), passes));
        }
    }
    let unchanged = trials.of(&unchanged).cloned();
    Ok((unchanged.map(|trial| Applied { trial, with_waits: barrier.clone() }), passes))
}
