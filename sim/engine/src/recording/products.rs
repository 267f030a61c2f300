//! Whether a launch multiplies on tensor cores.

use dovetail_model::{GroupId, Tensor};

use super::contents::{RecordedLaunch, Recording};
use super::recorded::GroupCosts;

/// Every product of one warp starts a chain, and every product of a warpgroup reads local memory.
const PRODUCTS: [Tensor; 2] = [Tensor::Chained, Tensor::OperandPasses];

impl Recording {
    /// Whether the first group of `launch`, which is one of its own, ran a product on tensor cores.
    pub fn uses_tensor_cores(&self, launch: &RecordedLaunch) -> bool {
        let has_products = |id| match &self.commands[self.command_of(GroupId(id))].costs {
            GroupCosts::Profiles(all) => {
                all.get(0).is_some_and(|(it, _)| PRODUCTS.iter().any(|&kind| it.tensor(kind) > 0.0))
            }
            _ => false,
        };
        launch.ids.clone().next().is_some_and(has_products)
    }
}
