//! A sequence of launches as a CUDA graph.

use super::launch::Launch;
use super::modules::Kernel;
use super::runtime::{self, Code, address_mut, get, own, read};

const RELAXED: u64 = 2;

pub struct Graph {
    /// The nodes belong to the source, and name those of the executable.
    source: u64,
    executable: u64,
    nodes: Vec<u64>,
    pub launches: Vec<Launch>,
}

impl Graph {
    /// Captures `launches` in `stream`, which is the library's own.
    pub fn build(launches: Vec<Launch>, kernels: &[Kernel], stream: u64) -> Result<Graph, Code> {
        own("cudaStreamBeginCapture", &[stream, RELAXED])?;
        let node = |launch: &Launch| match launch.send(&kernels[launch.kernel].facts, stream) {
            0 => last_node(stream),
            code => Err(code),
        };
        let nodes: Result<_, _> = launches.iter().map(node).collect();
        let mut graph = Graph { source: 0, executable: 0, nodes: Vec::new(), launches };
        let ended = own("cudaStreamEndCapture", &[stream, address_mut(&mut graph.source)]);
        graph.nodes = nodes.inspect_err(|_| _ = runtime::call("cudaGetLastError", &[]))?;
        ended?;
        graph.executable = get("cudaGraphInstantiateWithFlags", &[graph.source, 0])?;
        Ok(graph)
    }

    /// Changes the grids and the arguments to those of `launches`, which have the same kernels.
    pub fn update(&mut self, launches: &[Launch], kernels: &[Kernel]) -> Result<(), Code> {
        for ((old, new), node) in self.launches.iter_mut().zip(launches).zip(&self.nodes) {
            if old != new {
                new.replace(&kernels[new.kernel].facts, self.executable, *node)?;
                old.clone_from(new);
            }
        }
        Ok(())
    }

    pub fn replay(&self, stream: u64) -> Result<(), Code> {
        own("cudaGraphLaunch", &[self.executable, stream])
    }
}

impl Drop for Graph {
    /// The runtime keeps a graph that is still running.
    fn drop(&mut self) {
        let parts = [("cudaGraphExecDestroy", self.executable), ("cudaGraphDestroy", self.source)];
        for (destroy, handle) in parts.into_iter().filter(|(_, handle)| *handle != 0) {
            let _ = own(destroy, &[handle]);
        }
    }
}

fn last_node(stream: u64) -> Result<u64, Code> {
    const OF_12: &str = "cudaStreamGetCaptureInfo_v3";
    let name = if runtime::function(OF_12).is_some() { OF_12 } else { "cudaStreamGetCaptureInfo" };
    // The status, the capture's id, its graph, the last nodes, their edges and their number.
    let mut results = [0u64; 6];
    let first = address_mut(&mut results);
    own(name, &[stream, first, first + 8, first + 16, first + 24, first + 32, first + 40])?;
    if results[5] == 1 { Ok(read(results[3])) } else { Err(runtime::INVALID_VALUE) }
}
