//! What the program has registered, and the PTX that is loaded beside it or in its place.

use std::collections::BTreeMap;
use std::ffi::CString;

use super::link::{self, ask};
use super::messages::{Change, Facts, Image, Loaded, Program, Registered, Rule, kind};
use super::runtime::{self, Code, address, address_mut, get, own};

const CAPABILITY_MAJOR: u64 = 75;

/// A copy of a kernel.
#[derive(Clone, Copy)]
pub struct Variant {
    pub handle: u64,
    /// Its added code may take more registers.
    most_threads: u32,
}

/// A kernel that the plan may concern.
pub struct Kernel {
    pub facts: Facts,
    /// The kernel as the program wrote it.
    pub plain: u64,
    prelaunch: Option<Variant>,
    flags: Option<Variant>,
    /// Whether the plan may put a launch after it in a graph, or drop a wait after it.
    pub starts_graphs: bool,
    pub may_drop_wait: bool,
    /// Blocks and shared memory with which a launch has succeeded.
    pub valid_blocks: Vec<([u32; 3], u64)>,
    /// What has been set, by the function and the attribute.
    pub attributes: BTreeMap<(&'static str, u32), u32>,
}

impl Kernel {
    pub fn prelaunch(&self, threads: [u32; 3]) -> Option<u64> {
        fitting(self.prelaunch, threads)
    }

    pub fn flags(&self, threads: [u32; 3]) -> Option<u64> {
        fitting(self.flags, threads)
    }

    pub fn handles(&self) -> impl Iterator<Item = u64> {
        [self.prelaunch, self.flags].into_iter().flatten().map(|it| it.handle)
    }
}

fn fitting(variant: Option<Variant>, threads: [u32; 3]) -> Option<u64> {
    let threads = threads.into_iter().fold(1, u32::saturating_mul);
    variant.filter(|it| threads <= it.most_threads).map(|it| it.handle)
}

#[derive(Default)]
pub struct Module {
    pub handle: u64,
    pub image: Image,
    /// Each with its address in the program, and its name.
    pub functions: Vec<(u64, String)>,
    pub variables: Vec<(u64, String)>,
    /// Each with the pointer through which the host reaches it, its name and its size.
    pub managed: Vec<(u64, String, u64)>,
}

#[derive(Default)]
pub struct Modules {
    /// The first `loaded` of them have been loaded.
    pub all: Vec<Module>,
    loaded: usize,
    pub kernels: Vec<Kernel>,
    /// The index of the kernel at each address of the program.
    pub indices: BTreeMap<u64, usize>,
    /// The library and the name of each variable that the runtime must not look up in its own module.
    pub variables: BTreeMap<u64, (u64, CString)>,
    /// Whether any kernel's handle differs from its address.
    pub replaces_any: bool,
    /// By the numbers of their two kernels, and by rising blocks.
    rules: BTreeMap<(u32, u32), Vec<Rule>>,
}

impl Modules {
    pub fn find(&mut self, handle: u64) -> Option<&mut Module> {
        self.all.iter_mut().rfind(|module| module.handle == handle)
    }

    pub fn remove(&mut self, handle: u64) {
        let Some(at) = self.all.iter().position(|module| module.handle == handle) else { return };
        let module = self.all.remove(at);
        self.loaded -= usize::from(at < self.loaded);
        module.functions.iter().for_each(|(address, _)| _ = self.indices.remove(address));
        module.variables.iter().for_each(|(address, _)| _ = self.variables.remove(address));
    }

    /// What to pass to the runtime for the kernel at `address`.
    pub fn handle(&self, address: u64) -> u64 {
        self.indices.get(&address).map_or(address, |at| self.kernels[*at].plain)
    }

    /// What the plan does to a launch of the kernel `to` after one of `from`.
    pub fn change(&self, from: usize, to: usize, blocks: u64) -> Option<Change> {
        let rules =
            self.rules.get(&(self.kernels[from].facts.number, self.kernels[to].facts.number))?;
        rules.iter().rfind(|rule| rule.least_blocks <= blocks)?.change
    }

    pub fn has_new(&self) -> bool {
        self.loaded < self.all.len()
    }

    /// Loads the modules that are new, and gives the managed variables that it has placed.
    pub fn load(&mut self) -> Vec<(u64, u64)> {
        let first = std::mem::replace(&mut self.loaded, self.all.len());
        let image = |module: &Module| Image {
            kernels: module.functions.iter().map(|(_, symbol)| symbol.clone()).collect(),
            has_managed_variables: !module.managed.is_empty(),
            ..module.image.clone()
        };
        let modules = self.all[first..].iter().map(image).collect();
        let loaded: Option<Loaded> =
            ask(kind::MODULES, &Registered { modules, obstacle: obstacle() });
        let Some(Loaded { programs, rules }) = loaded else { link::end() };
        programs.into_iter().for_each(|program| self.add(program, first));
        for rule in rules {
            let change = rule.change.unwrap_or_default();
            for kernel in self.kernels.iter_mut().filter(|it| it.facts.number == rule.from) {
                kernel.starts_graphs |= change.graph;
                kernel.may_drop_wait |= change.drop_wait;
            }
            self.rules.entry((rule.from, rule.to)).or_default().push(rule);
        }
        let modules = &self.all[first..];
        if link::settings().measures_time {
            // The runtime loads a kernel when it is first used, which is not to be measured.
            let functions = modules.iter().flat_map(|module| &module.functions);
            functions.for_each(|(address, _)| _ = most_threads(self.handle(*address)));
        }
        let managed = modules.iter().flat_map(|module| {
            if !module.image.is_text && !module.managed.is_empty() {
                runtime::call("__cudaInitModule", &[module.handle]);
            }
            &module.managed
        });
        managed.map(|(pointer, _, bytes)| (runtime::read(*pointer), *bytes)).collect()
    }

