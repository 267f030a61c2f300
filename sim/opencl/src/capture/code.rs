//! The programs of the logs, as a trace has them.

use std::collections::HashMap;
use std::sync::Arc;

use dovetail_kernel::join_options;
use dovetail_model::trace::Program;

use super::log::{Constant, Handle, Record, TranslationUnit};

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

fn kept(options: &[String]) -> String {
    let is_kept =
        |word: &&String| *word == "-g" || KEPT_OPTIONS.iter().any(|start| word.starts_with(start));
    join_options(options.iter().filter(is_kept))
}

pub(super) fn of_unit(
    TranslationUnit { text, headers, options, driver_macros }: TranslationUnit,
) -> Program {
    let headers = headers.into_iter().map(|header| (header.name, header.text)).collect();
    Program {
        options: kept(&options),
        driver_macros,
        source: Some(text),
        headers,
        ..Program::default()
    }
}

fn of_module(module: &[u8], constants: Vec<Constant>) -> Arc<Program> {
    let specialisations = constants.into_iter().map(|it| (it.id, it.value)).collect();
    Arc::new(Program { spirv: Some(module.into()), specialisations, ..Program::default() })
}

/// A program for each build, since each has variables of its own.
#[derive(Default)]
pub(super) struct Builds {
    pub all: Vec<Arc<Program>>,
    by_unit: HashMap<TranslationUnit, Arc<Program>>,
    by_binary: HashMap<u64, Arc<Program>>,
    /// What each handle was before its last build.
    earlier: HashMap<Handle, Option<u32>>,
}

impl Builds {
    /// Takes in a record about a program. `handles` has the index that each stands for.
    pub fn add(&mut self, record: Record, handles: &mut HashMap<Handle, u32>) {
        let known = |handle: &Handle| Some(self.all[*handles.get(handle)? as usize].clone());
        let (handle, program) = match record {
            Record::Source { program, unit } => {
                let shared =
                    self.by_unit.entry(unit).or_insert_with_key(|it| of_unit(it.clone()).into());
                (program, Some(shared.clone()))
            }
            Record::Spirv { program, module, constants } => {
                (program, Some(of_module(&module, constants)))
            }
            Record::Linked { program, inputs, options } => {
                let units = inputs
                    .iter()
                    .map(|it| known(it).map(Arc::unwrap_or_clone))
                    .collect::<Option<_>>();
                let linked = |units| {
                    Arc::new(Program { units, options: kept(&options), ..Program::default() })
                };
                (program, units.map(linked))
            }
            Record::Imported { program, hashes, module } => {
                let exported = hashes.iter().find_map(|hash| self.by_binary.get(hash)).cloned();
                (program, exported.or_else(|| Some(of_module(&module?, Vec::new()))))
            }
            Record::Exported { program, hashes } => {
                let Some(program) = known(&program) else { return };
                return self
                    .by_binary
                    .extend(hashes.into_iter().map(|hash| (hash, program.clone())));
            }
            Record::Unchanged { program } => {
                handles.remove(&program);
                return handles
                    .extend(self.earlier.remove(&program).flatten().map(|it| (program, it)));
            }
            _ => unreachable!("the reader takes the other records"),
        };
        self.earlier.insert(handle, handles.remove(&handle));
        if let Some(program) = program {
            handles.insert(handle, self.all.len() as u32);
            self.all.push(program);
        }
    }
}
