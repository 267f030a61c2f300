//! A program as a script that checks its own results, so that `sim` can run one that failed.

use dovetail_model::Region;

use super::oracle::Oracle;
use super::program::{Action, Argument, Program, Rows};

pub fn script(program: &Program, oracle: &Oracle) -> String {
    let mut lines =
        vec![r#"let program = build(param("kernels", "kernels.cl"), "-w");"#.to_owned()];
    for (number, bytes) in program.buffers.iter().enumerate() {
        lines.push(format!(r#"let b{number} = buffer("b{number}", "u8", {});"#, blob(bytes)));
    }
    for (number, out_of_order) in program.out_of_order.iter().enumerate() {
        lines.push(format!("let q{number} = queue(#{{ out_of_order: {out_of_order} }});"));
    }
    let mut reads = Vec::new();
    for (number, command) in program.commands.iter().enumerate() {
        let (call, options) = match &command.action {
            Action::Launch { kernel, range, arguments } => {
                let (name, used) =
                    (&program.source.kernels[*kernel].name, range.dimensions as usize);
                let (global, local) = (&range.global[..used], &range.local[..used]);
                let arguments = arguments.iter().map(argument).collect::<Vec<_>>().join(", ");
                let call = format!(
                    r#"launch(program.kernel("{name}"), {global:?}, {local:?}, [{arguments}]"#
                );
                (call, format!("offset: {:?}", &range.offset[..used]))
            }
            Action::Write { to, bytes } => {
                (format!("write(b{}, {}", to.buffer.0, blob(bytes)), rectangle(to, &[("", to)]))
            }
            Action::Fill { to, byte } => (
                format!("fill(b{}, {byte}", to.buffer.0),
                format!("offset: {}, count: {}", to.start, to.len),
            ),
            Action::Copy { from, to } => (
                format!("copy(b{}, b{}", from.buffer.0, to.buffer.0),
                rectangle(to, &[("from_", from), ("to_", to)]),
            ),
            Action::Read { from } => {
                reads.push(number);
                (
                    format!("read(b{}", from.buffer.0),
                    rectangle(from, &[("", from)]) + ", blocking: false",
                )
            }
        };
        let after =
            command.after.iter().map(|event| format!("e{event}")).collect::<Vec<_>>().join(", ");
        lines.push(format!(
            "let e{number} = q{}.{call}, #{{ {options}, after: [{after}] }});",
            command.queue
        ));
        lines.extend(command.host_waits.then(|| format!("e{number}.wait();")));
    }
    lines.push("q0.finish();\nq1.finish();".to_owned());
    for (number, bytes) in reads.iter().zip(&oracle.reads) {
        lines.push(format!(
            r#"check(e{number}.values() == {}.to_array(), "the read e{number} differs");"#,
            blob(bytes)
        ));
    }
    let mut rest = &oracle.memory[..];
    for (number, initial) in program.buffers.iter().enumerate() {
        let expected = blob(rest.split_off(..initial.len()).unwrap());
        lines.push(format!(
            r#"check(q0.read(b{number}, #{{ blob: true }}) == {expected}, "b{number} differs");"#
        ));
    }
    lines.join("\n") + "\n"
}

fn blob(bytes: &[u8]) -> String {
    format!(r#"hex("{}")"#, hex::encode(bytes))
}

fn argument(argument: &Argument) -> String {
    match argument {
        Argument::Buffer(Region { buffer, start, len }) => {
            format!("b{}.sub({start}, {len})", buffer.0)
        }
        Argument::Number(number) => number.to_string(),
    }
}

/// The options of a transfer of the size of `rows`, with the prefix of each of its sides.
fn rectangle(rows: &Rows, sides: &[(&str, &Rows)]) -> String {
    let side = |(prefix, Rows { span, .. }): &(&str, &Rows)| {
        let (x, y) = (span.start % span.stride, span.start / span.stride);
        format!(", {prefix}offset: [{x}, {y}], {prefix}pitch: {}", span.stride)
    };
    format!(
        "size: [{}, {}]{}",
        rows.span.len,
        rows.span.count,
        sides.iter().map(side).collect::<String>()
    )
}
