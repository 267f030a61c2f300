//! The files of the programs that were launched, and the kernels' parameters.

use std::collections::BTreeMap;

use dovetail_kernel::Parameter;
use dovetail_model::Result;
use dovetail_model::trace::{Launch, Program, Trace};

use super::folder::{Folder, PROGRAMS};
use super::literals::{identifier, quoted};

pub(super) struct Kernel {
    /// Its name in the script.
    pub variable: String,
    /// Unknown if Dovetail could not compile it.
    pub parameters: Option<Vec<Parameter>>,
}

#[derive(Default)]
pub(super) struct Programs {
    kernels: BTreeMap<Option<u32>, BTreeMap<String, Kernel>>,
    /// The script's lines that build them.
    pub lines: Vec<String>,
    pub warnings: Vec<String>,
}

impl Programs {
    pub fn write(trace: &Trace, folder: &Folder) -> Result<Programs> {
        let mut launched: BTreeMap<u32, Vec<&str>> = BTreeMap::new();
        for (index, kernel) in trace.launches().filter_map(|it| Some((it.program?, &*it.kernel))) {
            let kernels = launched.entry(index).or_default();
            if !kernels.contains(&kernel) {
                kernels.push(kernel);
            }
        }
        let mut programs = Programs::default();
        for (index, kernels) in launched {
            programs.add(Some(index), &trace.programs[index as usize], &kernels, folder)?;
        }
        Ok(programs)
    }

    pub fn kernel(&self, launch: &Launch) -> &Kernel {
        &self.kernels[&launch.program][&launch.kernel]
    }

    fn add(
        &mut self,
        index: Option<u32>,
        Program { options, source, headers, spirv, .. }: &Program,
        kernels: &[&str],
        folder: &Folder,
    ) -> Result<()> {
        let number = self.kernels.len();
        let stem = format!("{PROGRAMS}/{number}/{}", identifier(kernels[0]));
        let (file, module) = if let Some(module) = spirv {
            let (file, module) = (format!("{stem}.spv"), module.load()?);
            folder.write(&file, &|out| out.write_all(&module))?;
            (file, Ok(module.to_vec()))
        } else {
            let mut file = format!("{stem}.cl");
            while headers.iter().any(|(name, _)| file.ends_with(&format!("/{name}"))) {
                file += ".cl";
            }
            folder
                .write(&file, &|out| out.write_all(source.as_deref().unwrap_or("").as_bytes()))?;
            for (name, text) in headers {
                let name = format!("{PROGRAMS}/{number}/{name}");
                folder.write(&name, &|out| out.write_all(text.as_bytes()))?;
            }
            let module = dovetail_kernel::compile(&folder.staged(&file), options);
            (file, module)
        };
        let options =
            if options.is_empty() { String::new() } else { format!(", {}", quoted(options)) };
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
