//! A program as bytes that the host can keep.
//!
//! An executable is its SPIR-V module, so a capture can hold one that comes from the program's cache.

use dovetail_model::trace;

use super::objects::Product;

const OBJECT: &[u8] = b"dovetail-object-1\n";
const LIBRARY: &[u8] = b"dovetail-library-1\n";

pub fn encode(product: &Product) -> Vec<u8> {
    let marked = |mark: &[u8], code: &trace::Program| {
        [mark, &serde_json::to_vec(code).unwrap_or_default()].concat()
    };
    match product {
        Product::None => Vec::new(),
        Product::Object(code) => marked(OBJECT, code),
        Product::Library(code) => marked(LIBRARY, code),
        Product::Executable(executable) => executable.module.clone(),
    }
}

/// The object or the library in `binary`.
pub fn decode(binary: &[u8]) -> Option<Product> {
    let after = |mark| serde_json::from_slice(binary.strip_prefix(mark)?).ok();
    after(OBJECT).map(Product::Object).or_else(|| after(LIBRARY).map(Product::Library))
}
