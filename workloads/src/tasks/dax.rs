//! Pegasus's abstract workflows in XML, DAX 2.x and 3.x.

use std::borrow::Cow;

use dovetail_model::excerpt;
use quick_xml::events::attributes::Attributes;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use rustc_hash::FxHashMap;

use super::data::{Access, Job, Use, Workflow};
use super::draft::{Draft, MOST_NESTING, Mistake, Place, Result, number};

/// An element inside the root, with those inside it.
struct Element<'t> {
    name: &'t str,
    attributes: Vec<(&'t str, Cow<'t, str>)>,
    children: Vec<Element<'t>>,
    text: String,
    place: Place,
}

impl<'t> Element<'t> {
    /// `tag` stands at the byte `start` of `text`, from which the element borrows.
    fn new(tag: &BytesStart, text: &'t str, start: usize) -> Result<Element<'t>> {
        let (place, name_length) = (Place::at(start), tag.name().0.len());
        let content = &text[start + 1..][..name_length + tag.attributes_raw().len()];
        let name = content[..name_length].rsplit(':').next().unwrap_or_default();
        let mut attributes = Vec::new();
        for attribute in Attributes::new(content, name_length) {
            let attribute = attribute.map_err(|cause| malformed(place, cause))?;
            let value = attribute.normalized_value(XmlVersion::Implicit1_0);
            attributes.push((attribute.key.0, value.map_err(|cause| malformed(place, cause))?));
        }
        Ok(Element { name, attributes, children: Vec::new(), text: String::new(), place })
    }

    fn get(&self, key: &str) -> Option<&Cow<'t, str>> {
        let found = self.attributes.iter().find(|(name, _)| name.eq_ignore_ascii_case(key));
        found.map(|(_, value)| value).filter(|value| !value.trim().is_empty())
    }

    fn required(&self, key: &str) -> Result<&Cow<'t, str>> {
        self.get(key).ok_or_else(|| self.place.mistake(format!("<{}> has no `{key}`", self.name)))
    }

    fn all(&self, name: &str) -> impl Iterator<Item = &Element<'t>> {
        self.children.iter().filter(move |child| child.name == name)
    }

    /// The first of `keys` that it has, as an attribute, as a profile or as metadata.
    fn number(&self, keys: &[&str]) -> Result<Option<f64>> {
        for key in keys {
            let has_key =
                |child: &&Element| child.get("key").is_some_and(|it| it.eq_ignore_ascii_case(key));
            let child = self.all("profile").chain(self.all("metadata")).find(has_key);
            let attribute = self.get(key).map(|value| (&**value, self.place));
            if let Some((value, place)) = attribute.or(child.map(|it| (&*it.text, it.place))) {
                return number(value, key, place).map(Some);
            }
        }
        Ok(None)
    }
}

fn malformed(place: Place, cause: impl ToString) -> Mistake {
    place.mistake(format!(
        "the XML is malformed: {}",
        cause.to_string().chars().take(200).collect::<String>()
    ))
}

