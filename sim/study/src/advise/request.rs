//! What a search for a plan is asked for.

use dovetail_plan::Choice;
use dovetail_policies::planned::Application;

/// What a plan may use, and what it is for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Request {
    /// The choices besides barriers.
    pub using: Vec<Choice>,
    /// The launches of the real run under `sim apply`, which decide whether its graphs pay. A
    /// workload with as many or more is taken for the whole run.
    pub launches: u32,
}

impl Default for Request {
    fn default() -> Request {
        Request { using: Choice::ALL.to_vec(), launches: Application::USUAL_LAUNCHES }
    }
}
