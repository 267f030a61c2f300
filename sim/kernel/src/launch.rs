//! A kernel with its range and arguments.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use dovetail_model::{
    Access, BufferArgument, BufferId, Context, EnqueueError, Explanation, NdRange, Region, Shape,
    SizedArgument, Stop, Work,
};
use smallvec::SmallVec;

use crate::analysis::Origins;
use crate::bytecode::Storage;
use crate::digest::hash_of;
use crate::ir::Ty;
use crate::ir::pointer::{self, Kind};
use crate::{Argument, Image, Kernel, ParameterKind, access, exec};

/// Work-items in a group, on any device.
pub const MAX_GROUP_ITEMS: u32 = 8192;
/// Local memory of a group, and private memory of all its work-items, on any device.
const MAX_GROUP_BYTES: u64 = 256 << 20;

#[derive(Clone)]
pub struct Launch {
    pub kernel: Kernel,
    pub shape: Shape,
    /// The arguments, each from its [`Unit::offsets`](crate::program::Unit::offsets). A block has its own.
    pub words: SmallVec<[u64; 8]>,
    /// What pointers to global memory index. Children share it, so captured pointers hold.
    pub objects: Arc<[GlobalObject]>,
    /// The bytes that each local argument may use. Their pointers index this, before the variables.
    pub locals: SmallVec<[u32; 2]>,
    /// Generations between this launch and the host's.
    pub depth: u32,
    /// Groups along each axis.
    pub grid: [u32; 3],
    /// Differs between any two launches of the process.
    pub id: u64,

    footprints: access::Footprints,
    /// For the groups that pause.
    this: Weak<Launch>,
}

#[derive(Clone, Copy, Debug)]
pub struct GlobalObject {
    pub region: Region,
    /// Whether [`Shape::buffers`] admits reads, and writes. The executor holds kernels to that.
    pub readable: bool,
    pub writable: bool,
    pub image: Option<Image>,
    is_constant: bool,
}

/// All that a group can know of its launch without reading memory.
pub struct Setting(SmallVec<[u64; 8]>, SmallVec<[u32; 2]>, NdRange, u32);

impl Launch {
    pub fn new(
        kernel: &Kernel,
        range: NdRange,
        arguments: &[Argument],
        variables: Option<Region>,
    ) -> Result<Launch, String> {
        let (unit, parameters) = (kernel.unit(), kernel.parameters());
        check_range(kernel, &range)?;
        if arguments.len() != parameters.len() {
            let names: Vec<_> =
                parameters.iter().map(|parameter| parameter.name.as_str()).collect();
            let (wanted, given) = (names.len(), arguments.len());
            return Err(format!("it takes {wanted} arguments ({}), not {given}", names.join(", ")));
        }
        let mut shape = shape(kernel, range, hash_of((arguments, variables)));
        let mut objects = SmallVec::<[GlobalObject; 8]>::new();
        let mut reach =
            |region: Region, origin: Origins, image: Option<Image>, is_constant: bool| {
                let [read, written, polled] = kernel.usage.of(origin);
                if ![Origins::GLOBALS, Origins::NONE].contains(&origin) || read || written {
                    shape.buffers.push(BufferArgument { region, read, written, polled });
                }
                // A buffer that is passed twice has one address.
                let plain = image.is_none() && !is_constant;
                let same = |old: &GlobalObject| {
                    old.region == region && old.image.is_none() && !old.is_constant
                };
                let index = objects
                    .iter()
                    .skip(1)
                    .position(|old| plain && same(old))
                    .map_or(objects.len(), |at| at + 1);
                if index == objects.len() {
                    objects.push(GlobalObject {
                        region,
                        readable: false,
                        writable: false,
                        image,
                        is_constant,
                    });
                }
                objects[index].readable |= read;
                objects[index].writable |= written;
                pointer::to(Kind::Global, index as u32, 0)
            };
        match (kernel.program.variables(), variables) {
            (None, _) => {
                reach(Region { buffer: BufferId(0), start: 0, len: 0 }, Origins::NONE, None, false)
            }
            (Some(bytes), Some(region)) if region.len as usize >= bytes.len() => {
                reach(region, Origins::GLOBALS, None, false)
            }
            _ => return Err("the program's global variables need a buffer".to_owned()),
        };
        let mut words = SmallVec::from_elem(0, unit.offsets[parameters.len()] as usize / 8);
        let (mut locals, mut sized) = (SmallVec::new(), Vec::new());
        for (index, (parameter, argument)) in parameters.iter().zip(arguments).enumerate() {
            let (at, origin) = (unit.offsets[index] as usize / 8, Origins::argument(index));
            let word = match (&parameter.kind, argument) {
                (ParameterKind::Global, Argument::Buffer(region)) => {
                    reach(*region, origin, None, false)
                }
                (ParameterKind::Constant, Argument::Buffer(region)) => {
                    sized.push(SizedArgument { local: false, bytes: region.len });
                    reach(*region, origin, None, true)
                }
                (ParameterKind::Global | ParameterKind::Constant, Argument::Null) => 0,
                (ParameterKind::Local, Argument::Local(bytes)) => {
                    sized.push(SizedArgument { local: true, bytes: *bytes });
                    locals.push(*bytes);
                    pointer::to(Kind::Local, locals.len() as u32 - 1, 0)
                }
                (ParameterKind::Image, Argument::Image(image)) => {
                    check_image(image)
                        .map_err(|cause| format!("the image `{}` {cause}", parameter.name))?;
                    reach(image.region, origin, Some(*image), false)
                }
                (ParameterKind::Sampler, Argument::Sampler(bits)) => u64::from(*bits),
                (ParameterKind::Value(ty), Argument::Value(bytes))
                    if bytes.len() == ty.size() as usize =>
                {
                    bytemuck::cast_slice_mut(&mut words[at..])[..bytes.len()]
                        .copy_from_slice(bytes);
                    continue;
                }
                (kind, _) => {
                    let (name, ty, wanted) =
                        (&parameter.name, &parameter.source_type, wanted(kind));
                    return Err(format!("argument {index}, `{ty} {name}`, must be {wanted}"));
                }
            };
            words[at] = word;
        }
        shape.sized = sized;

        Launch::assemble(kernel.clone(), shape, words, objects[..].into(), locals, 0)
    }

