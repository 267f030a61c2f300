//! A program of a trace as files, and the options with which Dovetail can build those.

use std::fs;
use std::path::{Component, Path};

use dovetail_kernel::join_options;
use dovetail_model::trace::Program;
use dovetail_model::{Error, Result};
use dovetail_spirv::Unit;

use crate::literals::quoted;

/// The language that has every feature which drivers allow without being asked.
const RICHEST_LANGUAGE: &str = "-cl-std=CL3.0";

/// Compiles an OpenCL program as a capture would, from its source, its units or its SPIR-V.
pub fn compile(program: &Program) -> Result<Vec<u8>> {
    in_scratch(program, &Sources::spirv)
}

/// Compiles a unit, which may use what other units define, and only tells whether that worked.
pub fn check(unit: &Program) -> Result<()> {
    in_scratch(unit, &|sources, root| {
        sources.units(root).iter().try_for_each(dovetail_spirv::check_unit)
    })
}

fn in_scratch<T>(program: &Program, build: &dyn Fn(&Sources, &Path) -> Result<T>) -> Result<T> {
    let root = tempfile::tempdir().map_err(|cause| Error::writing(&std::env::temp_dir(), cause))?;
    let sources = Sources::write(program, root.path(), "source", "program")?;
    let built = sources.first_that(&|sources| build(sources, root.path()));
    built.map(|(_, built)| built).map_err(|error| without(&root.path().join("source"), error))
}

/// `error` as if the files that it names were not in `folder`.
pub(crate) fn without(folder: &Path, error: Error) -> Error {
    match error {
        Error::Input(text) => {
            Error::Input(text.replace(&folder.join("").display().to_string(), ""))
        }
        other => other,
    }
}

/// The files of a program. Their paths start from a root, which for a capture is its folder.
#[derive(Clone, PartialEq)]
pub(crate) struct Sources {
    files: Vec<Source>,
    /// The options of the linker, if the program was linked.
    link: Option<String>,
    /// The driver's macros that had to be left out.
    pub dropped: Vec<String>,
}

#[derive(Clone, PartialEq)]
struct Source {
    path: String,
    driver_macros: Vec<String>,
    options: Vec<String>,
}

impl Sources {
    /// Writes the files into `folder` under `root`. The main ones are called after `stem`.
    pub fn write(program: &Program, root: &Path, folder: &str, stem: &str) -> Result<Sources> {
        let mut units = Vec::new();
        collect_units(program, &mut units);
        let files = match units[..] {
            [only] => vec![Source::write(only, root, folder, stem)?],
            _ => (units.iter().enumerate())
                .map(|(n, unit)| {
                    Source::write(unit, root, &format!("{folder}/{n}"), &format!("{stem}_{n}"))
                })
                .collect::<Result<_>>()?,
        };
        let is_linked =
            files.len() > 1 || !(program.units.is_empty() || program.options.is_empty());
        Ok(Sources { files, link: is_linked.then(|| program.options.clone()), dropped: Vec::new() })
    }

    fn units(&self, root: &Path) -> Vec<Unit> {
        let unit =
            |file: &Source| Unit { source: root.join(&file.path), options: file.options(".") };
        self.files.iter().map(unit).collect()
    }

    fn spirv(&self, root: &Path) -> Result<Vec<u8>> {
        match (&self.link, &self.units(root)[..]) {
            (None, [Unit { source, .. }]) if source.extension() == Some("spv".as_ref()) => {
                fs::read(source).map_err(|cause| Error::reading(source, cause))
            }
            (None, [Unit { source, options }]) => dovetail_spirv::compile(source, options),
            (link, units) => dovetail_spirv::link(units, link.as_deref().unwrap_or_default()),
        }
    }

    pub fn load(&self, root: &Path) -> Result<dovetail_kernel::Program> {
        let path = root.join(&self.files[0].path);
        if path.extension() != Some("ptx".as_ref()) {
            return dovetail_kernel::Program::from_spirv(&self.spirv(root)?);
        }
        let text = fs::read_to_string(&path).map_err(|cause| Error::reading(&path, cause))?;
        dovetail_kernel::Program::from_ptx(&text)
    }

    /// The script's call that builds it, with a map of `settings` unless there are none.
    pub fn call(&self, settings: &[String]) -> String {
        let path_and_options = |file: &Source| {
            let folder = file.path.rsplit_once('/').map_or(".", |(folder, _)| folder);
            (quoted(&file.path), file.options(folder))
        };
        let (start, options) = match &self.link {
            Some(options) => {
                let units = self.files.iter().map(path_and_options);
                let units = units.map(|(path, options)| format!("[{path}, {}]", quoted(&options)));
                (format!("link([{}]", units.collect::<Vec<_>>().join(", ")), options.clone())
            }
            None => {
                let (path, options) = path_and_options(&self.files[0]);
                (format!("build({path}"), options)
            }
        };
        match (options.is_empty(), settings.is_empty()) {
            (true, true) => format!("{start})"),
            (_, true) => format!("{start}, {})", quoted(&options)),
            _ => format!("{start}, {}, #{{ {} }})", quoted(&options), settings.join(", ")),
        }
    }

