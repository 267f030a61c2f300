use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::rules::{RULES, assigned_later, chevrons, qualified};
use super::text::edited;

/// `marked` after the repair for `message`, whose place is at the `^`.
fn repaired(message: &str, marked: &str) -> Option<String> {
    let (at, source) = (marked.find('^').unwrap(), marked.replace('^', ""));
    let (_, repair) = RULES.iter().find(|(sign, _)| sign.contains(message)).unwrap();
    String::from_utf8(edited(source.as_bytes(), repair(source.as_bytes(), at)?)).ok()
}

#[test]
fn only_the_chevrons_of_a_launch_are_joined() {
    for (source, expected) in [
        ("k<int> << <n >> 1, 2 >> > (a);", "k<int> <<< n >> 1, 2 >>>  (a);"),
        ("k < < < 1, 2 >>>();", "k <<<   1, 2 >>>();"),
        ("friend S operator<< <A<B<C>> >(S);", "friend S operator<< <A<B<C>> >(S);"),
        ("A<B<C<int>> > (x);", "A<B<C<int>> > (x);"),
    ] {
        assert_eq!(edited(source.as_bytes(), chevrons(source.as_bytes())), expected.as_bytes());
    }
}

#[test]
fn a_repair_keeps_the_meaning_and_the_lines() {
    for (message, marked, expected) in [
        ("reference to __global__", "a::^k<2><<<1,\n1>>>(x);", "__dovetail_launch\n(x);"),
        (
            "% escape",
            r#"asm("mov %0, ^%tid.x; %%p" : "=r"(a %b));"#,
            r#"asm("mov %0, %%tid.x; %%p" : "=r"(a %b));"#,
        ),
        ("'extern'", "extern ^__shared__ int t[16][2];", "extern __shared__ int t[][2];"),
        ("must be positive", "#pragma unroll ^0\nfor", "\nfor"),
        (
            "variable-sized",
            " int v[2][^n] = {{0}};",
            " int v[2][n]; __builtin_memset(v, 0, sizeof v);",
        ),
    ] {
        assert_eq!(repaired(message, marked).unwrap(), expected);
    }
}

#[test]
fn what_a_repair_would_change_is_left_to_fail() {
    assert_eq!(repaired("variable-sized", " int ^v[n] = {1};"), None);
    assert_eq!(repaired("for __shared__", "__shared__ int ^x = 1;"), None);
    assert_eq!(repaired("integral constant", "int a[^n];"), None);
    assert_eq!(assigned_later(b"int a = 1, b = 2;", 4), None);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_repair_panics_or_moves_a_line(
        source in r#"(asm|__shared__|__device__|static |#pragma unroll|<< <|>>>|::|[\[\]{}()<>;=+%"\\a0 \n]){1,16}"#,
    ) {
        let source = source.as_bytes();
        let lines = |text: &[u8]| text.iter().filter(|byte| **byte == b'\n').count();
        for at in 0..source.len() {
            let others = [assigned_later(source, at), qualified(source, at, "host"), Some(chevrons(source))];
            for edits in RULES.iter().map(|(_, repair)| repair(source, at)).chain(others).flatten() {
                prop_assert_eq!(lines(&edited(source, edits)), lines(source));
            }
        }
    }
}