    fn assemble(
        kernel: Kernel,
        shape: Shape,
        words: SmallVec<[u64; 8]>,
        objects: Arc<[GlobalObject]>,
        locals: SmallVec<[u32; 2]>,
        depth: u32,
    ) -> Result<Launch, String> {
        let private = Storage::end(&kernel.unit().code.privates);
        let private =
            u64::from(private) * u64::from(shape.range.items_per_group().next_multiple_of(32));
        for (space, bytes) in [("local", shape.local_bytes()), ("private", private)] {
            if bytes > MAX_GROUP_BYTES {
                return Err(format!(
                    "a group needs {bytes} bytes of {space} memory, which is past the limit of {MAX_GROUP_BYTES}"
                ));
            }
        }
        let (grid, (footprints, this)) =
            (shape.range.grid().map(|groups| groups as u32), Default::default());
        Ok(Launch { kernel, shape, words, objects, locals, depth, grid, id: 0, footprints, this })
    }

    /// The launch of a [`Block`](crate::block::Block), without its arguments.
    pub fn child(
        &self,
        entry: usize,
        range: NdRange,
        locals: SmallVec<[u32; 2]>,
    ) -> Result<Arc<Launch>, EnqueueError> {
        let kernel = self.kernel.child(entry);
        check_range(&kernel, &range).map_err(|_| EnqueueError::InvalidNdRange)?;
        let mut shape = shape(&kernel, range, 0);
        shape.sized.extend(locals.iter().map(|&bytes| SizedArgument { local: true, bytes }));
        let (words, objects) = (SmallVec::new(), self.objects.clone());
        let child = Launch::assemble(kernel, shape, words, objects, locals, self.depth + 1);
        child.map(Launch::share).map_err(|_| EnqueueError::OutOfResources)
    }

    pub fn setting(&self) -> Setting {
        Setting(self.words.clone(), self.locals.clone(), self.shape.range, self.depth)
    }

    pub fn has_setting(&self, Setting(words, locals, range, depth): &Setting) -> bool {
        (words, locals, range, depth) == (&self.words, &self.locals, &self.shape.range, &self.depth)
    }

    pub fn share(self) -> Arc<Launch> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Arc::new_cyclic(|this| Launch { id, this: this.clone(), ..self })
    }

    pub fn shared(&self) -> Arc<Launch> {
        self.this.upgrade().expect("a launch runs only once it is shared")
    }

    /// The value of an [`Op::Argument`](crate::ir::Op::Argument) of the type `ty`.
    pub fn argument(&self, index: u32, offset: u32, ty: Ty) -> u64 {
        argument_at(&self.words, self.kernel.unit().offsets[index as usize] + offset, ty)
    }
}

