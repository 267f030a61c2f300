//! The files of the programs that were launched, and the kernels' parameters.

use std::collections::BTreeMap;

use dovetail_kernel::Parameter;
use dovetail_model::Result;

use super::folder::{Folder, PROGRAMS};
use super::literals::{identifier, quoted};
use super::log::Operation;
use super::trace::{Program, Trace};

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

pub(super) struct Kernel {
    /// Its name in the script.
    pub variable: String,
    /// Unknown if Dovetail could not compile it.
    pub parameters: Option<Vec<Parameter>>,
}

#[derive(Default)]
pub(super) struct Programs {
    kernels: BTreeMap<usize, BTreeMap<String, Kernel>>,
    /// The script's lines that build them.
    pub lines: Vec<String>,
    pub warnings: Vec<String>,
}

impl Programs {
    pub fn write(trace: &Trace, folder: &Folder) -> Result<Programs> {
        let mut launched: BTreeMap<usize, Vec<&str>> = BTreeMap::new();
        for command in trace.commands.iter().flatten() {
            if let Operation::Launch { launch } = &command.operation {
                let kernels = launched.entry(launch.program).or_default();
                if !kernels.contains(&launch.kernel.as_str()) {
                    kernels.push(&launch.kernel);
                }
            }
        }
        let mut programs = Programs::default();
        for (index, kernels) in launched {
            programs.add(index, &trace.programs[index], &kernels, folder)?;
        }
        Ok(programs)
    }

    pub fn kernel(&self, program: usize, name: &str) -> &Kernel {
        &self.kernels[&program][name]
    }

    fn add(
        &mut self,
        index: usize,
        program: &Program,
        kernels: &[&str],
        folder: &Folder,
    ) -> Result<()> {
        let number = self.kernels.len();
        let stem = format!("{PROGRAMS}/{number}/{}", identifier(kernels[0]));
        let (file, options, module) = match program {
            Program::Spirv(module) => {
                let file = format!("{stem}.spv");
                folder.write(&file, &|out| out.write_all(module))?;
                (file, String::new(), Ok(module.clone()))
            }
            Program::Source(unit) => {
                let mut file = format!("{stem}.cl");
                while unit.headers.iter().any(|header| file.ends_with(&format!("/{}", header.name)))
                {
                    file += ".cl";
                }
                folder.write(&file, &|out| out.write_all(unit.text.as_bytes()))?;
                for header in &unit.headers {
                    let name = format!("{PROGRAMS}/{number}/{}", header.name);
                    folder.write(&name, &|out| out.write_all(header.text.as_bytes()))?;
                }
                let options = options(&unit.options);
                let module = dovetail_kernel::compile(&folder.staged(&file), &options);
                (file, options, module)
            }
        };
        let options = if options.is_empty() { options } else { format!(", {}", quoted(&options)) };
        self.lines.push(format!("program = build({}{options});", quoted(&file)));
        let compiled = module.and_then(|module| dovetail_kernel::Program::from_spirv(&module));
        for &name in kernels {
            let kernel = compiled.clone().and_then(|program| program.kernel(name));
            if let Err(error) = &kernel {
                let cause = error.to_string().replace(&folder.staged("").display().to_string(), "");
                let warning = format!("the script will not run until this is mended: {cause}");
                if !self.warnings.contains(&warning) {
                    self.warnings.push(warning);
                }
            }
            let mut variable = format!("k.{}_{number}", identifier(name));
            // Two names may give one identifier.
            while self
                .kernels
                .get(&index)
                .is_some_and(|own| own.values().any(|it| it.variable == variable))
            {
                variable.push('_');
            }
            self.lines.push(format!("{variable} = program.kernel({});", quoted(name)));
            let parameters = kernel.ok().map(|kernel| kernel.parameters().to_vec());
            self.kernels
                .entry(index)
                .or_default()
                .insert(name.to_owned(), Kernel { variable, parameters });
        }
        Ok(())
    }
}

fn options(words: &[String]) -> String {
    let kept = words
        .iter()
        .filter(|word| *word == "-g" || KEPT_OPTIONS.iter().any(|start| word.starts_with(start)));
    dovetail_kernel::join_options(kept)
}
