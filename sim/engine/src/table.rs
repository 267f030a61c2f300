//! A workload without kernels: groups with given costs and declared edges.

use std::ops::Range;
use std::sync::Arc;

use dovetail_model::trace::{
    Command, CostSource, DependenceSource, Launch, Operation, Queue, Trace,
};
use dovetail_model::{
    Context, Error, GroupId, KernelInfo, Limits, NdRange, QueueId, Result, Shape, Stop, Time, Work,
};
use rustc_hash::FxHashMap;

use crate::device::Device;
use crate::error::LimitError;
use crate::graph::{Graph, GraphBuilder, Node};
use crate::measured::{MeasuredCommand, MeasuredKernel, MeasuredRun};

/// What a group of a table waits for. Launches count from 0, and must be earlier ones.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// One group.
    Group {
        /// Its launch.
        launch: u32,
        /// Its linear id.
        group: u32,
        /// What the edge costs if the two run on different devices.
        transfer: Time,
    },
    /// Every group of a launch.
    Launch(u32),
}

/// Launches on one in-order queue, all queued before time 0; or the commands of a profiler's trace.
pub struct Table {
    pub(crate) launches: Vec<(Arc<dyn Work>, Arc<GivenCosts>)>,
    pub(crate) graph: Arc<Graph>,
    pub(crate) measured: Option<MeasuredRun>,
}

/// The times of a launch's groups.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct GivenCosts {
    /// How many devices have a time of their own; 1 where all share it.
    pub columns: usize,
    /// A row of `columns` times for each group, or one row for all.
    times: Vec<Time>,
}

impl Table {
    /// The `commands` that a profiler measured on `device`, in at most `groups` groups or one for each
    /// launch. With it comes the number of launches in which a group stands for several blocks for that.
    pub fn measured(
        device: &Device,
        kernels: &[MeasuredKernel],
        commands: Vec<MeasuredCommand>,
        groups: u64,
    ) -> Result<(Table, u64)> {
        let run = MeasuredRun::new(device, kernels, commands, groups)?;
        let merged = run.merged;
        Ok((Table { launches: Vec::new(), graph: Arc::default(), measured: Some(run) }, merged))
    }

    /// The calls of a host that would make these launches.
    pub(crate) fn trace(&self) -> Trace {
        let mut trace = Trace { queues: vec![Queue::default()], ..Trace::default() };
        for Shape { kernel, range, .. } in self.launches.iter().map(|(work, _)| work.shape()) {
            let (costs, dependences) = (CostSource::Given, DependenceSource::Given);
            let launch = Launch { costs, dependences, ..Launch::new(&kernel.name, *range) };
            let operation = Operation::Launch(Box::new(launch));
            trace.issue(Command { queue: Some(QueueId(0)), operation, ..Command::default() });
        }
        trace
    }

    /// Without edges: the different ones among the launches that have groups, and how often each
    /// occurs; and then the last such launch, which is not counted with them.
    #[deprecated(note = "run the table itself")]
    pub fn distinct_launches(&self) -> (Table, Vec<u64>) {
        let (mut launches, mut counts, mut known) = (Vec::new(), Vec::new(), FxHashMap::default());
        let mut with_groups =
            self.launches.iter().filter(|(work, _)| work.shape().range.groups() > 0);
        let last = with_groups.next_back().cloned();
        for (work, costs) in with_groups {
            let at = *known.entry((work.shape().range, costs)).or_insert(counts.len());
            if at == counts.len() {
                launches.push((work.clone(), costs.clone()));
                counts.push(0);
            }
            counts[at] += 1;
        }
        launches.extend(last);
        let groups: u64 = launches.iter().map(|(work, _)| work.shape().range.groups()).sum();
        (
            Table {
                launches,
                graph: Arc::new(GraphBuilder::new(groups as u32, Vec::new()).build()),
                measured: None,
            },
            counts,
        )
    }
}

impl GivenCosts {
    #[inline]
    pub fn is_uniform(&self) -> bool {
        self.times.len() == self.columns
    }

    #[inline]
    pub fn of(&self, group: u32, device: usize) -> Time {
        let row = if self.is_uniform() { 0 } else { group as usize };
        self.times[row * self.columns + device.min(self.columns - 1)]
    }
}

