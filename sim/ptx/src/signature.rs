//! What a host is told of a kernel.

use dovetail_ir::{Entry, Parameter, ParameterKind, Ty, ValueType};
use dovetail_model::Element;

use crate::names;
use crate::syntax::{Function, Kind, Variable};

pub fn entry(kernel: &Function) -> Entry {
    let volume = |size: [u32; 3]| size.into_iter().fold(1, u32::saturating_mul);
    Entry {
        name: names::source_name(&kernel.name),
        required_group_size: kernel.required_threads,
        literal_bytes: None,
        symbol: Some(kernel.name.clone()),
        max_group_items: kernel.most_threads.map(volume),
    }
}

pub fn parameters(kernel: &Function) -> Vec<Parameter> {
    let types =
        names::parameter_types(&kernel.name).filter(|it| it.len() == kernel.parameters.len());
    let parameter = |(at, variable): (usize, &Variable)| {
        let declared = declared_type(variable);
        let source_type = types.as_ref().map(|types| types[at].clone());
        // Compilers give signed numbers the type `.u32`, and newer ones give floats `.b32`.
        let named =
            source_type.as_deref().and_then(number).filter(|it| it.size() == variable.bytes);
        let given = kernel
            .source_names
            .get(at)
            .filter(|it| *it != "_" && kernel.source_names.len() == kernel.parameters.len());
        // Compilers repeat the kernel's name in those of its parameters.
        let name = variable.name.strip_prefix(&kernel.name).and_then(|it| it.strip_prefix('_'));
        Parameter {
            name: given.map_or(name.unwrap_or(&variable.name), String::as_str).to_owned(),
            source_type: source_type.unwrap_or_else(|| match &declared {
                ValueType::Scalar(element) if variable.of.kind == Kind::Bits => {
                    format!("b{}", 8 * element.size())
                }
                ValueType::Scalar(element) => element.name().to_owned(),
                _ => format!("b8[{}]", variable.bytes),
            }),
            kind: ParameterKind::Value(named.unwrap_or(declared)),
        }
    };
    kernel.parameters.iter().enumerate().map(parameter).collect()
}

pub fn pointee(parameter: &Parameter) -> Option<ValueType> {
    let name = parameter.source_type.strip_suffix('*')?;
    number(name).or_else(|| {
        let (component, count @ ("2" | "4")) = name.split_at_checked(name.len().checked_sub(1)?)?
        else {
            return None;
        };
        let component =
            component.strip_prefix('u').map_or(component.to_owned(), |it| format!("unsigned {it}"));
        Some(ValueType::Vector(Box::new(number(&component)?), count.parse().ok()?))
    })
}

fn declared_type(variable: &Variable) -> ValueType {
    use Element::*;
    if variable.is_array || variable.bytes != variable.of.ty.bytes() {
        return ValueType::Array(Box::new(ValueType::Scalar(U8)), variable.bytes);
    }
    let by_size = variable.bytes.ilog2() as usize;
    ValueType::Scalar(match (variable.of.kind, variable.of.ty) {
        (Kind::Float, Ty::I16) => return ValueType::Half,
        (Kind::Float, Ty::I32) => F32,
        (Kind::Float, _) => F64,
        (Kind::Signed, _) => [I8, I16, I32, I64][by_size],
        _ => [U8, U16, U32, U64][by_size],
    })
}

fn number(name: &str) -> Option<ValueType> {
    use Element::*;
    Some(ValueType::Scalar(match name {
        "char" | "signed char" => I8,
        "short" => I16,
        "int" => I32,
        "long" | "long long" => I64,
        "bool" | "unsigned char" => U8,
        "unsigned short" => U16,
        "unsigned int" => U32,
        "unsigned long" | "unsigned long long" => U64,
        "float" => F32,
        "double" => F64,
        "__half" => return Some(ValueType::Half),
        _ => return None,
    }))
}
