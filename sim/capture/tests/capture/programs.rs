//! Linked and specialised programs.

use dovetail_model::trace::Program;
use dovetail_testing::Scratch;

const RUN: &str =
    r#"let x = zeros("x", "i32", 1); queue().launch(program.kernel("k"), [1], [1], [x]);"#;

fn linking(units: &[&str], list: &str) -> Scratch {
    let scratch = Scratch::new();
    ["a.cl", "b.cl"].iter().zip(units).for_each(|(name, text)| _ = scratch.write(name, text));
    scratch.write("w.rhai", format!("let program = link({list}); {RUN}"));
    scratch
}

#[test]
fn units_may_share_an_inline_function_and_differ_in_language() {
    let shared = "inline int square(int v) { return v * v; }";
    let units = [
        &format!("{shared} int f(int v) {{ return square(v) + N; }}"),
        &format!("{shared} int f(int); kernel void k(global int* x) {{ *x = f(square(N)); }}"),
    ];
    let scratch = linking(
        &units.map(String::as_str),
        r#"[["a.cl", "-DN=1"], ["b.cl", "-DN=3 -cl-std=CL2.0"]]"#,
    );
    assert_eq!(scratch.run("w.rhai").passes().buffer::<i32>("x"), [82]);
}

#[test]
fn a_function_that_two_units_define_or_none_is_refused() {
    let units = [
        "int f(void) { return 1; }",
        "int f(void) { return 2; } kernel void k(global int* x) { *x = f(); }",
    ];
    let message = linking(&units, r#"["a.cl", "b.cl"]"#).run("w.rhai").refusal();
    assert!(message.contains("both a.cl and b.cl define `f`"), "{message}");
    let alone = ["int f(void); kernel void k(global int* x) { *x = f(); }"];
    let message = linking(&alone, r#"["a.cl"]"#).run("w.rhai").refusal();
    assert!(message.contains("a.cl:1") && message.contains("`f`"), "{message}");
    assert!(linking(&[], "[]").run("w.rhai").refusal().contains("it has no units"));
}

/// A kernel `k` that stores `flag ? (n - 9) / 2 : 4`, where `n` and `flag` are the constants 1 and 2.
fn module() -> Vec<u8> {
    let instructions: &[(u32, &[u32])] = &[
        (14, &[2, 2]),               // MemoryModel Physical64 OpenCL
        (15, &[6, 20, b'k' as u32]), // EntryPoint
        (71, &[10, 1, 1]),           // Decorate SpecId
        (71, &[11, 1, 2]),
        (19, &[1]),        // TypeVoid
        (21, &[2, 32, 0]), // TypeInt
        (20, &[3]),        // TypeBool
        (32, &[4, 5, 2]),  // TypePointer CrossWorkgroup
        (33, &[5, 1, 4]),  // TypeFunction
        (50, &[2, 10, 0]), // SpecConstant
        (49, &[3, 11]),    // SpecConstantFalse
        (43, &[2, 12, 9]), // Constant
        (43, &[2, 13, 2]),
        (43, &[2, 14, 4]),
        (52, &[2, 15, 130, 10, 12]),     // SpecConstantOp ISub
        (52, &[2, 16, 135, 15, 13]),     // SDiv
        (52, &[2, 17, 169, 11, 16, 14]), // Select
        (54, &[1, 20, 0, 5]),            // Function
        (55, &[4, 21]),                  // FunctionParameter
        (248, &[22]),                    // Label
        (62, &[21, 17]),                 // Store
        (253, &[]),                      // Return
        (56, &[]),                       // FunctionEnd
    ];
    let mut words = vec![0x0723_0203, 0x0001_0100, 0, 23, 0];
    for (op, operands) in instructions {
        words.push((operands.len() as u32 + 1) << 16 | op);
        words.extend(*operands);
    }
    bytemuck::cast_slice(&words).to_vec()
}

#[test]
fn constants_that_follow_from_specialised_ones_are_worked_out() {
    let specialised = |specialisations| {
        dovetail_capture::compile(&Program {
            spirv: Some(module()[..].into()),
            specialisations,
            ..Program::default()
        })
    };
    for (values, expected) in [(vec![], 4), (vec![(1, vec![2, 0, 0, 0]), (2, vec![1])], -3)] {
        let scratch = Scratch::new();
        scratch.write("m.spv", specialised(values).unwrap());
        scratch.write("w.rhai", format!(r#"let program = build("m.spv"); {RUN}"#));
        assert_eq!(scratch.run("w.rhai").passes().buffer::<i32>("x"), [expected]);
    }
    let error = specialised(vec![(1, vec![0; 8])]).unwrap_err();
    assert!(error.to_string().contains("no specialisation constant 1 of 8 bytes"));
}
