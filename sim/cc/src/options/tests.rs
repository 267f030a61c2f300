use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn parse(line: &str) -> Result<Options> {
    Options::parse(&shlex::split(line).unwrap())
}

#[test]
fn every_spelling_of_an_architecture_is_read() {
    for (line, number) in [
        ("", 75),
        ("-arch sm_13", 13),
        ("--gpu-architecture=compute_20 --gpu-code=compute_20", 20),
        ("-arch=sm_90a", 90),
        ("-arch=native", 90),
        (r#"-gencode=arch=compute_35,code=\"sm_35,compute_35\""#, 35),
        (
            "--generate-code code=sm_52,arch=compute_52 -gencode arch=compute_80,code=[sm_80,sm_86]",
            80,
        ),
        ("-gencode arch=compute_120,code=sm_120 -gencode arch=compute_89,code=sm_89", 89),
        ("-arch=sm_120", 120),
    ] {
        assert_eq!(parse(line).unwrap().architecture(), number, "{line}");
    }
}

#[test]
fn values_may_be_joined_or_apart_or_in_lists() {
    let options =
        parse("-Ia,b -I c -I=d --define-macro N=1 -DM=(1,2) -lm -l z,y -link -lineinfo -oapp x.cu");
    let options = options.unwrap();
    assert_eq!(options.preprocessor.join(" "), "-I a -I b -I c -I d -DN=1 -DM=(1,2)");
    assert_eq!(options.libraries, ["m", "z", "y"]);
    assert_eq!(
        (options.output.unwrap(), options.files),
        ("app".to_owned(), vec!["x.cu".to_owned()])
    );
}

#[test]
fn flags_reach_the_host_as_through_nvcc() {
    let line = r#"-O3 -m64 -Xcompiler -fopenmp,-Wall -Xcompiler '"-g -pg"' -Xcompiler=-Wl,-z,now -Werror
        -Werror all-warnings -Xptxas -O1 -march=native -Xlinker -rpath,/x"#;
    let options = parse(line).unwrap();
    assert_eq!(
        options.host.join(" "),
        "-O3 -fopenmp -Wall -g -pg -Wl,-z,now -Werror -march=native"
    );
    assert_eq!(options.linker.join(" "), "-Xlinker -rpath -Xlinker /x");
}

#[test]
fn a_wrong_value_is_named() {
    for (line, message) in [
        ("-arch=hopper", "`-arch` takes a name such as sm_90, not `hopper`"),
        ("-ftz=maybe", "true or false"),
        ("-m32", "64-bit"),
        ("-D -Xclang", "the name of a macro"),
        ("a.cu -o", "`-o` needs a value"),
    ] {
        let error = parse(line).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_value_becomes_a_flag_of_the_preprocessor(
        words in prop::collection::vec("(-I|-D|-U|-include|-isystem|-x|--|)[-@=,a\u{e9} ]{0,4}", 0..5),
    ) {
        for word in Options::parse(&words).map_or(Vec::new(), |options| options.preprocessor) {
            let is_ours = ["-I", "-include", "-isystem"].contains(&word.as_str())
                || word.starts_with("-D")
                || word.starts_with("-U");
            prop_assert!(is_ours || !word.starts_with(['-', '@']), "{word}");
        }
    }
}
