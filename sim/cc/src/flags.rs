//! nvcc's flags, and the splitting of a command line into them.

use dovetail_model::suggest;

use crate::error::{BuildError, Result};

/// The flags that do something, each with its names. The first stands for all, and `=` after it
/// means that the flag takes a value.
const USED: &str = "\
    -o=,--output-file -I=,--include-path -D=,--define-macro -U=,--undefine-macro \
    -include=,--pre-include -isystem=,--system-include -L=,--library-path -l=,--library \
    -odir=,--output-directory -ccbin=,--compiler-bindir -x=,--x -std=,--std -O=,--optimize \
    -g,--debug -m=,--machine -w,--disable-warnings -v,--verbose -dryrun,--dryrun \
    -c,--compile -dc,--device-c -dw,--device-w -dlink,--device-link -lib,--lib -shared,--shared \
    -ptx,--ptx -E,--preprocess -rdc=,--relocatable-device-code \
    -M,--generate-dependencies,-MM,--generate-nonsystem-dependencies \
    -MD,--generate-dependencies-with-compile,-MMD,--generate-nonsystem-dependencies-with-compile \
    -MF=,--dependency-output -MT=,--dependency-target-name -MP,--generate-dependency-targets \
    -Xcompiler=,--compiler-options -Xlinker=,--linker-options -optf=,--options-file \
    -arch=,--gpu-architecture,--gpu-name -gencode=,--generate-code \
    -use_fast_math,--use_fast_math,--use-fast-math,-use-fast-math -ftz=,--ftz -fmad=,--fmad \
    -prec-div=,--prec-div -prec-sqrt=,--prec-sqrt -default-stream=,--default-stream \
    -h,--help -V,--version -arch-ls,--list-gpu-arch -code-ls,--list-gpu-code --toolkit";

/// These tune what NVIDIA's tools make or say, or allow what clang allows anyway.
const IGNORED: &str = "\
    -G,--device-debug,-G0 -lineinfo,--generate-line-info -src-in-ptx,--source-in-ptx -dopt=,--dopt \
    -code=,--gpu-code -maxrregcount=,--maxrregcount -Xptxas=,--ptxas-options \
    -Xnvlink=,--nvlink-options -Xcudafe= -Xcicc= -Xfatbin= -Xopencc=,--opencc-options \
    -Xarchive=,--archive-options -cudart=,--cudart -cudadevrt=,--cudadevrt -t=,--threads \
    -split-compile=,--split-compile -link,--link -keep,--keep -save-temps,--save-temps \
    -keep-dir=,--keep-dir -res-usage,--resource-usage -restrict,--restrict -dlto,--dlink-time-opt \
    -extended-lambda,--extended-lambda,-expt-extended-lambda,--expt-extended-lambda \
    -expt-relaxed-constexpr,--expt-relaxed-constexpr,--relaxed-constexpr -Werror=,--Werror \
    -Wno-deprecated-gpu-targets,--Wno-deprecated-gpu-targets \
    -Wno-deprecated-declarations,--Wno-deprecated-declarations -Wreorder,--Wreorder \
    -Wext-lambda-captures-this,--Wext-lambda-captures-this -diag-suppress=,--diag-suppress \
    -diag-warn=,--diag-warn -diag-error=,--diag-error -err-no,--display-error-number \
    -forward-unknown-to-host-compiler,--forward-unknown-to-host-compiler \
    -forward-unknown-to-host-linker,--forward-unknown-to-host-linker \
    -forward-unknown-opts,--forward-unknown-opts \
    -allow-unsupported-compiler,--allow-unsupported-compiler \
    -extra-device-vectorization,--extra-device-vectorization -no-compress,--no-compress \
    -compress-mode=,--compress-mode -nodlink,--no-device-link -target-dir=,--target-directory \
    -static-global-template-stub=,--static-global-template-stub -noprof,--dont-use-profile \
    -host-compilation=,--host-compilation -ftemplate-backtrace-limit=,--ftemplate-backtrace-limit";

