//! Which file of a crate needs which, and the cycles among them.

use std::collections::{BTreeMap, VecDeque};

use crate::module::{Module, Path};

/// Of following one name. The search through `*` imports can go in a circle.
const MOST_STEPS: u32 = 16;

/// A crate's files, by their paths from its root.
pub struct Crate(BTreeMap<Path, Module>);

/// For each file, those that it needs, with a name that it takes from each.
type Needs<'a> = BTreeMap<&'a Path, BTreeMap<&'a Path, String>>;

impl Crate {
    /// `source` gives the text of a file under `src`.
    pub fn read(source: impl Fn(&str) -> Option<String>) -> Crate {
        let (mut modules, mut unread) = (BTreeMap::new(), vec![Path::new()]);
        while let Some(path) = unread.pop() {
            let stem = if path.is_empty() { "lib".to_owned() } else { path.join("/") };
            let text = source(&format!("{stem}.rs")).or_else(|| source(&format!("{stem}/mod.rs")));
            let module = Module::read(&text.unwrap_or_else(|| panic!("no file for `{stem}`")));
            unread.extend(module.children.iter().map(|child| child_of(&path, child)));
            modules.insert(path, module);
        }
        Crate(modules)
    }

    /// The shortest cycle through each file that is on one, unless an earlier cycle has that file.
    pub fn cycles(&self) -> Vec<String> {
        let (needs, mut cycles, mut told) = (self.needs(), Vec::new(), Vec::new());
        for start in self.0.keys() {
            let Some(cycle) = shortest_cycle(&needs, start).filter(|_| !told.contains(&start))
            else {
                continue;
            };
            let name =
                |path: &Path| if path.is_empty() { "lib".to_owned() } else { path.join("::") };
            let step = |pair: &[&Path]| {
                format!(
                    "{} takes `{}` from {}",
                    name(pair[0]),
                    needs[pair[0]][pair[1]],
                    name(pair[1])
                )
            };
            cycles.push(cycle.windows(2).map(step).collect::<Vec<_>>().join("; "));
            told.extend(cycle);
        }
        cycles
    }

    fn needs(&self) -> Needs<'_> {
        let is_unique = |name: &String| {
            self.0.values().flat_map(|module| &module.functions).filter(|it| *it == name).count()
                == 1
        };
        let mut needs = Needs::new();
        for (file, module) in &self.0 {
            let named = module
                .paths
                .iter()
                .filter_map(|path| Some((self.home(file, path)?, path.join("::"))));
            let globbed = module.globs.iter().filter_map(|path| {
                Some((self.home(file, &child_of(path, "*"))?, format!("{}::*", path.join("::"))))
            });
            let called = self.0.iter().flat_map(|(other, theirs)| {
                let called = theirs.added_methods.iter().filter(|method| {
                    (!method.is_private || file.starts_with(other))
                        && module.calls.contains(&method.name)
                        && module.words.contains(&method.owner)
                        && is_unique(&method.name)
                });
                called.map(move |method| (other, format!(".{}()", method.name)))
            });
            needs.insert(
                file,
                called.chain(globbed).chain(named).filter(|(other, _)| *other != file).collect(),
            );
        }
        needs
    }

    /// The file that defines the item that `path` names in `file`. None for a module, and for what
    /// another crate defines.
    fn home(&self, file: &[String], path: &[String]) -> Option<&Path> {
        self.follow(file, path, MOST_STEPS)
    }

    fn follow(&self, file: &[String], path: &[String], steps: u32) -> Option<&Path> {
        let (file, module) = self.0.get_key_value(file)?;
        let (first, rest) = path.split_first()?;
        let next =
            |file: &[String], path: &[String]| self.follow(file, path, steps.checked_sub(1)?);
        match first.as_str() {
            "crate" => next(&[], rest),
            "self" => next(file, rest),
            "super" => next(file.split_last()?.1, rest),
            "*" => Some(file),
            // A function may have the name of the module that it comes from.
            _ if module.children.contains(first) && !rest.is_empty() => {
                next(&child_of(file, first), rest)
            }
            _ if let Some(import) = module.imports.get(first) => {
                next(file, &[import, rest].concat())
            }
            _ if module.items.contains(first) || module.functions.contains(first) => Some(file),
            _ => module
                .globs
                .iter()
                .filter(|glob| glob[0] != *first)
                .find_map(|glob| next(file, &[glob, path].concat())),
        }
    }
}

fn child_of(path: &[String], name: &str) -> Path {
    [path, &[name.to_owned()]].concat()
}

/// From `start` back to it.
fn shortest_cycle<'a>(needs: &Needs<'a>, start: &'a Path) -> Option<Vec<&'a Path>> {
    let (mut walks, mut seen) = (VecDeque::from([vec![start]]), Vec::new());
    while let Some(walk) = walks.pop_front() {
        for &next in needs[walk[walk.len() - 1]].keys() {
            let longer = [&walk[..], &[next]].concat();
            if next == start {
                return Some(longer);
            } else if !seen.contains(&next) {
                seen.push(next);
                walks.push_back(longer);
            }
        }
    }
    None
}
