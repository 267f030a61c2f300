//! A block that a kernel enqueues. There may be millions, so those that differ only in what they
//! captured share one [`Launch`].

use std::sync::Arc;

use dovetail_ir::ParameterKind;
use dovetail_ir::pointer::{self, Kind};
use dovetail_model::{EnqueueError, NdRange, SizedArgument};
use smallvec::SmallVec;

use crate::launch::{Launch, bare_shape, check_memory, check_range};

#[derive(Clone)]
pub struct Block {
    pub launch: Arc<Launch>,
    /// Its arguments.
    pub words: SmallVec<[u64; 3]>,
}

/// The launch of the last block that a thread enqueued, and the id of its parent's.
#[derive(Default)]
pub struct Sibling(Option<(u64, Arc<Launch>)>);

impl Block {
    /// `arguments` has its captured words, and then its local sizes.
    pub fn new(
        parent: &Launch,
        entry: usize,
        range: NdRange,
        arguments: &[u64],
        sibling: &mut Sibling,
    ) -> Result<Block, EnqueueError> {
        let (mut words, mut locals) = (SmallVec::from_slice(arguments), SmallVec::new());
        let parameters = &parent.kernel.program.built(entry).parameters;
        for (word, _) in
            words.iter_mut().zip(parameters).filter(|it| it.1.kind == ParameterKind::Local)
        {
            let bytes = u32::try_from(*word).map_err(|_| EnqueueError::OutOfResources)?;
            *word = pointer::to(Kind::Local, locals.len() as u32, parent.depth + 1);
            locals
                .push(Some(bytes).filter(|bytes| *bytes > 0).ok_or(EnqueueError::InvalidArgSize)?);
        }
        let is_alike = |(id, launch): &&(u64, Arc<Launch>)| {
            (*id, launch.kernel.entry) == (parent.id, entry)
                && launch.shape.range == range
                && launch.locals == locals
        };
        let launch = match sibling.0.as_ref().filter(is_alike) {
            Some((_, launch)) => launch.clone(),
            None => sibling.0.insert((parent.id, child(parent, entry, range, locals)?)).1.clone(),
        };
        Ok(Block { launch, words })
    }
}

/// The launch of a block, without its arguments.
fn child(
    parent: &Launch,
    entry: usize,
    range: NdRange,
    locals: SmallVec<[u32; 2]>,
) -> Result<Arc<Launch>, EnqueueError> {
    let kernel = parent.kernel.child(entry);
    check_range(&kernel, &range).map_err(|_| EnqueueError::InvalidNdRange)?;
    let mut shape = bare_shape(&kernel, range);
    shape.sized.extend(locals.iter().map(|&bytes| SizedArgument { local: true, bytes }));
    check_memory(&kernel, &shape).map_err(|_| EnqueueError::OutOfResources)?;
    let globals = parent.map.globals.clone();
    Ok(Launch::new(kernel, shape, SmallVec::new(), globals, locals, parent.depth + 1))
}
