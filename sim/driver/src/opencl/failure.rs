//! Why a call fails: the code that the program gets, and what its user is told.

use dovetail_model::Error;
use opencl_sys::{CL_INVALID_OPERATION, CL_INVALID_VALUE, CL_OUT_OF_RESOURCES};

use crate::process::BadAddress;

pub type Result<T = (), E = Failure> = std::result::Result<T, E>;

#[derive(Debug)]
pub struct Failure {
    pub code: i32,
    pub cause: Cause,
    /// The object that the call gives all the same, as a failed link does for its log.
    pub made: u64,
}

#[derive(Debug)]
pub enum Cause {
    /// The code says it all, and programs provoke such errors on purpose.
    Plain,
    /// It is worth a warning.
    Told(String),
    /// A GPU would have done it, so the run must not pass for a good one.
    Refused(String),
}

impl Failure {
    pub fn told(code: i32, cause: impl ToString) -> Failure {
        Failure { code, cause: Cause::Told(cause.to_string()), made: 0 }
    }

    pub fn refused(code: i32, cause: impl ToString) -> Failure {
        Failure { code, cause: Cause::Refused(cause.to_string()), made: 0 }
    }

    pub fn bad_address(code: i32) -> Failure {
        Failure::told(code, "it was given memory that the program does not have")
    }

    /// For `what` the platform does not advertise.
    pub fn lacking(what: &str) -> Failure {
        Failure::told(CL_INVALID_OPERATION, lacks(what))
    }
}

pub fn lacks(what: &str) -> String {
    format!("the simulated platform has no {what}")
}

impl From<i32> for Failure {
    fn from(code: i32) -> Failure {
        Failure { code, cause: Cause::Plain, made: 0 }
    }
}

impl From<BadAddress> for Failure {
    fn from(_: BadAddress) -> Failure {
        Failure::bad_address(CL_INVALID_VALUE)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Failure {
        match error {
            // The session has told of it.
            Error::Program(_) => CL_OUT_OF_RESOURCES.into(),
            error => Failure::refused(CL_OUT_OF_RESOURCES, error),
        }
    }
}

/// Fails with `code` unless `condition` holds.
pub fn require(condition: bool, code: i32) -> Result {
    if condition { Ok(()) } else { Err(code.into()) }
}