    pub fn is_linked(&self) -> bool {
        self.link.is_some()
    }

    /// The first of the [variants](Sources::variants) for which `build` works, or else the error of
    /// the first.
    pub fn first_that<T>(&self, build: &dyn Fn(&Sources) -> Result<T>) -> Result<(Sources, T)> {
        let error = match build(self) {
            Ok(built) => return Ok((self.clone(), built)),
            Err(error @ Error::Input(_)) => error,
            Err(error) => return Err(error),
        };
        let mut others = self.variants().into_iter().skip(1);
        others.find_map(|it| build(&it).ok().map(|built| (it, built))).ok_or(error)
    }

    /// These sources, and then the same as other drivers would take them. Drivers differ in whether
    /// quotes are part of a `-D`, and in their default language. Last come those with fewer of the
    /// driver's macros, which may lead to code for its own extensions.
    fn variants(&self) -> Vec<Sources> {
        let portable = |word: &str| word.starts_with("-U") || word.starts_with("-D__OPENCL_");
        let levels: [&dyn Fn(&str) -> bool; 3] = [&|_| true, &portable, &|_| false];
        let mut variants = Vec::new();
        for keeps in levels {
            for (unquoted, richest) in [(false, false), (true, false), (false, true), (true, true)]
            {
                let mut variant = self.clone();
                for file in variant.files.iter_mut().filter(|file| file.path.ends_with(".cl")) {
                    variant.dropped.extend(file.driver_macros.extract_if(.., |it| !keeps(it)));
                    file.vary(unquoted, richest);
                }
                if !variants.contains(&variant) {
                    variants.push(variant);
                }
            }
        }
        variants
    }
}

fn collect_units<'a>(program: &'a Program, units: &mut Vec<&'a Program>) {
    units.extend(program.units.is_empty().then_some(program));
    program.units.iter().for_each(|unit| collect_units(unit, units));
}

impl Source {
    fn write(program: &Program, root: &Path, folder: &str, stem: &str) -> Result<Source> {
        let put = |name: &str, bytes: &[u8]| {
            if !Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
                return Err(Error::input(format!("a header cannot be called `{name}`")));
            }
            let path = root.join(folder).join(name);
            let made = fs::create_dir_all(path.parent().unwrap_or(root));
            made.and_then(|()| fs::write(&path, bytes))
                .map_err(|cause| Error::writing(&path, cause))
        };
        let (extension, bytes) = match (&program.ptx, &program.spirv) {
            (Some(ptx), _) => ("ptx", ptx.as_bytes().to_vec()),
            (_, Some(module)) => {
                ("spv", dovetail_spirv::specialise(&module.load()?, &program.specialisations)?)
            }
            _ => ("cl", program.source.clone().unwrap_or_default().into_bytes()),
        };
        let mut name = format!("{stem}.{extension}");
        while program.headers.iter().any(|(header, _)| header.eq_ignore_ascii_case(&name)) {
            name = format!("{name}.{extension}");
        }
        put(&name, &bytes)?;
        program.headers.iter().try_for_each(|(name, text)| put(name, text.as_bytes()))?;
        let unclosed = || Error::input(format!("a quote is not closed in `{}`", program.options));
        Ok(Source {
            path: format!("{folder}/{name}"),
            driver_macros: program.driver_macros.clone(),
            options: shlex::split(&program.options).ok_or_else(unclosed)?,
        })
    }

    /// The compiler finds the file's own folder at `.`, and a script at its path.
    fn options(&self, own_folder: &str) -> String {
        let words = self.driver_macros.iter().chain(&self.options);
        let moved =
            |word: &String| if word == "-I." { format!("-I{own_folder}") } else { word.clone() };
        join_options(&words.map(moved).collect::<Vec<_>>())
    }

    fn vary(&mut self, unquoted: bool, richest: bool) {
        for word in self.options.iter_mut().filter(|word| unquoted && word.starts_with("-D")) {
            *word = shlex::split(word).map_or(word.clone(), |parts| parts.join(" "));
        }
        if richest && !self.options.iter().any(|word| word.starts_with("-cl-std=")) {
            self.options.push(RICHEST_LANGUAGE.to_owned());
        }
    }
}
