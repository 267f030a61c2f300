//! How an interpreter's loop ends.

use dovetail_model::{GridControl, Spin};

use crate::fault::ProgramFault;

/// What the program did to end a slice. Each stands for the [`Stop`](dovetail_model::Stop) of its name.
pub enum Halt {
    Done,
    Shared,
    Spent,
    Control(GridControl),
    Parked(Box<Spin>),
    Fault(Box<ProgramFault>),
}

impl From<Box<ProgramFault>> for Halt {
    fn from(fault: Box<ProgramFault>) -> Halt {
        Halt::Fault(fault)
    }
}

pub type Step = Result<(), Halt>;

/// Whether a group has stopped at a trigger, and at a wait.
#[derive(Default)]
pub struct Passed([bool; 2]);

impl Passed {
    /// Stops the slice, unless the group has passed such a `control` before.
    pub fn pass(&mut self, control: GridControl) -> Step {
        match std::mem::replace(&mut self.0[control as usize], true) {
            true => Ok(()),
            false => Err(Halt::Control(control)),
        }
    }
}

/// Whether the time has come for the access before which a group last stopped.
pub struct Admission(pub bool);

impl Admission {
    /// Comes before what other groups may see. Stops the slice, unless it began for this.
    #[inline]
    pub fn require(&mut self) -> Step {
        if std::mem::take(&mut self.0) { Ok(()) } else { Err(Halt::Shared) }
    }
}
