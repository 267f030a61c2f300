//! The capture's folder. New files are staged, so an earlier capture stays whole until they are.

use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use dovetail_model::{Error, Result};
use tempfile::TempDir;

pub(super) const SCRIPT: &str = "workload.rhai";
pub(super) const PROGRAMS: &str = "programs";
pub(super) const DATA: &str = "data";
/// How a captured script begins.
pub(super) const OPENING: &str = "// An OpenCL program, captured by `sim capture`";

pub(super) struct Folder {
    out: PathBuf,
    staging: TempDir,
}

impl Folder {
    pub fn prepare(out: &Path) -> Result<Folder> {
        let mut opening = [0; OPENING.len()];
        let read =
            File::open(out.join(SCRIPT)).and_then(|mut script| script.read_exact(&mut opening));
        let is_capture = read.is_ok() && opening == OPENING.as_bytes();
        if let Some(taken) =
            [SCRIPT, PROGRAMS, DATA].iter().map(|name| out.join(name)).find(|path| path.exists())
            && !is_capture
        {
            return Err(Error::input(format!(
                "{} is not from an earlier capture, and would be replaced; choose another --out",
                taken.display()
            )));
        }
        let stage = || {
            fs::create_dir_all(out)?;
            let staging = TempDir::with_prefix_in(".capturing-", out.canonicalize()?)?;
            fs::create_dir(staging.path().join("logs")).map(|()| staging)
        };
        Ok(Folder {
            out: out.to_owned(),
            staging: stage().map_err(|cause| Error::writing(out, cause))?,
        })
    }

    pub fn logs(&self) -> PathBuf {
        self.staged("logs")
    }

    pub fn staged(&self, name: &str) -> PathBuf {
        self.staging.path().join(name)
    }

    pub fn write(
        &self,
        name: &str,
        contents: &dyn Fn(&mut dyn Write) -> std::io::Result<()>,
    ) -> Result<()> {
        let path = self.staged(name);
        let write = || {
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            let mut file = BufWriter::new(File::create(&path)?);
            contents(&mut file)?;
            file.flush()
        };
        write().map_err(|cause| Error::writing(&self.out.join(name), cause))
    }

    /// Moves the staged files into place, and gives the script's path.
    pub fn commit(&self) -> Result<PathBuf> {
        let rename = |from: &Path, to: &Path| match from.exists() {
            true => fs::rename(from, to).map_err(|cause| Error::writing(to, cause)),
            false => Ok(()),
        };
        let aside = [SCRIPT, PROGRAMS, DATA]
            .map(|it| (self.out.join(it), self.staged(&format!("earlier-{it}"))));
        let into_place = [PROGRAMS, DATA, SCRIPT].map(|it| (self.staged(it), self.out.join(it)));
        let moves = [aside, into_place].concat();
        for (done, (from, to)) in moves.iter().enumerate() {
            if let Err(error) = rename(from, to) {
                moves[..done].iter().rev().for_each(|(from, to)| drop(rename(to, from)));
                return Err(error);
            }
        }
        Ok(self.out.join(SCRIPT))
    }
}
