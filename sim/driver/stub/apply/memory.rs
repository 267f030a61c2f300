//! The program's allocations, and whether a launch stays within those of the device.

use std::collections::BTreeMap;

use super::messages::{Allocation, Facts};
use super::runtime::{Words, read};

/// The size of each allocation, by its address.
#[derive(Default)]
pub struct Ranges(pub BTreeMap<u64, u64>);

impl Ranges {
    /// Whether `address` lies in one, or at its end.
    pub fn holds(&self, address: u64) -> bool {
        self.0.range(..=address).next_back().is_some_and(|(start, len)| address - start <= *len)
    }
}

#[derive(Default)]
pub struct Memory {
    pub device: Ranges,
    /// What both the host and kernels can reach: pinned, registered and managed memory.
    pub shared: Ranges,
    /// The addresses of those, in the order in which they were allocated.
    order: Vec<u64>,
    /// Whether another process can reach some of the device's.
    is_exported: bool,
}

impl Memory {
    /// Notes what a call that has succeeded did.
    pub fn note(&mut self, name: &str, a: &Words) {
        let device = &mut self.device.0;
        match name {
            "cudaMalloc" | "cudaMallocAsync" | "cudaMallocFromPoolAsync" => {
                device.insert(read(a[0]), a[1]);
            }
            "cudaMallocPitch" => _ = device.insert(read(a[0]), read::<u64>(a[1]) * a[3]),
            "cudaMalloc3D" => {
                let ([address, pitch], [_, height, depth]) = (read(a[0]), read::<[u64; 3]>(a[1]));
                device.insert(address, pitch * height * depth);
            }
            "cudaMallocHost" | "cudaHostAlloc" | "cudaMallocManaged" => {
                self.share(read(a[0]), a[1])
            }
            "cudaHostRegister" => self.share(a[0], a[1]),
            "cudaIpcGetMemHandle" | "cudaIpcOpenMemHandle" | "cudaMemPoolExportPointer" => {
                self.is_exported = true;
            }
            _ => {}
        }
    }

    pub fn share(&mut self, address: u64, bytes: u64) {
        self.order.retain(|known| *known != address && self.shared.0.contains_key(known));
        self.order.push(address);
        self.shared.0.insert(address, bytes);
    }

    /// The address and the size of each shared allocation, in an order that is the same in every run.
    pub fn shared_in_order(&self) -> impl Iterator<Item = (u64, u64)> {
        self.order.iter().filter_map(|address| Some((*address, *self.shared.0.get(address)?)))
    }

    pub fn allocations(&self) -> Vec<Allocation> {
        let all = self.device.0.iter();
        all.map(|(&address, &bytes)| Allocation { address, bytes }).collect()
    }

    /// Whether every address of a launch with these argument `words` derives from a known allocation
    /// of the device.
    pub fn resolves(&self, kernel: &Facts, words: &[u64]) -> bool {
        let is_known = |at: &u32| {
            let word = words.get(*at as usize).copied().unwrap_or(0);
            let is_offset = (word as i64).unsigned_abs() >> 32 == 0;
            self.device.holds(word) || is_offset && !self.shared.holds(word)
        };
        kernel.address_words.as_ref().is_some_and(|all| all.iter().all(is_known))
    }

    /// Whether the host can see nothing of such a launch without a further call.
    pub fn hides(&self, kernel: &Facts, words: &[u64]) -> bool {
        let is_private = match kernel.address_words {
            Some(_) => self.resolves(kernel, words),
            None => self.shared.0.is_empty(),
        };
        kernel.is_silent && is_private && !self.is_exported
    }
}