struct OpenLaunch {
    kernel: Arc<KernelInfo>,
    items: u32,
    first: u32,
    costs: GivenCosts,
    group_names: Option<Arc<[u32]>>,
    /// The launch of the same kernel before it.
    same_kernel: Option<u32>,
    /// What stands for all its groups, and for those with the earlier ones of its kernel.
    wholes: [Option<Node>; 2],
}

/// Makes a [`Table`] from launches in order, each followed by its groups in order of id.
pub struct TableBuilder {
    limits: Limits,
    /// Each with its last launch.
    kernels: FxHashMap<String, (Arc<KernelInfo>, Option<u32>)>,
    launches: Vec<OpenLaunch>,
    groups: u32,
    /// The ids of the launch before the last.
    previous: Range<u32>,
    graph: GraphBuilder,
    /// Of the next group.
    producers: Vec<Node>,
}

impl TableBuilder {
    /// An empty table that refuses to grow past `limits`.
    pub fn new(limits: Limits) -> TableBuilder {
        TableBuilder {
            limits,
            kernels: FxHashMap::default(),
            launches: Vec::new(),
            groups: 0,
            previous: 0..0,
            graph: GraphBuilder::default(),
            producers: Vec::new(),
        }
    }

    /// Begins a launch whose groups have `items` work-items each.
    pub fn launch(&mut self, kernel: &str, items: u32) -> Result<()> {
        LimitError::check(
            "the number of launches",
            self.launches.len() as u64 + 1,
            "launches",
            self.limits.launches,
        )?;
        let identity = self.kernels.len() as u64;
        let (kernel, last) = self.kernels.entry(kernel.to_owned()).or_insert_with(|| {
            let name = kernel.to_owned();
            (Arc::new(KernelInfo { name, identity, ..KernelInfo::default() }), None)
        });
        self.previous = self.previous.end..self.groups;
        self.launches.push(OpenLaunch {
            kernel: kernel.clone(),
            items: items.max(1),
            first: self.groups,
            costs: GivenCosts::default(),
            group_names: None,
            same_kernel: last.replace(self.launches.len() as u32),
            wholes: [None; 2],
        });
        Ok(())
    }

    /// Gives the groups of the last launch the ids by which its user knows them.
    pub fn name_groups(&mut self, names: impl Iterator<Item = u32> + Clone) {
        if let Some(launch) = self.launches.last_mut() {
            let are_linear = names.clone().zip(0..).all(|(name, linear)| name == linear);
            launch.group_names = (!are_linear).then(|| names.collect());
        }
    }

    /// Adds a group to the last launch. `costs` has one time, or one for each device.
    pub fn group(&mut self, costs: &[Time], after: &[Need]) -> Result<()> {
        let added = self.add_group(costs, after);
        self.producers.clear();
        added
    }

    /// [`TableBuilder::group`] for one with a single `cost`, which needs these groups of the launch
    /// before its own. It is quicker.
    pub fn group_after_previous(&mut self, cost: Time, groups: &[u32]) -> Result<()> {
        let (first, count) = (self.previous.start, self.previous.len() as u32);
        if let Some(group) = groups.iter().find(|group| **group >= count) {
            return Err(Error::input(format!("the launch before has no group {group}")));
        }
        self.producers.extend(groups.iter().map(|group| Node::from(GroupId(first + group))));
        let added = self.add_group(&[cost], &[]);
        self.producers.clear();
        added
    }

    /// Makes the next group also wait for all of `launch`, and of the launches of its kernel before it.
    pub fn after_kernel(&mut self, launch: u32) -> Result<()> {
        self.ids_of(launch).map(|_| self.add_whole(launch, true))
    }

