use dovetail_model::scramble;

use super::*;

const MODULE: &str = ".version 6.0\n.target sm_52\n.address_size 64
.func (.param .b32 out) fetch(.param .b64 at) {
    .reg .b64 a; .reg .b32 v;
    ld.param.b64 a, [at]; ld.global.nc.u32 v, [a]; st.param.b32 [out], v;
    ret;
}
.visible .entry copy(.param .u64 from, .param .u64 to) .maxntid 64, 1, 1 {
    .reg .b64 a, b; .reg .b32 v, w; .reg .pred p;
    ld.param.u64 a, [from]; ld.param.u64 b, [to];
    setp.eq.u64 p, a, 0;
    .loc 1 2 3
    @!p bra go; // ret;
    @p exit;
go: ld.global.nc.v2.u32 {v, w}, [a];
    { .param .b64 at; .param .b32 out; st.param.b64 [at], a; call.uni (out), fetch, (at); }
    st.global.u32 [b], v;
    ret;
}
.entry idle { ret; }
";

fn rewritten(variant: Variant) -> String {
    let source = Source::read(MODULE).unwrap();
    source.with_copies(&Vec::from_iter(source.entries().iter().map(|entry| (entry, variant))))
}

fn features(body: &str) -> Features {
    let text =
        format!(".version 7.8 .target sm_90 .func f {{ {body} }} .entry k {{ call f; exit; }}");
    let source = Source::read(&text).unwrap();
    source.features(&source.entries()[0])
}

#[test]
fn every_copy_can_be_read_and_has_its_parameters() {
    for (variant, more) in [(Variant::Trigger, 0), (Variant::Prelaunch, 0), (Variant::Flags, 3)] {
        let text = rewritten(variant);
        assert!(text.starts_with(".version 7.8\n.target sm_90\n"));
        let module = crate::read(&text).unwrap();
        let counts = (0..4).map(|entry| module.reader.parameters(entry).unwrap().len());
        assert_eq!(Vec::from_iter(counts), [2, 0, 2 + more, more]);
        assert_eq!(module.entries[2].max_group_items, Some(64));
        (0..4).for_each(|entry| drop(module.function(entry).unwrap()));
    }
}

#[test]
fn loads_are_coherent_in_what_a_waiting_copy_runs() {
    // The kernel itself keeps its one.
    let counts = [Variant::Trigger, Variant::Prelaunch, Variant::Flags]
        .map(|variant| rewritten(variant).matches(".nc").count());
    assert_eq!(counts, [3, 1, 1]);
}

#[test]
fn every_end_of_a_copy_with_flags_sets_its_flag() {
    let text = rewritten(Variant::Flags);
    let copy = text.split(".entry").find(|it| it.starts_with(" copy$flags")).unwrap();
    assert_eq!(copy.matches(code::ENDING).count(), 2);
    assert!(copy.contains("@p bra dovetail$end;") && copy.contains("// ret;"));
}

#[test]
fn features_come_from_callees_too() {
    let none = Features::default();
    for (body, expected) in [
        ("ld.volatile.shared.u32 a, [b]; fence.acq_rel.cta; mov.u64 a, exit;", none),
        ("griddepcontrol.wait;", Features { is_programmatic: true, ..none }),
        ("@p tex.1d.v4.f32.s32 {a, b, c, d}, [t, {x}];", Features { uses_textures: true, ..none }),
        ("call.uni (r), vprintf, (a, b);", Features { calls_runtime: true, ..none }),
        ("st.volatile.global.u32 [a], b;", Features { orders_memory: true, ..none }),
        ("done: membar.gl;", Features { orders_memory: true, ..none }),
        ("shfl.sync.down.b32 a, b, 1, 31, -1;", Features { synchronises: true, ..none }),
        (".loc 1 2 3\n exit;", Features { exits_in_call: true, ..none }),
    ] {
        assert_eq!(features(body), expected, "{body}");
    }
}

#[test]
fn damaged_text_is_refused_or_rewritten() {
    for seed in 0..2000 {
        let mut bytes = MODULE.as_bytes().to_vec();
        for turn in 0..3 {
            let [place, value] = [0, 1].map(|part| scramble(seed << 8 | turn << 1 | part) as usize);
            bytes[place % MODULE.len()] = b"{}();@.\"/*\n x"[value % 13];
        }
        let text = String::from_utf8(bytes).unwrap();
        let Ok(source) = Source::read(&text) else { continue };
        let entries = source.entries();
        let copies = Vec::from_iter(entries.iter().map(|entry| (entry, Variant::Flags)));
        assert!(source.with_copies(&copies).matches("dovetail$end:").count() == copies.len());
    }
}
