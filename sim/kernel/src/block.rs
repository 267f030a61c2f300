//! A block that a kernel enqueues. There may be millions, so those that differ only in what they
//! captured share one [`Launch`].

use std::sync::Arc;

use dovetail_model::{Context, EnqueueError, NdRange, Shape, Stop, Work};
use smallvec::SmallVec;

use crate::ir::pointer::{self, Kind};
use crate::launch::Launch;
use crate::{ParameterKind, exec};

pub struct Block {
    launch: Arc<Launch>,
    /// Its arguments.
    words: SmallVec<[u64; 3]>,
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
            None => sibling.0.insert((parent.id, parent.child(entry, range, locals)?)).1.clone(),
        };
        Ok(Block { launch, words })
    }
}

impl Work for Block {
    fn shape(&self) -> &Shape {
        &self.launch.shape
    }

    fn start(&self, group: u32, context: &mut Context<'_>) -> Stop {
        exec::start_directly(&self.launch, &self.words, group, context)
    }

    /// Only the host's launches go through the kernel cache.
    fn compiled_for(&self, _: &[u32]) -> Arc<dyn Work> {
        Arc::new(Block { launch: self.launch.clone(), words: self.words.clone() })
    }
}