    #[inline(always)]
    fn add_group(&mut self, costs: &[Time], after: &[Need]) -> Result<()> {
        LimitError::check_groups(u64::from(self.groups) + 1, &self.limits)?;
        let id = GroupId(self.groups);
        for &need in after {
            match need {
                // Most needs are this plain, and there are millions.
                Need::Group { launch, group, transfer: Time::ZERO }
                    if launch as usize + 2 == self.launches.len()
                        && (group as usize) < self.previous.len() =>
                {
                    self.producers.push(GroupId(self.previous.start + group).into());
                }
                _ => self.add_producer(need, id)?,
            }
        }
        let Some(launch) = self.launches.last_mut() else {
            return Err(Error::input("a group needs a launch"));
        };
        let (given, earlier) = (&mut launch.costs, (id.0 - launch.first) as usize);
        if earlier == 0 {
            *given = GivenCosts { columns: costs.len(), times: costs.to_vec() };
        }
        if costs.is_empty() || costs.len() != given.columns {
            return Err(Error::input("every group of a launch needs the same number of costs"));
        }
        if !given.is_uniform() || !given.times.iter().eq(costs) {
            if given.is_uniform() {
                given.times = given.times.repeat(earlier);
            }
            costs.iter().for_each(|cost| given.times.push(*cost));
        }
        self.graph.set(id, &mut self.producers);
        self.groups += 1;
        Ok(())
    }

    fn ids_of(&self, launch: u32) -> Result<Range<u32>> {
        match self.launches.get(launch as usize..launch as usize + 2) {
            Some([earlier, next]) => Ok(earlier.first..next.first),
            _ => Err(Error::input(format!("launch {launch} is not an earlier launch"))),
        }
    }

    fn add_producer(&mut self, need: Need, consumer: GroupId) -> Result<()> {
        let (Need::Group { launch, .. } | Need::Launch(launch)) = need;
        let ids = self.ids_of(launch)?;
        match need {
            Need::Group { group, .. } if group as usize >= ids.len() => {
                return Err(Error::input(format!("launch {launch} has no group {group}")));
            }
            Need::Group { group, transfer, .. } => {
                let producer = GroupId(ids.start + group);
                if transfer > Time::ZERO {
                    self.graph.set_edge_cost(producer, consumer, transfer);
                }
                self.producers.push(producer.into());
            }
            Need::Launch(_) => self.add_whole(launch, false),
        }
        Ok(())
    }

    /// Adds all groups of an earlier `launch` to the producers, perhaps with its kernel's earlier ones.
    fn add_whole(&mut self, launch: u32, with_earlier: bool) {
        let launches = &self.launches;
        let whole = launches[launch as usize].wholes[usize::from(with_earlier)].or_else(|| {
            let earlier = |&at: &u32| launches[at as usize].same_kernel.filter(|_| with_earlier);
            let ids_of = |at: u32| launches[at as usize].first..launches[at as usize + 1].first;
            let ids = std::iter::successors(Some(launch), earlier).flat_map(ids_of);
            self.graph.join(&mut ids.map(|id| GroupId(id).into()).collect())
        });
        self.launches[launch as usize].wholes[usize::from(with_earlier)] = whole;
        self.producers.extend(whole);
    }

    /// The finished table.
    pub fn build(self) -> Table {
        let ends = self.launches.iter().skip(1).map(|launch| launch.first).chain([self.groups]);
        let ends: Vec<u32> = ends.collect();
        let close = |(mut launch, end): (OpenLaunch, u32)| {
            launch.costs.times.shrink_to_fit();
            let shape = Shape {
                kernel: launch.kernel,
                range: NdRange::linear((end - launch.first).into(), launch.items),
                declared_local_bytes: 0,
                buffers: Vec::new(),
                sized: Vec::new(),
                arguments_hash: 0,
                arguments: Vec::new(),
            };
            let work = Declared { shape, group_names: launch.group_names };
            (Arc::new(work) as Arc<dyn Work>, Arc::new(launch.costs))
        };
        let launches = self.launches.into_iter().zip(ends).map(close).collect();
        Table { launches, graph: Arc::new(self.graph.build()), measured: None }
    }
}

/// A launch of a table, whose groups take time and do nothing.
#[derive(Clone)]
struct Declared {
    shape: Shape,
    group_names: Option<Arc<[u32]>>,
}

impl Work for Declared {
    fn shape(&self) -> &Shape {
        &self.shape
    }

    fn group_names(&self) -> Option<&Arc<[u32]>> {
        self.group_names.as_ref()
    }

    fn start(&self, _: u32, _: &mut Context<'_>) -> Stop {
        Stop::Done
    }

    fn compiled_for(&self, _: &[u32]) -> Arc<dyn Work> {
        Arc::new(self.clone())
    }
}
