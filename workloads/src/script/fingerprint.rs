//! A hash of all that a script may read. Where the script computes a path, that is every
//! source and data file beside it, and in or below the folders that its strings name.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use dovetail_model::Result;
use sha2::{Digest, Sha256};

use super::Script;
use super::library::{Place, option_words, resolve};
use crate::bundled;
use crate::files::{read_bytes, read_text};

const SOURCES: &[&str] = &["cl", "clh", "h", "hpp", "inc", "c", "ocl", "opencl", "cu", "cuh"];
const BINARIES: &[&str] = &["npy", "spv", "ptx"];

impl Script {
    pub fn fingerprint(&self) -> Result<String> {
        let mut hash = Sha256::new();
        let mut add = |bytes: &[u8]| hash.update(Sha256::digest(bytes));
        add(self.text.as_bytes());
        let settings = self.spec.settings.iter().map(|(_, value)| value);
        let strings: Vec<&String> = self.outline.strings.iter().chain(settings).collect();
        match &self.library.place {
            Place::Bundled(kind) => {
                let names = strings.iter().flat_map(|&name| {
                    [name.clone(), name.replace(".cl", ".spv").replace(".cu", ".ptx")]
                });
                names.filter_map(|name| bundled::file(*kind, &name)).for_each(add);
            }
            Place::Folder(folder) => {
                for path in self.inputs(&folder.join("."), &strings) {
                    add(&read_bytes(&path, self.library.limits)?);
                }
            }
        }
        Ok(hex::encode(hash.finalize()))
    }

    fn inputs(&self, folder: &Path, strings: &[&String]) -> Vec<PathBuf> {
        let named: Vec<PathBuf> = strings.iter().map(|text| resolve(folder, text)).collect();
        let mut pending: Vec<PathBuf> =
            named.iter().filter(|path| path.is_file()).cloned().collect();
        let mut include_folders: BTreeSet<PathBuf> = BTreeSet::from([folder.to_owned()]);
        include_folders.extend(named.iter().filter(|path| path.is_dir()).cloned());
        for word in strings.iter().filter_map(|text| option_words(text)).flatten() {
            include_folders.extend(word.strip_prefix("-I").map(|include| resolve(folder, include)));
        }
        if self.outline.computes_paths {
            let mut folders = include_folders.clone();
            folders.extend(
                named
                    .iter()
                    .filter(|path| !path.is_dir())
                    .filter_map(|p| p.parent())
                    .map(Path::to_owned),
            );
            let is_below = |own: &&PathBuf| {
                let real = own.canonicalize().ok().zip(folder.canonicalize().ok());
                real.is_some_and(|(own, home)| own != home && own.starts_with(home))
            };
            let below = folders.iter().filter(is_below).flat_map(walkdir::WalkDir::new).flatten();
            let below: Vec<_> =
                below.filter(|it| it.file_type().is_dir()).map(|it| it.into_path()).collect();
            folders.extend(below);
            pending.extend(
                folders.iter().flat_map(|folder| files_in(folder, &[SOURCES, BINARIES].concat())),
            );
        }

        let (mut inputs, mut seen) = (Vec::new(), BTreeSet::new());
        while let Some(path) = pending.pop() {
            if !path.canonicalize().is_ok_and(|real| seen.insert(real)) {
                continue;
            }
            if !has_extension(&path, BINARIES) {
                let beside = path.parent().map(Path::to_owned);
                let folders = || beside.iter().chain(&include_folders);
                for include in includes(&read_text(&path, self.library.limits).unwrap_or_default())
                {
                    match include {
                        Some(name) => pending
                            .extend(folders().map(|f| resolve(f, name)).filter(|p| p.is_file())),
                        None => {
                            pending.extend(folders().flat_map(|folder| files_in(folder, SOURCES)))
                        }
                    }
                }
            }
            inputs.push(path);
        }
        inputs
    }
}

/// The name in each `#include`, or `None` where a macro gives it.
fn includes(source: &str) -> impl Iterator<Item = Option<&str>> {
    source.lines().filter_map(|line| {
        let operand = line.trim_start().strip_prefix('#')?.trim_start().strip_prefix("include")?;
        Some(
            operand
                .trim_start()
                .strip_prefix(['"', '<'])
                .and_then(|name| name.split(['"', '>']).next()),
        )
    })
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|one| own.eq_ignore_ascii_case(one)))
}

fn files_in(folder: &Path, extensions: &[&str]) -> BTreeSet<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(|path| has_extension(path, extensions) && path.is_file()).collect()
}
