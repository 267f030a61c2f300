//! What DAX and WfFormat share: measured run times, and edges whose data are the files that one
//! task writes and the other reads.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::draft::{Draft, Place, Result, counted};
use crate::table::TaskId;

/// What a task does with a file.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
    Update,
}

impl Access {
    /// `None` for a `link` that moves no data between tasks.
    pub fn of_link(link: &str, place: Place) -> Result<Option<Access>> {
        match link.trim().to_ascii_lowercase().as_str() {
            "input" | "in" => Ok(Some(Access::Read)),
            "output" | "out" => Ok(Some(Access::Write)),
            "inout" => Ok(Some(Access::Update)),
            "none" | "checkpoint" | "" => Ok(None),
            _ => Err(place.mistake(format!(
                "a file has the link `{}`; use input, output, inout, checkpoint or none",
                dovetail_model::excerpt(link)
            ))),
        }
    }
}

pub(super) struct Use<'t> {
    pub file: Cow<'t, str>,
    pub access: Access,
    pub bytes: Option<f64>,
    pub place: Place,
}

pub(super) struct Job<'a> {
    pub id: &'a str,
    pub kernel: &'a str,
    /// In the file's unit.
    pub time: Option<f64>,
    pub cores: Option<f64>,
    pub place: Place,
}

struct Touch {
    task: TaskId,
    file: u32,
    is_update: bool,
    bytes: Option<f64>,
    place: Place,
}

#[derive(Default)]
pub(super) struct Workflow<'t> {
    files: FxHashMap<Cow<'t, str>, u32>,
    /// The sizes that files have apart from any task.
    sizes: FxHashMap<u32, f64>,
    reads: Vec<Touch>,
    writes: Vec<Touch>,
    /// The consumer and the producer.
    declared: Vec<(TaskId, TaskId, Place)>,
    negative: Vec<TaskId>,
    parallel: Vec<TaskId>,
    has_times: bool,
}

impl<'t> Workflow<'t> {
    pub fn job(&mut self, draft: &mut Draft, job: Job) -> Result<TaskId> {
        let ns = job.time.map(|time| time * draft.keys.unit_ns);
        let task = draft.task(job.id, job.kernel, ns.as_slice(), job.place)?;
        self.has_times |= ns.is_some();
        // Published workflows whose times were drawn from a normal distribution have these.
        self.negative.extend(ns.filter(|ns| *ns < 0.0).map(|_| task));
        self.parallel.extend(job.cores.filter(|cores| *cores > 1.0).map(|_| task));
        Ok(task)
    }

    pub fn uses(&mut self, task: TaskId, Use { file, access, bytes, place }: Use<'t>) {
        let (file, is_update) = (self.file(file), access == Access::Update);
        let touch = || Touch { task, file, is_update, bytes, place };
        self.reads.extend((access != Access::Write).then(touch));
        self.writes.extend((access != Access::Read).then(touch));
    }

    pub fn size(&mut self, file: Cow<'t, str>, bytes: f64) {
        let file = self.file(file);
        self.sizes.insert(file, bytes);
    }

    pub fn edge(&mut self, producer: TaskId, consumer: TaskId, place: Place) {
        self.declared.push((consumer, producer, place));
    }

    fn file(&mut self, name: Cow<'t, str>) -> u32 {
        let next = self.files.len() as u32;
        *self.files.entry(name).or_insert(next)
    }

