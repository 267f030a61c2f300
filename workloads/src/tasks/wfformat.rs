//! WfCommons's workflows in JSON. Up to 1.2 they list `jobs`, up to 1.4 `tasks`, and from 1.5 a
//! `specification` and an `execution`. The layout decides, as files often state another version.

use std::borrow::Cow;
use std::fmt;

use dovetail_model::excerpt;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Deserializer, de};

use super::data::{Access, Job, Use, Workflow};
use super::draft::{Draft, Place, Result, number};

#[derive(Deserialize)]
#[serde(expecting = "an object")]
struct Instance<'t> {
    #[serde(rename = "schemaVersion", borrow)]
    version: Option<Scalar<'t>>,
    workflow: Section<'t>,
}

/// The workflow, or one of its two parts.
#[derive(Default, Deserialize)]
#[serde(expecting = "an object")]
struct Section<'t> {
    #[serde(alias = "jobs", borrow)]
    tasks: Option<Vec<Task<'t>>>,
    files: Option<Vec<File<'t>>>,
    specification: Option<Box<Section<'t>>>,
    execution: Option<Box<Section<'t>>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a task", rename_all = "camelCase")]
struct Task<'t> {
    #[serde(borrow)]
    name: Option<Scalar<'t>>,
    id: Option<Scalar<'t>>,
    category: Option<Scalar<'t>>,
    runtime: Option<Scalar<'t>>,
    runtime_in_seconds: Option<Scalar<'t>>,
    #[serde(alias = "cores")]
    core_count: Option<Scalar<'t>>,
    parents: Option<Box<[Scalar<'t>]>>,
    children: Option<Box<[Scalar<'t>]>>,
    files: Option<Box<[File<'t>]>>,
    input_files: Option<Box<[Scalar<'t>]>>,
    output_files: Option<Box<[Scalar<'t>]>>,
}

#[derive(Deserialize)]
#[serde(expecting = "a file", rename_all = "camelCase")]
struct File<'t> {
    #[serde(borrow)]
    id: Option<Scalar<'t>>,
    name: Option<Scalar<'t>>,
    path: Option<Scalar<'t>>,
    link: Option<Scalar<'t>>,
    /// The schemas before 1.4 say kilobytes, but the published instances hold bytes.
    size: Option<Scalar<'t>>,
    size_in_bytes: Option<Scalar<'t>>,
}

/// A string or a number. Where it can, it borrows from the file, which also gives its place.
struct Scalar<'t>(Cow<'t, str>);

impl<'de: 't, 't> Deserialize<'de> for Scalar<'t> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(ScalarVisitor).map(Scalar)
    }
}

struct ScalarVisitor;

impl<'de> de::Visitor<'de> for ScalarVisitor {
    type Value = Cow<'de, str>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string or a number")
    }

    fn visit_borrowed_str<E>(self, value: &'de str) -> std::result::Result<Self::Value, E> {
        Ok(value.into())
    }

    fn visit_str<E>(self, value: &str) -> std::result::Result<Self::Value, E> {
        Ok(value.to_owned().into())
    }

    fn visit_u64<E>(self, value: u64) -> std::result::Result<Self::Value, E> {
        Ok(value.to_string().into())
    }

    fn visit_i64<E>(self, value: i64) -> std::result::Result<Self::Value, E> {
        Ok(value.to_string().into())
    }

    fn visit_f64<E>(self, value: f64) -> std::result::Result<Self::Value, E> {
        Ok(value.to_string().into())
    }
}

fn text_of<'a>(scalar: &'a Option<Scalar>) -> Option<&'a str> {
    scalar.as_ref().map(|it| &*it.0)
}

fn each<T>(list: &Option<Box<[T]>>) -> &[T] {
    list.as_deref().unwrap_or_default()
}

impl Task<'_> {
    fn time(&self, place: Place) -> Result<Option<f64>> {
        let time = text_of(&self.runtime_in_seconds).or(text_of(&self.runtime));
        time.map(|time| number(time, "the run time", place)).transpose()
    }

    /// Its category, or else its name without a serial number, as in `mProject_ID0000012`.
    fn kernel(&self) -> &str {
        let name = text_of(&self.name).unwrap_or_default();
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let stem = stem.strip_suffix("ID").unwrap_or(stem).strip_suffix(['_', '-']);
        text_of(&self.category).or(stem).unwrap_or(name)
    }
}

impl<'t> File<'t> {
    fn key(&self, place: Place) -> Result<Cow<'t, str>> {
        match (&self.id, &self.path, &self.name) {
            (Some(id), ..) => Ok(id.0.clone()),
            (_, Some(path), Some(name)) => Ok(format!("{}/{}", path.0, name.0).into()),
            (_, None, Some(name)) => Ok(name.0.clone()),
            _ => Err(place.mistake("a file has neither `id` nor `name`")),
        }
    }

    fn bytes(&self, place: Place) -> Result<Option<f64>> {
        let size = text_of(&self.size_in_bytes).or(text_of(&self.size));
        size.map(|size| number(size, "a file's size", place)).transpose()
    }
}

