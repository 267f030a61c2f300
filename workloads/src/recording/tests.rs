//! Recordings with random damage, both under their checksum and behind it.

use dovetail_engine::{Device, Options, Pass, StopSignal, Workload};
use dovetail_model::{Spec, random_stream};
use rand::Rng;

use super::*;
use crate::Source;

const KERNEL: &str = "kernel void shift(global const int *from, global int *to) {
    to[get_global_id(0)] = from[(get_global_id(0) + 40) % 128];
}";
const SCRIPT: &str = r#"
    let shift = build("k.cl").kernel("shift");
    let a = zeros("a", "i32", 128); let b = zeros("b", "i32", 128);
    let q = queue(); let other = queue(#{ out_of_order: true }); let gate = user_event();
    q.write(a, [1, 2, 3]);
    let first = q.launch(shift, 128, 32, [a, b], #{ after: [gate] });
    gate.complete();
    other.launch(shift, 128, 32, [b, a], #{ after: [first] });
    other.finish();
    q.copy(a, b); q.fill(a, 7); sleep_ns(5);
    report("first", q.read(b)[0]);"#;

fn pass(workload: &Workload, reference: Option<&Pass>, policy: &str) -> Result<Pass> {
    let (spec, mut options): (Spec, _) = (policy.parse()?, Options::default());
    options.keeps_counters = true;
    let entry = dovetail_policies::bundled().into_iter().find(|it| it.name == spec.name).unwrap();
    let recording = reference.map(|it| &it.recording);
    Pass::run(
        workload,
        recording,
        &[Device::open(&"h100:units=2".parse()?)?],
        entry.build(&spec)?,
        &options,
    )
}

fn stored(script: &Path, settings: &str) -> StoredRun {
    let spec = format!("{}{settings}", script.display()).parse().unwrap();
    let workload = Source::open(&spec, Limits::default()).unwrap().workload(0).unwrap();
    let reference = pass(&workload, None, "barrier").unwrap();
    StoredRun::of(&reference, &Limits::default(), &StopSignal::default()).unwrap()
}

fn samples(folder: &Path) -> [StoredRun; 2] {
    std::fs::write(folder.join("k.cl"), KERNEL).unwrap();
    std::fs::write(folder.join("k.rhai"), SCRIPT).unwrap();
    let layers = dovetail_testing::repository("examples/tutorial/layers.rhai");
    [stored(&folder.join("k.rhai"), ""), stored(&layers, ":n=512")]
}

#[test]
fn no_cut_and_no_changed_byte_passes_and_another_layout_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let ([run, _], path) = (samples(folder.path()), folder.path().join("r.dovetail"));
    let provenance = Provenance {
        workload: "k".to_owned(),
        seed: 0,
        out_of_bounds: None,
        order_dependent: false,
    };
    let whole = RecordingFile::encode(&provenance, &run, Limits::default()).unwrap();
    let refusal = |bytes: &[u8]| {
        std::fs::write(&path, bytes).unwrap();
        RecordingFile::open(&path, Limits::default()).and_then(|file| file.run()).err()
    };
    assert_eq!(refusal(&whole), None);
    for at in (0..whole.len()).filter(|at| *at < 150 || at % 5 == 0) {
        let mut changed = whole.clone();
        changed[at] ^= 1 << (at % 8);
        for bytes in [&changed[..], &whole[..at]] {
            assert!(
                matches!(refusal(bytes), Some(Error::Input(it)) if it.contains("r.dovetail")),
                "{at}"
            );
        }
    }
    let body = &whole[Header::parse(&whole).unwrap().1..];
    let other = [Header::of(body, "0".repeat(16)).to_string().as_bytes(), body].concat();
    assert!(refusal(&other).unwrap().to_string().contains("other counters"));
}

/// `DOVETAIL_SEEDS=100` searches longer.
#[test]
fn contents_that_contradict_each_other_end_in_an_error_and_no_panic() {
    let seeds = std::env::var("DOVETAIL_SEEDS").map_or(1, |seeds| seeds.parse().unwrap());
    let folder = tempfile::tempdir().unwrap();
    let devices = [Device::open(&"h100:units=2".parse().unwrap()).unwrap()];
    let replay = |bytes: &[u8]| {
        let run = Arc::new(decode::<StoredRun>(bytes)?.0);
        let analyser: Arc<dyn Analyser> = Arc::new(StoredPrograms::default());
        let reference = run.restore(&devices, &Limits::default(), &analyser)?;
        reference.recording.races();
        reference.recording.bound(&devices, false);
        for policy in ["barrier", "spin", "tiles:deps=static"] {
            let pass = pass(&Workload::Program(run.clone()), Some(&reference), policy)?;
            pass.error.clone().map_or_else(|| pass.audit(), Err)?;
        }
        Ok::<_, Error>(())
    };
    let (mut random, mut refused, mut ran) = (random_stream(0, "damage"), 0, 0);
    for run in samples(folder.path()) {
        let whole = postcard::to_allocvec(&run).unwrap();
        replay(&whole).unwrap();
        for _ in 0..300 * seeds {
            let mut bytes = whole.clone();
            for _ in 0..1 + random.next_u32() % 2 {
                let (at, draw) = (random.next_u32() as usize % bytes.len(), random.next_u32());
                bytes[at] = [0, 1, bytes[at].wrapping_add(1), bytes[at] ^ 2, (draw >> 8) as u8]
                    [draw as usize % 5];
            }
            if replay(&bytes).is_ok() { ran += 1 } else { refused += 1 }
        }
    }
    assert!(refused > 60 && ran > 60, "{refused} were refused, and {ran} ran");
}

#[test]
fn the_layout_in_the_header_is_that_of_the_stored_types() {
    assert_eq!(super::LAYOUT, super::layout::digest::<(Provenance, dovetail_engine::StoredRun)>());
}
