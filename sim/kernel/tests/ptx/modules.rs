//! Variables, parameters and linking.

use dovetail_kernel::{Grid, ParameterKind, Program, ValueType};
use dovetail_model::Element;

use crate::machine::{BOTH, HEAD, Machine, expect, module, words};

#[test]
fn initialisers_hold_numbers_and_addresses() {
    let masks: Vec<_> =
        (0..8).map(|byte| format!("0xFF{}(generic(grid)+4)", "00".repeat(byte))).collect();
    let declarations = format!(
        ".const .u32 grid[2][3] = {{{{1, 2}}, {{0x10, 010, (3 << 2) | 1}}}}; .global .f32 half = 5e-1;
        .global .u64 second = generic(grid)+12; .global .u8 packed[] = {{7, {}}};",
        masks.join(", ")
    );
    let code = "ld.global.u64 %rd0, [second]; mad.wide.u32 %rd0, t, 4, %rd0; ld.u32 d, [%rd0+-12];
        ld.global.u64 %rd1, [packed+1]; ld.u32 %r0, [%rd1]; ld.global.b32 %r1, [half]; mad.lo.u32 d, d, %r0, %r1;";
    let text = module(&declarations, code);
    expect(&text, 6, |t| 2 * [1, 2, 0, 16, 8, 13][t as usize] + 0.5f32.to_bits());
    let program = Program::from_ptx(&text).unwrap();
    assert_eq!([program.symbol("grid"), program.symbol("packed")], [Some(0..24), Some(40..49)]);
}

#[test]
fn modules_share_only_their_visible_names() {
    let first = module(
        ".global .u32 own = 1; .extern .global .u32 common; .extern .func (.param .b32 r) other();
        .weak .func (.reg .b32 r) chosen() { mov.b32 r, 5000; }",
        "call (d), other, (); call (%r2), chosen; ld.global.u32 %r0, [own]; ld.global.u32 %r1, [common];
        add.u32 d, d, %r0; add.u32 d, d, %r1; add.u32 d, d, %r2;",
    );
    let second = ".global .u32 own = 20; .visible .global .u32 common = 300;
        .visible .func (.reg .b32 r) other() { ld.global.u32 r, [own]; }
        .visible .func (.reg .b32 r) chosen() { mov.b32 r, 4000; }";
    expect(&format!("{first}\0\n{HEAD}{second}"), 1, |_| 4321);
}

#[test]
fn dynamic_shared_memory_follows_what_the_kernel_uses() {
    let declarations = ".shared .b8 unused[4000]; .extern .shared .align 16 .b8 rest[];";
    let code = ".shared .align 4 .b8 first[20]; st.shared.u32 [first+16], 7; mov.u32 %r0, rest;
        mad.lo.u32 %r1, t, 4, %r0; st.shared.u32 [%r1], t; bar.sync 0; ld.shared.u32 d, [rest+4];
        ld.shared.u32 %r2, [first+16]; mov.u32 %r3, %dynamic_smem_size; mad.lo.u32 d, d, %r2, %r3;";
    let kernel = Program::from_ptx(&module(declarations, code)).unwrap().kernel("k").unwrap();
    assert_eq!(kernel.local_bytes(), 32);
    for (executor, shared_bytes) in BOTH.into_iter().flat_map(|it| [(it, 8), (it, 4)]) {
        let mut machine = Machine::default();
        let (out, grid) =
            (machine.allocate(&[0; 8]), Grid { blocks: [1; 3], threads: [2, 1, 1], shared_bytes });
        let outcome = machine.launch_grid(&kernel.with_executor(executor), grid, &words(&[out]));
        assert_eq!(
            outcome.ok().map(|()| machine.read::<u32>(out)),
            (shared_bytes == 8).then(|| vec![15, 15])
        );
    }
}

#[test]
fn a_struct_parameter_can_be_indexed_and_can_hold_pointers() {
    let text = format!(
        "{HEAD}.entry k(.param .align 8 .b8 both[20]) {{ .reg .b32 t, x; .reg .b64 copy, out, at;
        mov.u32 t, %tid.x; mov.b64 copy, both; ld.param.u64 out, [copy]; mad.wide.u32 at, t, 4, copy;
        ld.param.u32 x, [at+8]; mad.wide.u32 out, t, 4, out; st.u32 [out], x; }}"
    );
    let kernel = Program::from_ptx(&text).unwrap().kernel("k").unwrap();
    assert!(kernel.listing().contains("Store Global"), "{}", kernel.listing());
    for executor in BOTH {
        let mut machine = Machine::default();
        let out = machine.allocate(&[0; 12]);
        let both = [&out.to_le_bytes(), bytemuck::cast_slice(&[5u32, 6, 7])].concat();
        machine.launch(&kernel.with_executor(executor), [1, 3], &[both]).unwrap();
        assert_eq!(machine.read::<u32>(out), [5, 6, 7]);
        // A GPU reads the three words through its constant cache, and makes no copy.
        let counters = machine.counters;
        assert_eq!([counters.constant_passes, counters.private_sectors_stored], [3, 0]);
    }
}

#[test]
fn a_kernel_has_the_name_and_the_types_of_its_source() {
    let name = "_Z6reduceIfLj256EEvPKT_iS0_";
    let parameters =
        format!(".param .u64 .ptr .align 1 {name}_param_0, .param .u32 n, .param .b32 x");
    let program = Program::from_ptx(&format!("{HEAD}// Dovetail parameters {name} _ count x\n.entry {name}({parameters}) .maxntid 16, 4 {{ ret; }}")).unwrap();
    assert_eq!(program.kernel_names(), ["reduce<float, 256>"]);
    let kernel = program.kernel(name).unwrap();
    let found: Vec<_> = kernel
        .parameters()
        .iter()
        .map(|it| (&it.name[..], &it.source_type[..], it.kind.clone()))
        .collect();
    let number = |element| ParameterKind::Value(ValueType::Scalar(element));
    let expected = [
        ("param_0", "float*", Element::U64),
        ("count", "int", Element::I32),
        ("x", "float", Element::F32),
    ];
    assert_eq!(
        found,
        expected.map(|(name, source_type, element)| (name, source_type, number(element)))
    );
    assert_eq!(kernel.max_group_items(), Some(64));
}

#[test]
fn any_line_ending_will_do() {
    let text = module("// a comment\n", "mov.b32 d, t; // another\n");
    for ending in ["\r\n", "\r"] {
        expect(&format!("\u{feff}{}", text.replace('\n', ending)), 2, |t| t);
    }
}