/// Before 1.5 tasks refer to each other by name, except where several share one.
fn are_known_by_name(tasks: &[Task]) -> bool {
    let names = FxHashSet::from_iter(tasks.iter().filter_map(|task| text_of(&task.name)));
    let first =
        tasks.iter().find_map(|it| each(&it.parents).first().or(each(&it.children).first()));
    let is_id = |it: &Scalar| {
        !names.contains(&*it.0) && tasks.iter().any(|task| text_of(&task.id) == Some(&it.0))
    };
    names.len() == tasks.len() && !first.is_some_and(is_id)
}

fn parse(text: &str) -> Result<Instance<'_>> {
    serde_json::from_str(text).map_err(|error| {
        let lines = text.split_inclusive('\n').take(error.line().saturating_sub(1));
        let message = error.to_string();
        let cause = match message.rsplit_once(" at line ") {
            _ if error.is_eof() => "the JSON ends too soon; is the file cut short?".to_owned(),
            Some((cause, _)) => {
                format!(
                    "the JSON is wrong at column {}: {}",
                    error.column(),
                    String::from_iter(cause.chars().take(200))
                )
            }
            None => message,
        };
        Place::at(lines.map(str::len).sum()).mistake(cause)
    })
}

pub(super) fn read(text: &str, draft: &mut Draft) -> Result<String> {
    let place = |part: &str| Place::of(part, text);
    let Instance { version, workflow: mut all } = parse(text)?;
    let version = text_of(&version).unwrap_or_default();
    if version.split('.').next().and_then(|major| major.parse::<u32>().ok()) > Some(1) {
        let cause =
            format!("the file is in WfFormat {}; it needs a newer Dovetail", excerpt(version));
        return Err(place(version).mistake(cause));
    }
    let (execution, is_split) =
        (all.execution.take().unwrap_or_default(), all.specification.is_some());
    let Section { tasks: Some(tasks), files, .. } = all.specification.take().map_or(all, |it| *it)
    else {
        return Err(
            Place::default().mistake("`workflow` has no `specification.tasks`, `tasks` or `jobs`")
        );
    };
    let by_name = !is_split && are_known_by_name(&tasks);

    let (mut workflow, mut runs) = (Workflow::default(), FxHashMap::default());
    for run in execution.tasks.iter().flatten() {
        let id = text_of(&run.id).or(text_of(&run.name)).unwrap_or_default();
        if runs.insert(id, run).is_some() {
            return Err(
                place(id).mistake(format!("`execution` has the task `{}` twice", excerpt(id)))
            );
        }
    }
    for file in files.iter().flatten() {
        let key = file.key(Place::default())?;
        if let Some(bytes) = file.bytes(place(&key))? {
            workflow.size(key, bytes);
        }
    }
    let mut ids = Vec::with_capacity(tasks.len());
    for (index, task) in tasks.iter().enumerate() {
        let Some(id) = text_of(&task.id).filter(|_| !by_name).or(text_of(&task.name)) else {
            return Err(Place::default()
                .mistake(format!("task number {} has neither `id` nor `name`", index + 1)));
        };
        let (run, here) =
            (runs.remove(id).unwrap_or(task), place(text_of(&task.name).unwrap_or(id)));
        let time = run.time(text_of(&run.id).map(place).unwrap_or(here))?;
        let cores = text_of(&run.core_count).and_then(|it| it.parse().ok());
        let job = Job { id, kernel: task.kernel(), time, cores, place: here };
        let id = workflow.job(draft, job)?;
        for file in each(&task.files) {
            if let Some(access) = Access::of_link(text_of(&file.link).unwrap_or_default(), here)? {
                workflow.uses(
                    id,
                    Use { file: file.key(here)?, access, bytes: file.bytes(here)?, place: here },
                );
            }
        }
        for (files, access) in
            [(&task.input_files, Access::Read), (&task.output_files, Access::Write)]
        {
            for Scalar(file) in each(files) {
                workflow.uses(
                    id,
                    Use { file: file.clone(), access, bytes: None, place: place(file).max(here) },
                );
            }
        }
        ids.push((id, here));
    }
    if let Some(stray) = runs.into_keys().min_by_key(|id| (place(id), *id)) {
        draft.find(stray, "executed task", place(stray))?;
    }
    for (task, (id, here)) in tasks.iter().zip(ids) {
        let place =
            |name: &str| Some(place(name)).filter(|it| *it != Place::default()).unwrap_or(here);
        for Scalar(parent) in each(&task.parents) {
            workflow.edge(draft.find(parent, "parent", place(parent))?, id, place(parent));
        }
        for Scalar(child) in each(&task.children) {
            workflow.edge(id, draft.find(child, "child", place(child))?, place(child));
        }
    }
    workflow.finish(draft)?;
    Ok(format!("WfFormat {}", excerpt(version)).trim_end().to_owned())
}
