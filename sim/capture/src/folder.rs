//! The capture's folder. New files are staged, so an earlier capture stays whole until they are.

use std::fs::{self, File};
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use dovetail_model::{Error, Result};
use tempfile::TempDir;

pub(crate) const SCRIPT: &str = "workload.rhai";
pub(crate) const PROGRAMS: &str = "programs";
pub(crate) const DATA: &str = "data";
/// The first line of a captured script has this, after the kind of program.
pub(crate) const MARK: &str = " program, captured by `sim capture`";

/// Where a capture goes.
pub struct Folder {
    out: PathBuf,
    staging: TempDir,
}

impl Folder {
    /// Makes `out` if need be. Refuses one where files other than an earlier capture's would be replaced.
    pub fn prepare(out: &Path) -> Result<Folder> {
        let mut opening = Vec::new();
        let read =
            File::open(out.join(SCRIPT)).and_then(|it| it.take(64).read_to_end(&mut opening));
        let begins = |kind: &&str| opening.starts_with(format!("// {kind}{MARK}").as_bytes());
        let is_capture = read.is_ok() && ["An OpenCL", "A CUDA"].iter().any(begins);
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
            fs::create_dir(staging.path().join("scratch")).map(|()| staging)
        };
        Ok(Folder {
            out: out.to_owned(),
            staging: stage().map_err(|cause| Error::writing(out, cause))?,
        })
    }

    /// An absolute folder on the same disk for temporary files, which lasts as long as this.
    pub fn scratch(&self) -> PathBuf {
        self.staged("scratch")
    }

    pub(crate) fn staged(&self, name: &str) -> PathBuf {
        self.staging.path().join(name)
    }

    pub(crate) fn write(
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
    pub(crate) fn commit(&self) -> Result<PathBuf> {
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