/// The argument at `offset` among the bytes of `words`.
#[inline]
pub fn argument_at(words: &[u64], offset: u32, ty: Ty) -> u64 {
    let word = |index: u32| u128::from(words.get(index as usize).copied().unwrap_or(0));
    ((word(offset / 8 + 1) << 64 | word(offset / 8)) >> (offset % 8 * 8)) as u64 & ty.mask()
}

fn shape(kernel: &Kernel, range: NdRange, arguments_hash: u64) -> Shape {
    let declared_local_bytes = kernel.unit().code.locals.iter().map(|local| local.bytes).sum();
    let (kernel, buffers, sized) = (kernel.info().clone(), Vec::new(), Vec::new());
    Shape { kernel, range, declared_local_bytes, buffers, sized, arguments_hash }
}

fn wanted(kind: &ParameterKind) -> String {
    match kind {
        ParameterKind::Global | ParameterKind::Constant => "a buffer".to_owned(),
        ParameterKind::Local => "a size of local memory".to_owned(),
        ParameterKind::Value(ty) => format!("a value of {} bytes", ty.size()),
        ParameterKind::Image => "an image".to_owned(),
        ParameterKind::Sampler => "a sampler".to_owned(),
    }
}

fn check_image(image: &Image) -> Result<(), String> {
    let Image { region, width, height, channel_order, channel_type } = *image;
    let unknown = || format!("has the unknown format {channel_order:#x}, {channel_type:#x}");
    let pixels = u128::from(width) * u128::from(height);
    let bytes = pixels * u128::from(exec::pixel_bytes(image).ok_or_else(unknown)?);
    if bytes == 0 || bytes > region.len.into() {
        return Err(format!("of {width} x {height} pixels does not fit its {} bytes", region.len));
    }
    Ok(())
}

fn check_range(kernel: &Kernel, range: &NdRange) -> Result<(), String> {
    let NdRange { dimensions, offset, global, local } = *range;
    let used = (dimensions as usize).min(3);
    if !(1..=3).contains(&dimensions) || !(1..=MAX_GROUP_ITEMS).contains(&range.items_per_group()) {
        let local = &local[..used];
        return Err(format!(
            "a group needs 1 to {MAX_GROUP_ITEMS} work-items in 1 to 3 dimensions, not {local:?}"
        ));
    }
    if let Some(required) = kernel.required_group_size().filter(|required| *required != local) {
        return Err(format!("it requires the local size {required:?}, not {local:?}"));
    }
    if !kernel.allows_short_groups()
        && (0..3).any(|axis| global[axis] % u64::from(local[axis]) != 0)
    {
        return Err(format!(
            "the local size {:?} does not divide the global size {:?}; round the global size up, \
             or build with -cl-std=CL2.0",
            &local[..used],
            &global[..used]
        ));
    }
    if range.groups() > u32::MAX.into()
        || (0..3).any(|axis| offset[axis].checked_add(global[axis]).is_none())
    {
        return Err(format!("the global size {:?} is too large", &global[..used]));
    }
    Ok(())
}

impl Work for Launch {
    fn shape(&self) -> &Shape {
        &self.shape
    }

    fn start(&self, group: u32, context: &mut Context<'_>) -> Stop {
        exec::start(self, group, context)
    }

    fn static_footprint(&self, group: u32, footprint: &mut Vec<Access>) {
        self.footprints.of_group(self, group, footprint);
    }

    fn explain(&self) -> Option<Explanation> {
        (self.depth == 0).then(|| self.footprints.explain(self))
    }

    fn compiled_for(&self, sizes: &[u32]) -> Arc<dyn Work> {
        let mut launch = Launch { footprints: Default::default(), ..self.clone() };
        let mut objects = self.objects.to_vec();
        let mut constants = objects.iter_mut().filter(|object| object.is_constant);
        let mut locals = launch.locals.iter_mut();
        for (sized, size) in launch.shape.sized.iter_mut().zip(sizes) {
            sized.bytes = *size;
            let usable = if sized.local {
                locals.next()
            } else {
                constants.next().map(|c| &mut c.region.len)
            };
            usable.into_iter().for_each(|usable| *usable = (*usable).min(*size));
        }
        launch.objects = objects.into();
        launch.share()
    }
}
