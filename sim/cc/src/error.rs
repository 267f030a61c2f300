//! Why a program was not built.

use std::path::{Path, PathBuf};

use dovetail_model::Error;

pub type Result<T> = std::result::Result<T, BuildError>;

#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error("{0}")]
    Usage(String),
    #[error("`{flag}` cannot be used: {reason}")]
    Refused { flag: String, reason: &'static str },
    #[error("{file} does not compile:\n{message}")]
    Invalid { file: String, message: String },
    #[error("{file} does not link:\n{message}")]
    Unlinked { file: String, message: String },
    #[error("compiling {file} is past the limit of {limit}")]
    Limit { file: String, limit: &'static str },
    #[error("cannot run {program}: {cause}")]
    BrokenTool { program: PathBuf, cause: String },
    #[error(transparent)]
    Other(#[from] Error),
}

impl BuildError {
    pub fn usage(message: impl ToString) -> BuildError {
        BuildError::Usage(message.to_string())
    }

    pub fn writing(path: &Path, cause: impl std::fmt::Display) -> BuildError {
        Error::writing(path, cause).into()
    }
}

impl From<BuildError> for Error {
    fn from(error: BuildError) -> Error {
        match error {
            BuildError::Other(error) => error,
            BuildError::BrokenTool { .. } => Error::System(error.to_string()),
            _ => Error::input(error),
        }
    }
}
