//! The forms in which profilers write a trace, and in which people save it.

use dovetail_testing::{Scratch, holds};

use super::support::{gzipped, open, spans, two_steps};

#[test]
fn every_form_gives_the_same_run() {
    let (trace, scratch) = (two_steps(), Scratch::new());
    let clean = trace.json();
    let replaced = |pairs: &[(&str, &str)]| {
        pairs.iter().fold(clean.clone(), |text, (from, to)| text.replace(from, to)).into_bytes()
    };
    // The padding puts the events across the end of the reader's first piece.
    let padded = |bytes: usize| {
        clean.replacen('{', &format!("{{\"a\": 1.5e3, \"b\": \"{}\",", " ".repeat(bytes)), 1)
    };
    let mut reversed = trace.clone();
    reversed.events.reverse();
    let forms = [
        ("t.json.gz", gzipped(&clean)),
        ("T.JSON", gzipped(&clean)),
        ("t.gz", clean.clone().into()),
        ("t.json", format!("\u{feff}{}", clean.replace('\n', "\r\n")).into()),
        ("t.json", serde_json::to_vec(&trace.events).unwrap()),
        ("t.json", reversed.json().into()),
        ("t.json", padded((1 << 20) - 900).into()),
        ("t.json", replaced(&[("}\n  ]\n}", "},\n]}")])),
        ("t.json", replaced(&[("}\n  ]\n}", "}],}")])),
        (
            "t.json",
            replaced(&[
                ("\"kernel", "\"Kernel"),
                ("cuda_runtime", "Runtime"),
                ("gpu_memcpy", "Memcpy"),
                ("user_annotation", "Operator"),
            ]),
        ),
        (
            "t.json",
            replaced(&[
                ("\"cuda", "\"hip"),
                ("hip_runtime", "cuda_runtime"),
                ("MemcpyAsync", "MemcpyWithStream"),
                ("Pageable", "Host"),
            ]),
        ),
        (
            "t.json",
            replaced(&[("\"dur\": 100", "\"dur\": \"1.0e2\""), ("\"dur\": 20", "\"dur\": 20.000")]),
        ),
        ("t.sqlite", trace.sqlite()),
    ];
    for (number, (name, bytes)) in forms.into_iter().enumerate() {
        for (key, policy) in [("step=2", "barrier"), ("host_time=0.5", "graph")] {
            let run =
                scratch.write(name, &bytes).run(&format!("{name}:{key}")).policy(policy).passes();
            assert_eq!(spans(&run), spans(&trace.run(key, policy)), "form {number}");
        }
    }
}

#[test]
fn times_since_1970_keep_their_nanoseconds() {
    let text = two_steps().json().replace("1700000000000406", "1700000000000406.123");
    assert_eq!(
        Scratch::new().write("t.json", text).run("t.json").policy("barrier").passes().ns(),
        400_123.0
    );
}

#[test]
fn another_gpu_brings_its_limits() {
    let limits = r#""numSms": 68, "computeMajor": 8, "computeMinor": 6, "sharedMemPerMultiprocessor": 102400"#;
    let text =
        two_steps().json().replace("\"numSms\": 132", limits).replace("H100 80GB HBM3", "RTX 3080");
    let source = open("t.json", text).unwrap();
    assert_eq!(
        source.measured_on().unwrap().to_string(),
        "h100:groups_per_unit=16,units=68,local_bytes=102400"
    );
    holds(&source.notes().join("\n"), &["from `NVIDIA RTX 3080`"]);
}