    fn add(&mut self, program: Program, first: usize) {
        let modules =
            Vec::from_iter(program.modules.iter().map(|at| &self.all[first + *at as usize]));
        let name = program.kernels.first().map_or("a variable", |kernel| &kernel.name);
        let rewritten = program.rewritten.as_ref().and_then(|ptx| {
            let says = |cause| {
                link::warn(format!(
                    "the driver does not take the rewritten module of `{name}`, so its kernels keep \
                     their barriers: {cause}"
                ));
            };
            load(ptx).map_err(says).ok()
        });
        let plain = || {
            let says = |cause| link::refuse(format!("cannot load the module of `{name}`: {cause}"));
            program.plain.as_ref().map(|ptx| load(ptx).unwrap_or_else(says))
        };
        let library = rewritten.or_else(plain);
        // All kernels must see the same variables.
        let replacement = library.filter(|_| program.plain.is_some() || program.has_variables);
        self.replaces_any |= replacement.is_some();
        for (address, symbol) in modules.iter().flat_map(|module| &module.functions) {
            let Some(facts) = program.kernels.iter().find(|it| it.symbol == *symbol) else {
                continue;
            };
            if self.indices.contains_key(address) {
                continue;
            }
            let variant = |name: &Option<String>| {
                let handle = kernel(rewritten?, name.as_ref()?)?;
                Some(Variant { handle, most_threads: most_threads(handle)? })
            };
            self.indices.insert(*address, self.kernels.len());
            self.kernels.push(Kernel {
                plain: replacement.and_then(|library| kernel(library, symbol)).unwrap_or(*address),
                prelaunch: variant(&facts.prelaunch),
                flags: variant(&facts.flags),
                facts: facts.clone(),
                starts_graphs: false,
                may_drop_wait: false,
                valid_blocks: Vec::new(),
                attributes: BTreeMap::new(),
            });
        }
        let Some(library) = replacement else { return };
        let named = |name: &String| (library, CString::new(&name[..]).unwrap_or_default());
        for module in modules {
            self.variables.extend(module.variables.iter().map(|(at, name)| (*at, named(name))));
            for (pointer, name, _) in &module.managed {
                let Ok([place, _]) = variable(&named(name)) else { continue };
                runtime::write(*pointer, place);
                self.variables.extend([*pointer, place].map(|at| (at, named(name))));
            }
        }
    }
}

/// The address and the size of a variable in a library.
pub fn variable((library, name): &(u64, CString)) -> Result<[u64; 2], Code> {
    let (mut place, mut bytes) = (0u64, 0u64);
    let words = [address_mut(&mut place), address_mut(&mut bytes), *library, name.as_ptr() as u64];
    own("cudaLibraryGetGlobal", &words).or_else(|_| own("cudaLibraryGetManaged", &words))?;
    Ok([place, bytes])
}

fn obstacle() -> Option<String> {
    let device: u32 = get("cudaGetDevice", &[]).unwrap_or_else(|code| {
        link::refuse(format!("CUDA finds no GPU that it can use: {}", runtime::error_name(code)))
    });
    let major = get("cudaDeviceGetAttribute", &[CAPABILITY_MAJOR, device.into()]).unwrap_or(0u32);
    if runtime::function("cudaLibraryLoadData").is_none() {
        return Some("the CUDA runtime is older than 12.8".to_owned());
    }
    (major < 9).then(|| "the GPU's compute capability is below 9.0".to_owned())
}

fn load(ptx: &str) -> Result<u64, String> {
    if runtime::function("cudaLibraryLoadData").is_none() {
        return Err("it needs a CUDA runtime of version 12.8 or later".to_owned());
    }
    // The compiler's log and its size, and that the library is to keep the text.
    let (ptx, log) = (format!("{ptx}\0").leak(), Box::leak(Box::new([0u8; 1024])));
    let (options, values) = (&[5u32, 6], Box::leak(Box::new([address_mut(log), 1023])));
    let loaded =
        get("cudaLibraryLoadData", &[address(ptx), address(options), address_mut(values), 2]);
    // The driver may put off compiling until a kernel is wanted.
    let compiled = loaded.and_then(|library: u64| {
        let name = ptx.rsplit(".entry ").next().unwrap_or_default().split(['(', '\n']).next();
        let name = CString::new(name.unwrap_or_default().trim()).unwrap_or_default();
        if ptx.contains(".entry ") {
            let handle = get("cudaLibraryGetKernel", &[library, name.as_ptr() as u64])?;
            get::<[u64; 32]>("cudaFuncGetAttributes", &[handle])?;
        }
        Ok(library)
    });
    compiled.map_err(|code| {
        let log = runtime::text(address(log));
        format!("{} {}", runtime::error_name(code), log.lines().next().unwrap_or_default())
    })
}

fn kernel(library: u64, name: &str) -> Option<u64> {
    get("cudaLibraryGetKernel", &[library, CString::new(name).ok()?.as_ptr() as u64]).ok()
}

fn most_threads(kernel: u64) -> Option<u32> {
    get::<[u64; 32]>("cudaFuncGetAttributes", &[kernel]).ok().map(|fields| fields[3] as u32)
}
