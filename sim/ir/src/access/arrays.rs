//! Private arrays that are filled once, such as lists of neighbours. A load from one is a choice
//! among the values stored.

use crate::ir::{BlockId, Function, Object, Op, Space, Ty, Value};

/// Elements of an array, at most.
const MAX_ELEMENTS: usize = 32;

pub(super) struct Store {
    pub instruction: Value,
    pub block: BlockId,
    /// The array's address, and the bytes from there.
    pub start: Value,
    pub offset: i64,
}

impl Store {
    pub fn ty(&self, f: &Function) -> Ty {
        f[f[self.instruction].args[1]].ty
    }
}

/// For each private variable, its stores by rising offset, if they are few, at fixed places and
/// apart.
pub(super) struct Arrays(Vec<Option<Vec<Store>>>);

/// The variable that `pointer` leads into, where that is plain to see.
pub(super) fn object_under(f: &Function, pointer: Value) -> Option<Object> {
    match f[f.start_of(pointer).0].op {
        Op::Address(object) => Some(object),
        _ => None,
    }
}

impl Arrays {
    pub fn new(f: &Function) -> Arrays {
        let mut arrays: Vec<_> = f.privates.iter().map(|_| Some(Vec::new())).collect();
        for (block, insts) in f.blocks.iter().map(|block| &block.insts).enumerate() {
            for &instruction in insts {
                let inst = &f[instruction];
                let place = match inst.op {
                    Op::Store(place) | Op::Atomic(_, place) => place,
                    Op::Queue(_) => return Arrays(Vec::new()),
                    _ => continue,
                };
                let (start, offset) = f.start_of(inst.args[0]);
                let Op::Address(Object::Private(index)) = f[start].op else {
                    if matches!(place.space, Space::Private | Space::Generic) {
                        return Arrays(Vec::new());
                    }
                    continue;
                };
                let offset = offset.filter(|offset| {
                    matches!(inst.op, Op::Store(_)) && offset.unsigned_abs() < 1 << 32
                });
                let array = &mut arrays[index as usize];
                match array.as_mut().zip(offset) {
                    Some((stores, offset)) if stores.len() <= MAX_ELEMENTS => {
                        let store = Store {
                            instruction,
                            block,
                            start,
                            offset: offset + i64::from(place.offset),
                        };
                        // An initialiser may clear the array first.
                        let site = |store: &Store| (store.block, store.offset, store.ty(f));
                        stores.retain(|earlier| site(earlier) != site(&store));
                        stores.push(store);
                    }
                    _ => *array = None,
                }
            }
        }
        for array in &mut arrays {
            let end = |store: &Store| store.offset + i64::from(store.ty(f).bytes());
            array.take_if(|stores| {
                stores.sort_by_key(|store| store.offset);
                stores.is_empty() || stores.windows(2).any(|pair| end(&pair[0]) > pair[1].offset)
            });
        }
        Arrays(arrays)
    }

    /// The stores that fill the array which `load` reads, if it is a load from such an array.
    pub fn stores_under(&self, f: &Function, load: Value) -> Option<&[Store]> {
        let Op::Load(_) = f[load].op else { return None };
        let Object::Private(index) = object_under(f, f[load].args[0])? else { return None };
        self.0.get(index as usize)?.as_deref()
    }
}
