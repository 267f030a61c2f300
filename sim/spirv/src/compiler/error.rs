//! Why a program was not compiled.

use std::path::{Path, PathBuf};

use dovetail_ir::ReadError;
use dovetail_model::Error;

pub type Result<T> = std::result::Result<T, BuildError>;

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error("in the build options `{options}`: {cause}")]
    Options { options: String, cause: String },
    #[error("DOVETAIL_LLVM must be a major version of LLVM, such as 19")]
    Version,
    #[error("cannot read {file}: {cause}")]
    Unreadable { file: PathBuf, cause: String },
    #[error("{file} does not compile:\n{message}")]
    Invalid { file: PathBuf, message: String },
    #[error("the program does not link: {0}")]
    Unlinkable(String),
    #[error("{file} uses what llvm-spirv cannot translate:\n{message}")]
    Untranslatable { file: PathBuf, message: String },
    #[error("compiling {file} is past the limit of {limit}")]
    Limit { file: PathBuf, limit: &'static str },
    #[error(transparent)]
    Module(#[from] ReadError),
    #[error(
        "compiling OpenCL C needs clang and llvm-spirv of {version}, and PATH has {seen}. \
         Install them with: {command}"
    )]
    NoCompiler { version: String, seen: String, command: String },
    #[error("compiling {language} needs clang {version} on PATH. Install it with: {command}")]
    NoClang { language: &'static str, version: String, command: String },
    #[error("cannot run {program}: {cause}")]
    BrokenCompiler { program: PathBuf, cause: String },
    #[error("{translator} mistranslated {file}: {loss}; set DOVETAIL_LLVM to another version")]
    Mistranslated { translator: PathBuf, file: PathBuf, loss: String },
    #[error("cannot write {folder}: {cause}")]
    Scratch { folder: PathBuf, cause: String },
}

impl BuildError {
    pub fn unreadable(file: &Path, cause: impl ToString) -> BuildError {
        BuildError::Unreadable { file: file.to_owned(), cause: cause.to_string() }
    }

    pub fn scratch(cause: impl ToString) -> BuildError {
        BuildError::Scratch { folder: std::env::temp_dir(), cause: cause.to_string() }
    }
}

impl From<BuildError> for Error {
    fn from(error: BuildError) -> Error {
        use BuildError::*;
        match error {
            NoCompiler { .. }
            | NoClang { .. }
            | BrokenCompiler { .. }
            | Mistranslated { .. }
            | Scratch { .. } => Error::System(error.to_string()),
            _ => Error::input(error),
        }
    }
}
