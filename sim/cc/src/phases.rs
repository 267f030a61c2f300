//! `sim cc`: takes each file as far as the command line asks.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use dovetail_model::Error;

use crate::cuda_file::CudaFile;
use crate::error::{BuildError, Result};
use crate::host_tools::HostTools;
use crate::options::{Language, Options, Phase, as_path, words_of};
use crate::session::{RELEASE, Session};
use crate::toolkit::Runtime;

const ARCHITECTURES: [u32; 11] = [50, 52, 60, 61, 70, 75, 80, 86, 87, 89, 90];

/// Does what nvcc would with `arguments`, and links programs with `runtime`.
pub fn build(arguments: &[OsString], runtime: Runtime) -> dovetail_model::Result<()> {
    let options = Options::parse(&command_line(arguments)?)?;
    let text = match options.phase {
        Phase::Help => include_str!("help.txt").to_owned(),
        Phase::Version => {
            let (dovetail, (major, minor)) = (env!("CARGO_PKG_VERSION"), RELEASE);
            format!(
                "sim cc: Dovetail {dovetail}, with clang in the place of nvcc\n\
                 Cuda compilation tools, release {major}.{minor}, V{major}.{minor}.0\n"
            )
        }
        Phase::Architectures(kind) => {
            ARCHITECTURES.map(|number| format!("{kind}_{number}\n")).concat()
        }
        Phase::Toolkit => {
            let toolkit = Session::new(options, Some(runtime))?.toolkit;
            toolkit.homeless.map_or(Ok(()), Err)?;
            format!("{}\n", toolkit.folder.display())
        }
        _ => {
            let session = Session::new(options, Some(runtime))?;
            show_settings(&session);
            let sources = sources(&session.options)?;
            return Ok(Build { host: HostTools::new(&session), session: &session }.run(&sources)?);
        }
    };
    Ok(print(text.as_bytes())?)
}

/// CMake and `configure` scripts find the toolkit and the default architecture in these.
fn show_settings(session: &Session) {
    let toolkit = &session.toolkit;
    session.show(&format!("RELEASE=V{}.{}.0", RELEASE.0, RELEASE.1));
    session.show(&format!("TOP={}", toolkit.folder.display()));
    session.show(&format!("PATH={}", std::env::var("PATH").unwrap_or_default()));
    session.show(&format!("INCLUDES=\"-I{}\"", toolkit.path("include")));
    session.show(&format!("LIBRARIES=  \"-L{}\"", toolkit.path("lib64")));
    session.show(&format!("TARGET=-arch compute_{}", session.options.architecture()));
}

fn command_line(arguments: &[OsString]) -> Result<Vec<String>> {
    let from = |variable| words_of(&std::env::var(variable).unwrap_or_default(), variable);
    let mut words = from("NVCC_PREPEND_FLAGS")?;
    for argument in arguments {
        let not_text = || BuildError::usage(format!("the argument {argument:?} is not UTF-8"));
        words.push(argument.to_str().ok_or_else(not_text)?.to_owned());
    }
    words.extend(from("NVCC_APPEND_FLAGS")?);
    Ok(words)
}

/// The files that the phase works on.
fn sources(options: &Options) -> Result<Vec<(String, Language)>> {
    let (mut sources, links) = (Vec::new(), options.phase <= Phase::Archive);
    let output = options.output.as_ref().and_then(|path| std::fs::canonicalize(path).ok());
    for file in &options.files {
        match std::fs::canonicalize(file) {
            Err(cause) if !options.dry => return Err(Error::reading(file.as_ref(), cause).into()),
            Ok(path) if Some(&path) == output.as_ref() => {
                return Err(BuildError::usage(format!(
                    "the output would overwrite the input {file}"
                )));
            }
            _ => {}
        }
        match options.language_of(file)? {
            Language::Binary if !links && options.phase != Phase::DeviceLink => {}
            language => sources.push((file.clone(), language)),
        }
    }
    if sources.is_empty() && (options.libraries.is_empty() || !links) {
        return Err(BuildError::usage("there is no file to compile; see `sim cc --help`"));
    }
    if matches!(options.phase, Phase::Compile | Phase::Ptx)
        && sources.len() > 1
        && options.output.is_some()
    {
        return Err(BuildError::usage("with -c or -ptx, -o takes the output of one file alone"));
    }
    Ok(sources)
}

fn print(bytes: &[u8]) -> Result<()> {
    match std::io::stdout().write_all(bytes) {
        Err(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => {
            Err(BuildError::writing("the standard output".as_ref(), cause))
        }
        _ => Ok(()),
    }
}

struct Build<'a> {
    session: &'a Session,
    host: HostTools<'a>,
}

