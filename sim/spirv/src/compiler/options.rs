//! Build options. Only those of the OpenCL specification reach the compiler, each as one argument.

use dovetail_ir::BuildFlags;
use dovetail_model::suggest;

use super::error::{BuildError, Result};

const PASSED: &[&str] = &[
    "-w",
    "-Werror",
    "-Wall",
    "-cl-single-precision-constant",
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
];
/// These allow what Dovetail does anyway, or what it never does.
const IGNORED: &[&str] = &[
    "-g",
    "-cl-uniform-work-group-size",
    "-cl-opt-disable",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
    "-cl-denorms-are-zero",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-strict-aliasing",
    "-cl-kernel-arg-info",
    "-cl-no-subgroup-ifp",
];
const IGNORED_FAMILIES: &[&str] = &["-O", "-Wno-", "-cl-nv-", "-cl-intel-"];
const EXTENSIONS: &str = "-cl-ext=-all,+cl_khr_fp64,+cl_khr_fp16,+cl_khr_byte_addressable_store,\
    +cl_khr_global_int32_base_atomics,+cl_khr_global_int32_extended_atomics,\
    +cl_khr_local_int32_base_atomics,+cl_khr_local_int32_extended_atomics,\
    +cl_khr_int64_base_atomics,+cl_khr_int64_extended_atomics,+cl_khr_subgroups,\
    +cl_clang_storage_class_specifiers,+__opencl_c_fp64,+__opencl_c_images,+__opencl_c_subgroups,\
    +__opencl_c_read_write_images,+__opencl_c_generic_address_space,+__opencl_c_device_enqueue,\
    +__opencl_c_program_scope_global_variables,+__opencl_c_atomic_order_acq_rel,\
    +__opencl_c_atomic_order_seq_cst";

#[derive(Debug)]
pub struct Options {
    /// For `clang`.
    pub arguments: Vec<String>,
    /// Directives for the `-D` and `-U` of names that belong to a driver. They follow `clang`'s own
    /// header, which would otherwise undo or misread them.
    pub late_macros: String,
    /// Of OpenCL C, such as 120.
    pub version: u32,
    pub flags: BuildFlags,
}

impl Options {
    /// The option that picks a `version` of OpenCL C.
    pub fn language(version: u32) -> String {
        format!("-cl-std=CL{}.{}", version / 100, version / 10 % 10)
    }

    pub fn parse(text: &str) -> Result<Options> {
        let refusal = |cause: String| BuildError::Options { options: text.to_owned(), cause };
        let words = shlex::split(text).filter(|_| !text.contains('\0'));
        let words = words.ok_or_else(|| refusal("a quotation is not closed".to_owned()))?;
        let (mut arguments, mut version) = (Vec::new(), 120);
        let mut rest = words.iter();
        while let Some(word) = rest.next() {
            if let Some((flag @ ("-D" | "-U" | "-I"), joined)) = word.split_at_checked(2) {
                let value =
                    if joined.is_empty() { rest.next().map_or("", |next| next) } else { joined };
                let is_name =
                    value.starts_with(|first: char| first.is_alphabetic() || first == '_');
                arguments.push(match flag {
                    // Behind `./`, a folder cannot pass for an option or a file of options.
                    "-I" if value.starts_with(['-', '@', '=']) => format!("-I./{value}"),
                    "-I" if !value.is_empty() => format!("-I{value}"),
                    _ if is_name => format!("{flag}{value}"),
                    _ => return Err(refusal(format!("`{flag}` must be followed by a name"))),
                });
            } else if let Some(name) = word.strip_prefix("-cl-std=") {
                let names = ["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0"];
                let known = names.iter().position(|known| known.eq_ignore_ascii_case(name));
                let unknown =
                    || refusal(format!("unknown language `{name}`; {}", suggest(name, names)));
                version = [100, 110, 120, 200, 300][known.ok_or_else(unknown)?];
            } else if PASSED.contains(&word.as_str()) {
                arguments.push(word.clone());
            } else if !IGNORED.contains(&word.as_str())
                && !IGNORED_FAMILIES.iter().any(|family| word.starts_with(family))
            {
                let known = ["-D", "-U", "-I", "-cl-std="].iter().chain(PASSED).chain(IGNORED);
                let advice = suggest(word, known.copied());
                return Err(refusal(format!("`{word}` is not an OpenCL build option; {advice}")));
            }
        }
        let late: Vec<String> = arguments.extract_if(.., |it| names_a_drivers_macro(it)).collect();
        let language =
            [Options::language(version), format!("-D__OPENCL_VERSION__={}", version.max(120))];
        let mut extensions = EXTENSIONS.to_owned();
        // This feature changes what a pointer without a space means, and not only a macro.
        if late.iter().any(|word| word == "-U__opencl_c_generic_address_space") {
            extensions += ",-__opencl_c_generic_address_space,-__opencl_c_device_enqueue";
        }
        let device = ["-D__IMAGE_SUPPORT__=1", "-Xclang", &extensions].map(String::from);
        arguments.splice(0..0, language.into_iter().chain(device));
        let given = |option: &str| words.iter().any(|word| word == option);
        let flags = BuildFlags {
            cuda: false,
            debug: given("-g"),
            uniform_groups: version < 200 || given("-cl-uniform-work-group-size"),
            relaxed_maths: given("-cl-fast-relaxed-math"),
        };
        let late_macros = late.iter().filter_map(|word| directives(word)).collect();
        Ok(Options { arguments, late_macros, version, flags })
    }
}

fn names_a_drivers_macro(word: &str) -> bool {
    let name = word.strip_prefix("-D").or(word.strip_prefix("-U")).unwrap_or_default();
    ["__", "cl_", "CL_", "FP_FAST_"].iter().any(|start| name.starts_with(start))
}

/// The lines of OpenCL C that do what `word` does, if it is a `-D` or a `-U`.
pub fn directives(word: &str) -> Option<String> {
    let (flag, definition) = word.lines().next()?.split_at_checked(2)?;
    let (head, body) = definition.split_once('=').unwrap_or((definition, "1"));
    let undefine = format!("#undef {}\n", head.split(['(', ' ']).next()?);
    // The empty line ends a body whose last character is a backslash.
    match flag {
        "-D" => Some(format!("{undefine}#define {head} {body}\n\n")),
        "-U" => Some(undefine),
        _ => None,
    }
}

/// Build options as one string. Drivers do not take quotes off a word that needs none.
pub fn join_options<'a>(words: impl IntoIterator<Item = &'a String>) -> String {
    let quote = |word: &'a String| match word.contains([' ', '\t', '"', '\'', '\\']) {
        true => shlex::try_quote(word).unwrap_or_default(),
        false => word.into(),
    };
    words.into_iter().map(quote).collect::<Vec<_>>().join(" ")
}
