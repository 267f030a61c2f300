//! Launches and blocks as the engine sees them: each is a [`Work`], run by its kernel's executor.

use std::sync::Arc;

use dovetail_ir::Argument;
use dovetail_ir::access::Footprints;
use dovetail_model::{
    Access, Context, Error, Explanation, NdRange, Region, Result, Shape, Stop, Work,
};

use crate::accelerators::Executor;
use crate::allocations::Allocations;
use crate::bind::{BindError, bind, resize};
use crate::bind_grid::{Grid, bind_grid};
use crate::block::Block;
use crate::kernel::Kernel;
use crate::launch::Launch;
use crate::{exec, reference};

impl Kernel {
    /// A launch over `range`. `variables` is the buffer of [`Program::variables`](crate::Program::variables).
    pub fn bind(
        &self,
        range: NdRange,
        arguments: &[Argument],
        variables: Option<Region>,
    ) -> Result<Arc<dyn Work>> {
        let launch = bind(self, range, arguments, variables);
        self.work(launch)
    }

    /// A launch of a CUDA kernel. Each argument is the bytes of its parameter, and `allocations` has
    /// all that pointers may lead into, the program's variables included.
    pub fn bind_grid(
        &self,
        grid: Grid,
        arguments: &[Vec<u8>],
        allocations: &Allocations,
    ) -> Result<Arc<dyn Work>> {
        self.work(bind_grid(self, grid, arguments, allocations))
    }

    fn work(&self, launch: Result<Arc<Launch>, BindError>) -> Result<Arc<dyn Work>> {
        launch
            .map(HostLaunch::work)
            .map_err(|cause| Error::input(format!("kernel `{}`: {cause}", self.info().name)))
    }
}

struct HostLaunch {
    launch: Arc<Launch>,
    footprints: Footprints,
}

impl HostLaunch {
    fn work(launch: Arc<Launch>) -> Arc<dyn Work> {
        Arc::new(HostLaunch { launch, footprints: Footprints::default() })
    }
}

impl Work for HostLaunch {
    fn shape(&self) -> &Shape {
        &self.launch.shape
    }

    fn start(&self, group: u32, context: &mut Context<'_>) -> Stop {
        let launch = &self.launch;
        match launch.kernel.execution.executor {
            Executor::Reference => reference::start(launch, &launch.words, group, context),
            Executor::Fast(_) => exec::start_with_helpers(launch, group, context),
        }
    }

    fn symbol(&self) -> Option<&Arc<str>> {
        self.launch.kernel.symbol()
    }

    fn static_footprint(&self, group: u32, footprint: &mut Vec<Access>) {
        self.footprints.of_group(&*self.launch, group, footprint);
    }

    fn explain(&self) -> Option<Explanation> {
        Some(self.footprints.explain(&*self.launch))
    }

    fn compiled_for(&self, sizes: &[u32]) -> Arc<dyn Work> {
        HostLaunch::work(resize(&self.launch, sizes))
    }
}

impl Work for Block {
    fn shape(&self) -> &Shape {
        &self.launch.shape
    }

    fn start(&self, group: u32, context: &mut Context<'_>) -> Stop {
        match self.launch.kernel.execution.executor {
            Executor::Reference => reference::start(&self.launch, &self.words, group, context),
            Executor::Fast(_) => exec::start(&self.launch, &self.words, group, context),
        }
    }

    /// Only the host's launches go through the kernel cache.
    fn compiled_for(&self, _: &[u32]) -> Arc<dyn Work> {
        Arc::new(self.clone())
    }
}