impl Build<'_> {
    fn run(&self, sources: &[(String, Language)]) -> Result<()> {
        let options = &self.session.options;
        match options.phase {
            Phase::Compile => sources.iter().try_for_each(|(file, language)| {
                let output = self.output(&renamed(file, "o"));
                self.object(file, *language, &output, &output)
            }),
            Phase::Ptx => sources.iter().try_for_each(|(file, _)| {
                let ptx = CudaFile::new(self.session, file).ptx()?;
                self.write(Some(&self.output(&renamed(file, "ptx"))), ptx.as_bytes())
            }),
            Phase::Preprocess | Phase::Dependencies => self.preprocess(sources),
            // The runtime links device code, so nothing is left for this object to hold.
            Phase::DeviceLink => {
                let (empty, output) =
                    (self.session.scratch_file("empty.c", b"")?, self.output("a_dlink.o"));
                self.host
                    .compile(&empty, Language::C, &["-w".into(), "-c".into(), "-o".into(), output])
                    .map(drop)
            }
            Phase::Archive => self.host.archive(&self.objects(sources)?, &self.output("a.a")),
            _ => self.host.link(&self.objects(sources)?, &self.output("a.out")),
        }
    }

    /// The path of the output, whose name is `usual` unless `-o` gives one.
    fn output(&self, usual: &str) -> String {
        let options = &self.session.options;
        let folder = Path::new(options.output_folder.as_deref().unwrap_or_default());
        as_path(options.output.as_deref().unwrap_or(&folder.join(usual).to_string_lossy()))
    }

    fn write(&self, path: Option<&String>, bytes: &[u8]) -> Result<()> {
        match path.filter(|path| !["-", "./-"].contains(&path.as_str())) {
            _ if self.session.options.dry => Ok(()),
            Some(path) => {
                std::fs::write(path, bytes).map_err(|e| BuildError::writing(path.as_ref(), e))
            }
            None => print(bytes),
        }
    }

    fn objects(&self, sources: &[(String, Language)]) -> Result<Vec<String>> {
        let object = |(file, language): &(String, Language)| {
            if *language == Language::Binary {
                return Ok(as_path(file));
            }
            let object = self.session.scratch_path(&renamed(file, "o"));
            self.object(file, *language, &object, &self.output(&renamed(file, "o")))
                .map(|()| object)
        };
        sources.iter().map(object).collect()
    }

    /// `target` is what make knows `output` as.
    fn object(&self, file: &str, language: Language, output: &str, target: &str) -> Result<()> {
        let options = &self.session.options;
        let mut flags = Vec::new();
        if options.dependencies.beside_objects {
            let beside = Path::new(target).with_extension("d").to_string_lossy().into_owned();
            let rules = as_path(options.dependencies.file.as_ref().unwrap_or(&beside));
            flags = [vec!["-MMD".into(), "-MF".into(), rules], self.rule_flags(target)].concat();
        }
        if language != Language::Cuda {
            flags.extend(["-c".into(), "-o".into(), output.into()]);
            return self.host.compile(file, language, &flags).map(drop);
        }
        let has_threads = |text: Vec<u8>| String::from_utf8_lossy(&text).contains("pragma omp");
        if options.uses_openmp() && std::fs::read(file).is_ok_and(has_threads) {
            self.session.warn(&format!(
                "OpenMP's regions in {file} run on one thread, as it is a CUDA file"
            ));
        }
        CudaFile::new(self.session, file).object(output, &flags)
    }

    /// Rules name no header of the system's or of ours, since a cache may be emptied.
    fn rule_flags(&self, target: &str) -> Vec<String> {
        let rules = &self.session.options.dependencies;
        let mut flags = vec!["-MT".to_owned(), as_path(rules.target.as_deref().unwrap_or(target))];
        flags.extend(rules.for_headers.then(|| "-MP".to_owned()));
        flags
    }

    fn preprocess(&self, sources: &[(String, Language)]) -> Result<()> {
        let (options, mut text) = (&self.session.options, Vec::new());
        let makes_rules = options.phase == Phase::Dependencies;
        for (file, language) in sources {
            let folder = Path::new(options.output_folder.as_deref().unwrap_or_default());
            let target = folder.join(renamed(file, "o"));
            let flags = match makes_rules {
                true => [vec!["-MM".into()], self.rule_flags(&target.to_string_lossy())].concat(),
                false => vec!["-E".into()],
            };
            text.extend(match language {
                Language::Cuda => CudaFile::new(self.session, file).device_output(&flags)?,
                _ => self.host.compile(file, *language, &flags)?,
            });
        }
        let rules = options.dependencies.file.as_ref().filter(|_| makes_rules);
        self.write(rules.or(options.output.as_ref()), &text)
    }
}

/// The name of `file`, without its folder and with another extension.
fn renamed(file: &str, extension: &str) -> String {
    format!("{}.{extension}", Path::new(file).file_stem().unwrap_or_default().to_string_lossy())
}