    /// Gives `draft` the edges and the notes.
    pub fn finish(mut self, draft: &mut Draft) -> Result {
        self.reads.sort_by_key(|it| (it.task, it.file));
        self.reads.dedup_by_key(|it| (it.task, it.file));
        self.writes.sort_by_key(|it| (it.file, it.task));
        self.writes.dedup_by_key(|it| (it.file, it.task));
        let mut edges = std::mem::take(&mut self.declared);
        edges.sort_unstable();
        edges.dedup_by_key(|edge| (edge.0, edge.1));
        let implied = self.implied_edges(&edges);
        self.note(draft, implied.len());
        if draft.keys.file_edges {
            edges.extend(implied);
            edges.sort_unstable();
        }
        let (mut unsized_files, mut has_data) = (Vec::new(), false);
        for parents in edges.chunk_by(|a, b| a.0 == b.0) {
            let bytes = self.bytes_from(parents, &mut unsized_files);
            for (&(consumer, producer, place), bytes) in parents.iter().zip(bytes) {
                draft.edge(producer, consumer, bytes / draft.keys.gbps, place)?;
                has_data |= bytes > 0.0;
            }
        }
        draft.units.extend(has_data.then(|| draft.keys.bandwidth_text()));
        unsized_files.sort_unstable();
        unsized_files.dedup();
        if !unsized_files.is_empty() {
            draft.notes.push(format!(
                "The size is missing or negative for {} that tasks pass on. Such a file counts as empty.",
                counted(unsized_files.len(), "file")
            ));
        }
        Ok(())
    }

    fn writers(&self, file: u32) -> &[Touch] {
        let from = &self.writes[self.writes.partition_point(|it| it.file < file)..];
        &from[..from.partition_point(|it| it.file == file)]
    }

    /// From each file's only writer to its readers, where that is not `declared`. With several
    /// writers, or one that updates the file, the order is open.
    fn implied_edges(&self, declared: &[(TaskId, TaskId, Place)]) -> Vec<(TaskId, TaskId, Place)> {
        let edge = |read: &Touch| match self.writers(read.file) {
            [only] if !only.is_update && only.task != read.task => {
                Some((read.task, only.task, read.place))
            }
            _ => None,
        };
        let mut edges = Vec::from_iter(self.reads.iter().filter_map(edge));
        edges.retain(|it| declared.binary_search_by_key(&(it.0, it.1), |it| (it.0, it.1)).is_err());
        edges.sort_unstable();
        edges.dedup_by_key(|edge| (edge.0, edge.1));
        edges
    }

    /// The bytes that one task reads of each of its `parents`.
    fn bytes_from(
        &self,
        parents: &[(TaskId, TaskId, Place)],
        unsized_files: &mut Vec<u32>,
    ) -> Vec<f64> {
        let (task, mut bytes) = (parents[0].0, vec![0.0; parents.len()]);
        let reads = &self.reads[self.reads.partition_point(|it| it.task < task)..];
        for read in reads.iter().take_while(|it| it.task == task) {
            let writers = self.writers(read.file);
            let mut add = |parent: usize, write: &Touch| {
                let size = write.bytes.or(read.bytes).or(self.sizes.get(&read.file).copied());
                match size.filter(|size| *size >= 0.0) {
                    Some(size) => bytes[parent] += size,
                    None => unsized_files.push(read.file),
                }
            };
            // Either list may have all tasks, so the shorter is looked up in the longer.
            if writers.len() < parents.len() {
                for write in writers {
                    let parent = parents.binary_search_by_key(&write.task, |it| it.1);
                    parent.into_iter().for_each(|parent| add(parent, write));
                }
            } else {
                for (parent, edge) in parents.iter().enumerate() {
                    let write = writers.binary_search_by_key(&edge.1, |it| it.task);
                    write.into_iter().for_each(|write| add(parent, &writers[write]));
                }
            }
        }
        bytes
    }

    fn note(&self, draft: &mut Draft, implied: usize) {
        draft.units.extend(self.has_times.then(|| draft.keys.unit_text()));
        draft.note_tasks(&self.negative, "a negative time", "That counts as 0.");
        draft.note_tasks(&self.parallel, "several cores", "Every task takes one slot here.");
        if implied > 0 {
            let done = if draft.keys.file_edges { "Added" } else { "Left out" };
            draft.notes.push(format!(
                "{done} {} from a file's only writer to a reader that does not declare it (edges).",
                counted(implied, "edge")
            ));
        }
    }
}
