//! The programs and data that a script reads, each built or loaded once for all passes.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use dovetail_kernel::{Program, join_options};
use dovetail_model::{Element, Error, Limits, Result, trace};

use crate::files::{read_bytes, read_text};
use crate::{Kind, bundled, npy};

/// A program that a script has built.
pub(super) struct LoadedProgram {
    /// Its options have absolute include folders. Its source is the `.cl` file, if there is one.
    pub code: Arc<trace::Program>,
    pub program: Program,
}

impl LoadedProgram {
    fn new(path: PathBuf, source: Option<String>, module: &[u8], options: String) -> Result<Self> {
        let program = Program::from_spirv_with_options(module, &options)?;
        let spirv = Some(module.into());
        let code = Arc::new(trace::Program { path, options, source, spirv, ..Default::default() });
        Ok(LoadedProgram { code, program })
    }

    fn of_ptx(path: PathBuf, ptx: String, options: String) -> Result<Self> {
        let is_ptx = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("ptx"));
        let program = match path.file_name().filter(|_| is_ptx) {
            Some(name) => Program::from_ptx_file(&ptx, &name.to_string_lossy())?,
            None => Program::from_ptx(&ptx)?,
        };
        let ptx = Some(ptx);
        let code = Arc::new(trace::Program { path, options, ptx, ..Default::default() });
        Ok(LoadedProgram { code, program })
    }
}

/// Elements on the host, which a script can pass on without copying them.
#[derive(Clone)]
pub(super) struct Data {
    pub element: Element,
    pub bytes: Arc<[u8]>,
}

/// What a script's paths are relative to.
pub(super) enum Place {
    Folder(PathBuf),
    Bundled(Kind),
}

/// The file and the options of each unit, and the linker's options if they are linked.
type Request = (Vec<(String, String)>, Option<String>);

pub(crate) struct Library {
    pub(super) place: Place,
    pub(super) limits: Limits,
    programs: Mutex<HashMap<Request, Arc<LoadedProgram>>>,
    loaded: Mutex<Loaded>,
}

#[derive(Default)]
struct Loaded {
    by_path: HashMap<String, Data>,
    bytes: u64,
    files: BTreeSet<PathBuf>,
}

impl Library {
    pub(super) fn new(place: Place, limits: Limits) -> Library {
        Library { place, limits, programs: Mutex::default(), loaded: Mutex::default() }
    }

    pub fn loaded_files(&self) -> Vec<PathBuf> {
        let programs = self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        let built = programs
            .values()
            .flat_map(|it| it.code.units.iter().chain([&*it.code]))
            .map(|it| &it.path)
            .filter(|_| matches!(self.place, Place::Folder(_)));
        self.loaded
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .files
            .iter()
            .chain(built)
            .cloned()
            .collect()
    }

    pub(super) fn build(&self, file: &str, options: &str) -> Result<Arc<LoadedProgram>> {
        self.once((vec![(file.to_owned(), options.to_owned())], None), &|| match &self.place {
            Place::Folder(folder) => self.compile(folder, file, options),
            Place::Bundled(kind) => precompiled(*kind, file, options),
        })
    }

    /// Each of `units` is a file and its options.
    pub(super) fn link(
        &self,
        units: &[(String, String)],
        options: &str,
    ) -> Result<Arc<LoadedProgram>> {
        let Place::Folder(folder) = &self.place else {
            return Err(Error::input("a bundled workload cannot link programs"));
        };
        self.once((units.to_vec(), Some(options.to_owned())), &|| {
            let (mut sources, mut traced) = (Vec::new(), Vec::new());
            for (file, options) in units {
                let (path, options) =
                    (resolve(folder, file), with_absolute_includes(options, folder)?);
                let source = String::from_utf8(read_bytes(&path, self.limits)?).ok();
                sources
                    .push(dovetail_spirv::Unit { source: path.clone(), options: options.clone() });
                traced.push(trace::Program { path, options, source, ..Default::default() });
            }
            let module = dovetail_spirv::link(&sources, options)?;
            let mut linked =
                LoadedProgram::new(traced[0].path.clone(), None, &module, String::new())?;
            Arc::make_mut(&mut linked.code).units = traced;
            Ok(linked)
        })
    }

    fn once(
        &self,
        request: Request,
        make: &dyn Fn() -> Result<LoadedProgram>,
    ) -> Result<Arc<LoadedProgram>> {
        let mut programs = self.programs.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(built) = programs.get(&request) {
            return Ok(built.clone());
        }
        let built = Arc::new(make()?);
        programs.insert(request, built.clone());
        Ok(built)
    }