/// Hands each element inside the root to `visit`, so that only one is in memory, and gives the root.
fn walk<'t>(text: &'t str, visit: &mut dyn FnMut(Element<'t>) -> Result) -> Result<Element<'t>> {
    let (mut reader, mut open, mut root) = (Reader::from_str(text), Vec::<Element>::new(), None);
    reader.config_mut().expand_empty_elements = true;
    loop {
        let start = reader.buffer_position() as usize;
        let (event, place) = (reader.read_event(), Place::at(start));
        match event
            .map_err(|cause| malformed(Place::at(reader.error_position() as usize), cause))?
        {
            Event::Start(_) if root.is_some() => {
                return Err(place.mistake("a second workflow starts here; a file holds one"));
            }
            Event::Start(_) if open.len() == MOST_NESTING => {
                return Err(place.mistake(format!("elements nest more than {MOST_NESTING} deep")));
            }
            Event::Start(tag) => {
                let element = Element::new(&tag, text, start)?;
                if open.is_empty() && element.name != "adag" {
                    let name = excerpt(element.name);
                    return Err(
                        place.mistake(format!("this is no DAX: its root is <{name}>, not <adag>"))
                    );
                }
                open.push(element);
            }
            Event::End(_) => match (open.pop(), &mut open[..]) {
                (element, []) => root = element,
                (Some(element), [_]) => visit(element)?,
                (element, [.., parent]) => parent.children.extend(element),
            },
            Event::Text(part) if open.len() > 1 => append(&mut open, &part.xml10_content()),
            Event::CData(part) if open.len() > 1 => append(&mut open, &part.xml10_content()),
            // It is kept as written, so that a number with one in it is refused.
            Event::GeneralRef(name) if open.len() > 1 => {
                append(&mut open, &format!("&{};", name.xml10_content()))
            }
            Event::DocType(content) if content.xml10_content().contains("<!ENTITY") => {
                return Err(place.mistake(
                    "the file declares entities, which are never expanded; write their values out, \
                     as `xmllint --noent --dropdtd` does",
                ));
            }
            Event::Eof => break,
            _ => {}
        }
    }
    root.ok_or_else(|| match open.last() {
        Some(it) => it
            .place
            .mistake(format!("<{}> is never closed; is the file cut short?", excerpt(it.name))),
        None => Place::at(0).mistake("this is no DAX: it has no <adag>"),
    })
}

fn append(open: &mut [Element], text: &str) {
    if let Some(element) = open.last_mut() {
        element.text += text;
    }
}

pub(super) fn read(text: &str, draft: &mut Draft) -> Result<String> {
    const TIME: [&str; 2] = ["runtime", "time"];
    // Positions in the reader would not count a second byte-order mark.
    if text.starts_with('\u{feff}') {
        return Err(Place::at(0).mistake("the file starts with two byte-order marks"));
    }
    let (mut workflow, mut edges, mut nested) = (Workflow::default(), Vec::new(), Vec::new());
    let (mut times, mut jobs) = (FxHashMap::default(), 0);
    let root = walk(text, &mut |element| {
        match element.name {
            "job" | "dag" | "dax" => {
                let kernel = element.get("name").or(element.get("file")).map_or("", |it| it);
                let job = Job {
                    id: element.required("id")?,
                    kernel,
                    time: element.number(&TIME)?.or(times.get(kernel).copied()),
                    cores: element.number(&["cores"])?,
                    place: element.place,
                };
                let task = workflow.job(draft, job)?;
                jobs += 1;
                nested.extend((element.name != "job").then_some(task));
                for uses in element.all("uses") {
                    let file = uses.get("file").map_or_else(|| uses.required("name"), Ok)?.clone();
                    if let Some(access) =
                        Access::of_link(uses.get("link").map_or("", |it| it), uses.place)?
                    {
                        let bytes = uses.number(&["size"])?;
                        workflow.uses(task, Use { file, access, bytes, place: uses.place });
                    }
                }
            }
            "executable" => {
                times.extend(
                    element.get("name").map(|it| it.to_string()).zip(element.number(&TIME)?),
                );
            }
            "file" | "filename" => {
                let name = element.get("name").or(element.get("file"));
                if let Some((name, bytes)) = name.zip(element.number(&["size"])?) {
                    workflow.size(name.clone(), bytes);
                }
            }
            "child" => {
                let child = (element.required("ref")?.clone(), element.place);
                for parent in &element.children {
                    if parent.name != "parent" {
                        return Err(unknown(parent, "<child>"));
                    }
                    edges.push((child.clone(), (parent.required("ref")?.clone(), parent.place)));
                }
            }
            "metadata" | "invoke" | "transformation" | "profile" => {}
            _ => return Err(unknown(&element, "<adag>")),
        }
        Ok(())
    })?;
    for ((child, above), (parent, place)) in edges {
        let consumer = draft.find(&child, "child", above)?;
        workflow.edge(draft.find(&parent, "parent", place)?, consumer, place);
    }
    workflow.finish(draft)?;
    draft.note_tasks(&nested, "a workflow inside", "Its file is not read.");
    if let Some(count) = root.get("jobCount").filter(|it| it.parse().is_ok_and(|it: u32| it > jobs))
    {
        draft.notes.push(format!("Its jobCount is {count}, but it has only {jobs} jobs."));
    }
    Ok(root.get("version").map_or("DAX".to_owned(), |version| format!("DAX {}", excerpt(version))))
}

/// To pass over it could lose a task or an edge in silence.
fn unknown(element: &Element, parent: &str) -> Mistake {
    element.place.mistake(format!("DAX has no <{}> in {parent}", excerpt(element.name)))
}
