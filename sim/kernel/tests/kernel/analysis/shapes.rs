//! How tight the analysis is on the usual shapes of kernels, and what it says where it is not.

use super::{Trial, build, range};

fn numbers<T: std::str::FromStr>(text: &str) -> Vec<T> {
    text.split([' ', 'x']).filter_map(|word| word.parse().ok()).collect()
}

#[test]
fn usual_shapes_have_tight_footprints() {
    let source = include_str!("shapes.cl");
    let program = build(source);
    let mut loose = Vec::new();
    let launches =
        source.lines().zip(source.lines().skip(1)).filter(|(_, next)| next.starts_with("kernel"));
    for (header, signature) in launches {
        let name = signature.split([' ', '(']).nth(2).unwrap();
        let fields: Vec<&str> = header.split('|').collect();
        let range = range(&numbers(fields[0]), &numbers(fields[1]));
        let mut trial = Trial::new(&program, name, range, &numbers(fields[2]));
        let (mut touched, mut excess) = (0, 0);
        for group in 0..range.groups() as u32 {
            let bytes = trial
                .compare(group, &|| name.to_owned())
                .unwrap_or_else(|| panic!("{name} faults"));
            (touched, excess) = (touched + bytes.0, excess + bytes.1);
        }
        assert!(touched > 0, "{name} touches nothing");
        if excess * 100 > touched * numbers::<u32>(fields[3])[0] {
            loose.push(format!("{excess} bytes beyond {touched}: {}", trial.summary()));
        }
    }
    assert!(loose.is_empty(), "{}", loose.join("\n"));
}

#[test]
fn a_widened_access_names_its_cause() {
    let program = build(
        "kernel void k(global int* a, global int* b, global int* global* table, uint n) {
            uint i = get_global_id(0);
            int index = a[i];
            b[index] = 1;
            if (index > 5) a[i] = 0;
            uchar hash = i * n;
            b[hash] = 2;
            table[0][i] = 3;
        }",
    );
    let summary = Trial::new(&program, "k", range(&[64], &[32]), &[77]).summary();
    for (line, cause, from) in [
        (4, "the address depends on data from", 3),
        (5, "whether it happens depends on data from", 3),
        (7, "a number may wrap around at", 6),
    ] {
        let named = |text: &str| {
            text.starts_with(&format!("line {line}: {cause} "))
                && text.ends_with(&format!("test.cl:{from}"))
        };
        assert!(summary.lines().any(named), "{summary}");
    }
}

#[test]
fn a_pointer_from_memory_may_lead_to_any_buffer_whose_address_was_stored() {
    let program = build(
        "kernel void k(global int* a, global int* b, volatile global ulong* table) {
            size_t i = get_global_id(0);
            table[i] = (ulong)(i % 2 ? a : b);
            ((global int*)table[i])[i] = 1;
            *(global int*)(((ulong)a + 4 * i + 1000) & ~7UL) = 2;
        }",
    );
    let mut trial = Trial::new(&program, "k", range(&[64], &[32]), &[]);
    assert!(trial.compare(1, &String::new).is_some());
}

#[test]
fn the_number_of_spans_does_not_follow_the_work() {
    let program = build(
        "kernel void k(global int* a, int turns) {
            for (int i = 0; i < turns; i++)
                for (int j = 0; j < turns; j++) a[get_global_id(0) + (i + j) % 7 * 256] += i;
        }",
    );
    let spans = |turns| {
        let mut footprint = Vec::new();
        Trial::new(&program, "k", range(&[256], &[64]), &[turns])
            .work
            .static_footprint(2, &mut footprint);
        footprint.iter().map(|access| access.span).collect::<Vec<_>>()
    };
    assert_eq!(spans(1_000_000_000), spans(100));
    assert_eq!(
        spans(100)[0],
        dovetail_model::Span { start: 512, len: 256, stride: 1024, count: 7 }
    );
}

#[test]
fn long_chains_of_choices_stay_sound_within_a_threads_stack() {
    let lines = |count: usize, line: fn(usize) -> String| (0..count).map(line).collect::<String>();
    for body in [
        lines(300, |i| format!("x = min(x + n, {}) - n;", 200 + i)),
        lines(60, |i| format!("x = x < n + {i} ? x + 1 : x ^ n;")),
        lines(200, |i| format!("if (x == n + {i}0 || x == n - {i}0) return;")),
    ] {
        let start = "kernel void k(global int* a, int n) { int x = get_global_id(0);";
        let program = build(&format!("{start}{body} a[x] = 1; }}"));
        let mut trial = Trial::new(&program, "k", range(&[256], &[64]), &[3]);
        assert!((0..4).all(|group| trial.compare(group, &String::new).is_some()));
    }
}