    fn compile(&self, folder: &Path, file: &str, options: &str) -> Result<LoadedProgram> {
        let path = resolve(folder, file);
        let options = with_absolute_includes(options, folder)?;
        let is = |kind: &str| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(kind));
        if is("cu") || is("ptx") {
            let text = read_text(&path, self.limits)?;
            let ptx = if is("cu") { dovetail_cc::compile(&path, &options)? } else { text };
            return LoadedProgram::of_ptx(path, ptx, options).map_err(|error| error.at(file));
        }
        let (source, module) = if is("spv") {
            let source = read_text(&path.with_extension("cl"), self.limits).ok();
            (source, read_bytes(&path, self.limits)?)
        } else {
            (Some(read_text(&path, self.limits)?), dovetail_kernel::compile(&path, &options)?)
        };
        LoadedProgram::new(path, source, &module, options).map_err(|error| error.at(file))
    }

    pub(super) fn load(&self, file: &str) -> Result<Data> {
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(data) = loaded.by_path.get(file) {
            return Ok(data.clone());
        }
        let (path, array) = match &self.place {
            Place::Folder(folder) => {
                let path = resolve(folder, file);
                let (opened, len) = crate::files::open_whole(&path, self.limits)?;
                loaded.files.insert(path.clone());
                (path, npy::read(opened, len))
            }
            Place::Bundled(kind) => {
                let bytes = embedded(*kind, file)?;
                (PathBuf::from(file), npy::read(bytes, bytes.len() as u64))
            }
        };
        let array = array.map_err(|cause| Error::reading(&path, cause))?;
        let data = Data { element: array.element, bytes: array.bytes };
        // What does not fit is read again, so that keeping files cannot double a run's memory.
        if loaded.bytes + data.bytes.len() as u64 <= self.limits.buffer_bytes / 4 {
            loaded.bytes += data.bytes.len() as u64;
            loaded.by_path.insert(file.to_owned(), data.clone());
        }
        Ok(data)
    }
}

/// The path that a script in `folder` means by `file`, with either system's separators.
pub(super) fn resolve(folder: &Path, file: &str) -> PathBuf {
    folder.join(file.replace('\\', "/"))
}

fn embedded(kind: Kind, file: &str) -> Result<&'static [u8]> {
    bundled::file(kind, file).ok_or_else(|| Error::reading(Path::new(file), "it is not bundled"))
}

fn precompiled(kind: Kind, file: &str, options: &str) -> Result<LoadedProgram> {
    if !["", "-cl-std=CL2.0 -g"].contains(&options) {
        return Err(Error::input(format!("the bundled {file} is not compiled with `{options}`")));
    }
    let stem = file.rsplit_once('.').map_or(file, |(stem, _)| stem);
    let text =
        |name: String| embedded(kind, &name).map(|it| String::from_utf8_lossy(it).into_owned());
    if file.ends_with(".cu") || file.ends_with(".ptx") {
        return LoadedProgram::of_ptx(file.into(), text(format!("{stem}.ptx"))?, String::new());
    }
    let source = text(format!("{stem}.cl"))?;
    let module = embedded(kind, &format!("{stem}.spv"))?;
    LoadedProgram::new(file.into(), Some(source), module, options.to_owned())
}

/// The words of `options`, with each `-I` joined to its folder.
pub(super) fn option_words(options: &str) -> Option<Vec<String>> {
    let mut words = shlex::split(options)?.into_iter();
    let next = || match words.next()? {
        word if word == "-I" => Some(format!("-I{}", words.next().unwrap_or_default())),
        word => Some(word),
    };
    Some(std::iter::from_fn(next).collect())
}

fn with_absolute_includes(options: &str, folder: &Path) -> Result<String> {
    if !options.contains("-I") {
        return Ok(options.to_owned());
    }
    let malformed = || Error::input(format!("a quote is not closed in the options `{options}`"));
    let mut words = option_words(options).ok_or_else(malformed)?;
    for word in &mut words {
        if let Some(include) = word.strip_prefix("-I") {
            let path = resolve(folder, include).join(".");
            let path = std::path::absolute(&path).map_err(|cause| Error::reading(&path, cause))?;
            *word = format!("-I{}", path.display());
        }
    }
    Ok(join_options(&words))
}
