//! A program's code as the driver got it.

use std::collections::BTreeSet;

use dovetail_model::trace::Program;

use super::log::TranslationUnit;

/// Options that can change what a program computes. The others tune one vendor's compiler.
const KEPT_OPTIONS: &[&str] = &[
    "-D",
    "-U",
    "-I",
    "-cl-std=",
    "-cl-single-precision-constant",
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-uniform-work-group-size",
];

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Code {
    Source(TranslationUnit),
    Spirv(Vec<u8>),
}

impl Code {
    /// Linked sources become one.
    pub fn link(inputs: &[&Code], gaps: &mut BTreeSet<String>) -> Option<Code> {
        let mut linked =
            TranslationUnit { text: String::new(), headers: Vec::new(), options: Vec::new() };
        for input in inputs {
            let Code::Source(unit) = input else { return None };
            linked.text = format!("{}{}\n", linked.text, unit.text);
            linked.headers.extend(unit.headers.iter().cloned());
            linked.options.extend(unit.options.iter().cloned());
        }
        let all = &linked.headers;
        if let Some(header) =
            all.iter().find(|a| all.iter().any(|b| a.name == b.name && a.text != b.text))
        {
            gaps.insert(format!("linked units with different headers called {}", header.name));
        }
        Some(Code::Source(linked))
    }
}

impl From<Code> for Program {
    fn from(code: Code) -> Program {
        let is_kept = |word: &&String| {
            *word == "-g" || KEPT_OPTIONS.iter().any(|start| word.starts_with(start))
        };
        match code {
            Code::Spirv(module) => Program { spirv: Some(module[..].into()), ..Program::default() },
            Code::Source(TranslationUnit { text, headers, options }) => Program {
                options: dovetail_kernel::join_options(options.iter().filter(is_kept)),
                source: Some(text),
                headers: headers.into_iter().map(|header| (header.name, header.text)).collect(),
                ..Program::default()
            },
        }
    }
}
