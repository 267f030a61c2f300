//! A CUDA kernel's arguments as words of 8 bytes.
//!
//! Any word may be a pointer, inside a struct too. So each counts as an argument of its own, and the
//! analyses tell their objects apart.

use dovetail_ir::analysis::{Origins, Usage};
use dovetail_ir::{Function, Op, Parameter, ParameterKind, ValueType};
use dovetail_model::Element;

/// Makes the arguments of `f` words. `offsets` has where each of `parameters` starts, and then where
/// the size of the dynamic shared memory does. Each word that has room for a pointer is taken for one.
pub fn split(f: &mut Function, parameters: &[Parameter], offsets: &[u32]) -> Vec<Parameter> {
    let word_of = |index: u32, offset: u32| {
        let at = offsets[index as usize] + offset;
        Op::Argument { index: at / 8, offset: at % 8 }
    };
    for inst in &mut f.values {
        if let Op::Argument { index, offset } = inst.op {
            inst.op = word_of(index, offset);
        }
    }
    f.restricted.iter_mut().for_each(|index| *index = offsets[*index as usize] / 8);
    let mut words = Vec::new();
    for parameter in parameters {
        let ParameterKind::Value(ty) = &parameter.kind else { continue };
        if ty.size() < 8 || *ty == ValueType::Scalar(Element::F64) {
            words.extend((ty.size() > 0).then(|| parameter.clone()));
            continue;
        }
        words.extend((0..ty.size()).step_by(8).map(|at| Parameter {
            name: match ty.size() {
                8 => parameter.name.clone(),
                _ => format!("{}.word{}", parameter.name, at / 8),
            },
            source_type: parameter.source_type.clone(),
            kind: ParameterKind::Global,
        }));
    }
    let (name, source_type) = ("shared_bytes".to_owned(), "unsigned".to_owned());
    words.push(Parameter { name, source_type, kind: number(Element::U32) });
    words
}

/// Makes numbers of the `words` through which the kernel reaches no memory.
pub fn find_numbers(words: &mut [Parameter], usage: &Usage) {
    let used = usage.read | usage.written | usage.escaped;
    for (index, word) in words.iter_mut().enumerate() {
        if word.kind == ParameterKind::Global && !used.meets(Origins::argument(index)) {
            word.kind = number(Element::I64);
        }
    }
}

fn number(element: Element) -> ParameterKind {
    ParameterKind::Value(ValueType::Scalar(element))
}
