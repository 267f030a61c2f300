//! Gathers all that a program's source needs as it is built, since its headers may be gone when it ends.

mod headers;
mod macros;
mod options;
mod text;

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::log::TranslationUnit;
pub use options::{DoubleQuotes, Quoting, words};
pub use text::{decode, tokens};

pub struct Gathered {
    pub unit: TranslationUnit,
    /// The macros that the text depends on and that a driver may define by itself.
    pub drivers_names: BTreeSet<String>,
    /// Whether a header could not be copied, so that the options keep the include folders.
    pub is_incomplete: bool,
}

/// `embedded` has the headers that `clCompileProgram` was given, and `folder` is the program's.
pub fn gather(
    source: &[u8],
    options: Vec<String>,
    embedded: &[(String, Vec<u8>)],
    folder: &Path,
) -> Gathered {
    let (includes, mut options): (Vec<_>, Vec<_>) =
        options.into_iter().partition(|word| word.starts_with("-I"));
    let folders = includes.iter().map(|word| &word[2..]).chain(["."]);
    let folders: Vec<_> = folders.filter_map(|it| folder.join(it).canonicalize().ok()).collect();
    let embedded: BTreeMap<_, _> = embedded
        .iter()
        .rev()
        .map(|(name, text)| (headers::plain(name.as_ref()), &text[..]))
        .collect();
    let mut gatherer =
        headers::Gatherer::new(&folders, &embedded, macros::Macros::of_options(&options));
    let (text, headers) = gatherer.run(source);
    if gatherer.needs_own_folder {
        options.push("-I.".to_owned());
    }
    if gatherer.is_incomplete {
        options.extend(folders.iter().map(|folder| format!("-I{}", folder.display())));
    }
    Gathered {
        drivers_names: gatherer.macros.drivers_names(),
        is_incomplete: gatherer.is_incomplete,
        unit: TranslationUnit { text, headers, options, driver_macros: Vec::new() },
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn gathered(files: &[(&str, &str)], source: &str, options: &str) -> Gathered {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            fs::create_dir_all(folder.path().join(name).parent().unwrap()).unwrap();
            fs::write(folder.path().join(name), text).unwrap();
        }
        gather(source.as_bytes(), words(options, Quoting::default()), &[], folder.path())
    }

    fn headers(gathered: &Gathered) -> Vec<(&str, &str)> {
        gathered.unit.headers.iter().map(|it| (it.name.as_str(), it.text.as_str())).collect()
    }

    #[test]
    fn headers_of_one_name_stay_apart_and_cycles_end() {
        let files = [
            ("i/a.h", "#include <inner/a.h> // one\n"),
            ("i/inner/a.h", " # /**/ include \\\n\"../a.h\"\n"),
        ];
        let found = gathered(&files, "#include <a.h>\n#include <absent.h>", "-I i -DN=2");
        assert_eq!(found.unit.text, "#include \"a.h\"\n#include <absent.h>");
        assert_eq!(
            headers(&found),
            [("a.h", "#include \"1-a.h\"\n"), ("1-a.h", "#include \"a.h\"\n\n")]
        );
        assert_eq!(found.unit.options, ["-DN=2"]);
    }

    #[test]
    fn a_macro_may_name_a_header() {
        let macros = "#define str(x) #x\n#define xstr(x) str(x)\n#define JOIN(a, b) a ## b\n";
        for (operand, options) in [
            ("xstr(H)", "-DH=my-dir/v2.h"),
            ("xstr(JOIN(my, -dir)/JOIN(v, 2).h)", ""),
            ("header", r#"-Dheader=\"my-dir/v2.h\""#),
            ("H", "-DH=<v2.h> -Imy-dir"),
        ] {
            let found = gathered(
                &[("my-dir/v2.h", "2")],
                &format!("{macros}#include {operand}\n"),
                options,
            );
            assert!(
                found.unit.text.ends_with("#include \"v2.h\"\n") && !found.is_incomplete,
                "{operand}"
            );
            assert_eq!(headers(&found), [("v2.h", "2")]);
        }
    }

    #[test]
    fn every_header_that_a_macro_may_name_keeps_that_name() {
        let source =
            "#ifdef A\n#define H \"a/x.h\"\n#else\n#define H \"b/x.h\"\n#endif\n#include H\n";
        let found = gathered(&[("a/x.h", "1"), ("b/x.h", "2")], source, "");
        assert_eq!((found.unit.text.as_str(), found.is_incomplete), (source, false));
        let stubs = [("a/x.h", "#include \"../x.h\"\n"), ("b/x.h", "#include \"../1-x.h\"\n")];
        assert_eq!(headers(&found), [[("x.h", "1"), ("1-x.h", "2")], stubs].concat());
    }

    #[test]
    fn only_the_drivers_macros_that_matter_are_asked_for() {
        let source = "#ifndef __GUARD_H\n#define __GUARD_H\n#define HAS(x) cl_khr_##x\n#define G __global\n#define NEW (__OPENCL_VERSION__ > 120)\n\
            #if NEW && defined cl_khr_fp16 || __GIVEN || N || HAS(fp64) /* cl_no */\nint a = __LINE__ + __ENDIAN_LITTLE__;";
        let names = gathered(&[], source, "-D__GIVEN").drivers_names;
        assert_eq!(
            Vec::from_iter(names),
            ["__ENDIAN_LITTLE__", "__OPENCL_VERSION__", "cl_khr_fp16", "cl_khr_fp64"]
        );
    }
}
