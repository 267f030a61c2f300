//! Optimised code gets back the shapes of its source, and computes the same.

use dovetail_kernel::Program;

use crate::machine::{expect, module};

fn listing(text: &str) -> String {
    Program::from_ptx(text).unwrap().kernel("k").unwrap().listing()
}

#[test]
fn the_usual_index_is_a_global_id_and_an_offset() {
    let code = "mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mad.lo.s32 t, %r0, %r1, t; shl.b32 d, t, 1; or.b32 d, d, 1;";
    let listing = listing(&module("", code));
    let count = |part: &str| listing.matches(part).count();
    assert_eq!(
        [count("GlobalId.0"), count("Offset arg0"), count("Mul"), count("Or")],
        [1, 1, 0, 0],
        "{listing}"
    );
}

#[test]
fn the_distance_between_two_pointers_leads_to_the_other_object() {
    let code = "mov.u64 %rd0, pair; ld.param.u64 %rd1, [out]; sub.s64 %rd2, %rd1, %rd0; mad.wide.u32 %rd0, t, 4, %rd0;
        add.s64 %rd2, %rd2, %rd0; st.u32 [%rd2], 9; membar.cta; ld.u32 d, [%rd2]; ld.u32 %r0, [%rd0]; add.u32 d, d, %r0;";
    expect(&module(".global .u32 pair[2] = {1, 2};", code), 2, |t| 10 + t);
}

/// Dividends from all over the range, and from both its ends.
fn dividend(t: u32) -> u32 {
    (t >> 3).wrapping_mul(0x0800_0000).wrapping_add(t & 7).wrapping_sub(4)
}

#[test]
fn products_and_shifts_are_divisions_again() {
    type Case = (&'static str, &'static str, fn(u32) -> u32);
    let cases: [Case; 10] = [
        ("SDiv", "mul.hi.s32 %r1, %r0, 1431655766; shr.u32 %r2, %r1, 31; add.s32 d, %r1, %r2;", |x| (x as i32 / 3) as u32),
        (
            "SRem",
            "mul.hi.s32 %r1, %r0, -1840700269; add.s32 %r1, %r1, %r0; shr.u32 %r2, %r1, 31; shr.s32 %r1, %r1, 2;
            add.s32 %r1, %r1, %r2; mul.lo.s32 %r1, %r1, 7; sub.s32 d, %r0, %r1;",
            |x| (x as i32 % 7) as u32,
        ),
        (
            "SDiv",
            "mul.wide.s32 %rd0, %r0, 1717986919; shr.u64 %rd1, %rd0, 63; cvt.u32.u64 %r1, %rd1; shr.s64 %rd0, %rd0, 34;
            cvt.u32.u64 %r2, %rd0; add.s32 d, %r2, %r1;",
            |x| (x as i32 / 10) as u32,
        ),
        ("UDiv", "mul.wide.u32 %rd0, %r0, -858993459; shr.u64 %rd0, %rd0, 35; cvt.u32.u64 d, %rd0;", |x| x / 10),
        ("URem", "mul.hi.u32 %r1, %r0, -1431655765; shr.u32 %r1, %r1, 1; mad.lo.s32 d, %r1, -3, %r0;", |x| x % 3),
        ("UDiv", "shr.u32 %r1, %r0, 1; mul.hi.u32 %r1, %r1, -1840700269; shr.u32 d, %r1, 2;", |x| x / 14),
        (
            "UDiv",
            "mul.hi.u32 %r1, %r0, 613566757; sub.s32 %r2, %r0, %r1; shr.u32 %r2, %r2, 1; add.s32 %r2, %r2, %r1; shr.u32 d, %r2, 2;",
            |x| x / 7,
        ),
        ("SDiv", "shr.s32 %r1, %r0, 31; shr.u32 %r1, %r1, 28; add.s32 %r1, %r0, %r1; shr.s32 d, %r1, 4;", |x| (x as i32 / 16) as u32),
        ("SRem", "shr.u32 %r1, %r0, 31; add.s32 %r1, %r0, %r1; and.b32 %r1, %r1, -2; sub.s32 d, %r0, %r1;", |x| (x as i32 % 2) as u32),
        // This factor divides only small numbers by 3.
        ("UMulHi", "mul.hi.u32 d, %r0, 1431655766;", |x| ((u64::from(x) * 1_431_655_766) >> 32) as u32),
    ];
    for (op, code, expected) in cases {
        let start = "shr.u32 %r0, t, 3; and.b32 %r1, t, 7; mad.lo.u32 %r0, %r0, 0x8000000, %r1; sub.u32 %r0, %r0, 4;";
        let text = module("", &format!("{start} {code}"));
        expect(&text, 256, |t| expected(dividend(t)));
        assert!(listing(&text).contains(op), "{code}\n{}", listing(&text));
    }
}

#[test]
fn a_shared_address_may_start_below_its_variable() {
    let code =
        "mov.u32 %r0, row; add.u32 %r1, t, 0x3fffffff; shl.b32 %r1, %r1, 2; add.u32 %r0, %r0, %r1;
        st.shared.u32 [%r0+4], t; bar.sync 0; ld.shared.u32 d, [row+12];";
    expect(&module(".shared .u32 row[4];", code), 4, |_| 3);
}

#[test]
fn a_pointer_that_starts_anywhere_is_advanced_by_an_index() {
    let values: Vec<_> = (0..40).map(|at: u32| (at * at).to_string()).collect();
    let declarations =
        format!(".global .u32 squares[40] = {{{}}}; .global .u64 step = -8;", values.join(", "));
    for step in ["-8", "%rd1"] {
        let code = format!(
            "rem.u32 %r0, t, 7; add.u32 %r1, %r0, 30; mov.u64 %rd0, squares; mad.wide.s32 %rd0, %r1, 4, %rd0;
            ld.global.u64 %rd1, [step]; mov.b32 d, 0;
            AGAIN: ld.global.u32 %r2, [%rd0+4]; add.u32 d, d, %r2; add.s64 %rd0, %rd0, {step};
            setp.ne.u32 p, %r0, 0; sub.u32 %r0, %r0, 1; @p bra AGAIN;
            ld.global.u32 %r2, [%rd0]; add.u32 d, d, %r2;"
        );
        let text = module(&declarations, &code);
        expect(&text, 40, |t| {
            (0..=t % 7).map(|turn| (31 + t % 7 - 2 * turn).pow(2)).sum::<u32>()
                + (28 - t % 7).pow(2)
        });
        let listing = listing(&text);
        let address = listing.split("Load Global+4 ").nth(1).and_then(|rest| rest.lines().next());
        assert!(listing.contains(&format!("{}: I64 = Offset", address.unwrap())), "{listing}");
    }
}