const NO_MACHINE_CODE: &str = "Dovetail runs PTX and makes no machine code; use -ptx or -c";
const REFUSED: &[(&str, &str)] = &[
    ("-cubin,--cubin", NO_MACHINE_CODE),
    ("-fatbin,--fatbin", NO_MACHINE_CODE),
    ("-cuda,--cuda", "clang makes no C++ source for the host; use -c"),
    ("-run,--run", "build the program, and then run it with `sim capture --out DIR -- PROGRAM`"),
    ("-deviceemu,--device-emulation", "leave it out, and run the program with `sim capture`"),
];

/// These take their value without a space too.
const JOINED: [&str; 9] = ["-I", "-D", "-U", "-L", "-l", "-O", "-isystem", "-o", "-t"];
/// Flags of gcc that Makefiles give to nvcc, by how they begin.
const FOR_THE_HOST: [&str; 10] =
    ["-W", "-f", "-m", "-g", "-pthread", "-pg", "-pedantic", "-pipe", "-rdynamic", "-static"];

/// One item of a command line.
#[derive(Debug, PartialEq)]
pub enum Item {
    /// A flag of [`USED`] by its first name, and its value if it has one.
    Flag(&'static str, String),
    /// A flag for the host's compiler.
    Host(String),
    File(String),
}

/// The first name of the flag that `table` knows as `name`, with its `=`.
fn look_up(table: &'static str, name: &str) -> Option<&'static str> {
    let knows = |flag: &&str| flag.split(',').any(|known| known.trim_end_matches('=') == name);
    table.split_whitespace().find(knows)?.split(',').next()
}

pub fn split(words: &[String]) -> Result<Vec<Item>> {
    let (mut items, mut rest) = (Vec::new(), words.iter().filter(|word| !word.is_empty()));
    while let Some(word) = rest.next() {
        if !word.starts_with('-') {
            items.push(Item::File(word.clone()));
            continue;
        }
        if let Some((_, reason)) = REFUSED.iter().find(|row| look_up(row.0, word).is_some()) {
            return Err(BuildError::Refused { flag: word.clone(), reason });
        }
        let known = |name| look_up(USED, name).or_else(|| look_up(IGNORED, name));
        let whole = match word.split_once('=') {
            Some((name, value)) => known(name).map(|flag| (flag, Some(value))),
            // As in gcc, these two may stand without a value.
            None if word == "-O"
                && rest.clone().next().is_none_or(|w| w.parse::<u8>().is_err()) =>
            {
                Some(("-O=", Some("1")))
            }
            None if word == "-Werror" && rest.clone().next().is_none_or(|w| !is_warning(w)) => None,
            None if word == "-m64" || word == "-m32" => Some(("-m=", Some(&word[2..]))),
            None => known(word).map(|flag| (flag, None)),
        };
        let joined =
            || JOINED.iter().find_map(|name| Some((known(name)?, Some(word.strip_prefix(name)?))));
        let Some((flag, value)) = whole.or_else(joined) else {
            if !FOR_THE_HOST.iter().any(|start| word.starts_with(start)) {
                return Err(unknown(word));
            }
            items.push(Item::Host(word.clone()));
            continue;
        };
        let value = match value {
            None if flag.ends_with('=') => rest.next().map(String::as_str),
            value => value.or(Some("")),
        };
        let value = value.ok_or_else(|| BuildError::usage(format!("`{word}` needs a value")))?;
        let flag = flag.trim_end_matches('=');
        if look_up(USED, flag).is_some() {
            items.push(Item::Flag(flag, value.to_owned()));
        }
    }
    Ok(items)
}

/// Whether `word` can be the value of nvcc's `-Werror`, which takes none in gcc.
fn is_warning(word: &str) -> bool {
    let kinds = ["all-", "cross-", "reorder", "default-", "deprecated-", "ext-", "missing-"];
    kinds.iter().any(|kind| word.starts_with(kind)) && !word.contains('.')
}

fn unknown(word: &str) -> BuildError {
    let names = [USED, IGNORED].into_iter().flat_map(|table| table.split([' ', ',']));
    let advice =
        suggest(word.split('=').next().unwrap_or(word), names.map(|n| n.trim_end_matches('=')));
    let guess = advice.split_inclusive('?').next().filter(|start| start.ends_with('?'));
    let guess = guess.unwrap_or("`sim cc --help` lists them.");
    BuildError::usage(format!(
        "`{word}` is not one of nvcc's flags; {guess} Flags for the host's compiler go after -Xcompiler."
    ))
}
