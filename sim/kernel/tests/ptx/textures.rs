//! Reading a texture a warp at a time gives what the reference gives for each thread.

use dovetail_kernel::{Accelerator, Addressing, Channels, Program, Texture};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};

use crate::machine::{BOTH, HEAD, Machine, words};

const THREADS: u32 = 96;

/// Thread `t` replaces its four floats with the sample at the first three.
fn sampler(dimensions: usize) -> Program {
    let at = ["x", "x, y", "x, y, z, z"][dimensions - 1];
    let text = format!(
        "{HEAD}.visible .entry k(.param .u64 rows, .param .u64 handle) {{
            .reg .b32 t; .reg .f32 x, y, z, w; .reg .b64 row, image;
            mov.u32 t, %tid.x;
            ld.param.u64 row, [rows]; ld.param.u64 image, [handle];
            mad.wide.u32 row, t, 16, row;
            ld.global.v4.f32 {{x, y, z, w}}, [row];
            tex.{dimensions}d.v4.f32.f32 {{x, y, z, w}}, [image, {{{at}}}];
            st.global.v4.f32 [row], {{x, y, z, w}};
        }}"
    );
    Program::from_ptx(&text).unwrap()
}

#[test]
fn samples_agree_with_the_reference() {
    let mut random = SmallRng::seed_from_u64(1);
    let programs = [1, 2, 3].map(sampler);
    for _ in 0..300 {
        let dimensions = random.random_range(1..=3);
        let size =
            [0, 1, 2].map(|axis| if axis < dimensions { random.random_range(2..9) } else { 1 });
        let kind =
            [Channels::Signed, Channels::Unsigned, Channels::Float][random.random_range(0..3)];
        let (channels, channel_bytes) = (
            1 << random.random_range(0..3),
            1 << random.random_range(u8::from(kind == Channels::Float)..3),
        );
        let modes = [Addressing::Wrap, Addressing::Clamp, Addressing::Mirror, Addressing::Border];
        let texture = Texture {
            size,
            layers: 1,
            pitch: size[0] * u32::from(channels * channel_bytes) + 16,
            channels,
            channel_bytes,
            kind,
            normalized_values: kind != Channels::Float && random.random(),
            normalized_coordinates: random.random(),
            linear_filter: random.random_bool(0.8),
            addressing: [0; 3].map(|_| modes[random.random_range(0..4)]),
            border: [0.25f32, 0.5, 0.75, 1.0].map(f32::to_bits),
            ..Texture::default()
        };
        // Without this bit no float is a NaN, whose bits are left open.
        let texels: Vec<u8> =
            (0..texture.pitch * size[1] * size[2]).map(|_| random.random::<u8>() & !0x40).collect();
        // The warps sample between the texels' middles, at them, and past the edges.
        let rows: Vec<[f32; 4]> = (0..THREADS)
            .map(|thread| {
                [size[0], size[1], size[2], 1].map(|size| {
                    let at = match thread / 32 {
                        0 => random.random_range(0.0..=size as f32 - 1.0),
                        1 => random.random_range(0..size) as f32,
                        _ => random.random_range(-0.02..size as f32 - 0.98),
                    };
                    (at + 0.5) / if texture.normalized_coordinates { size as f32 } else { 1.0 }
                })
            })
            .collect();
        let [reference, fast] = BOTH.map(|executor| {
            let mut machine = Machine::default();
            let address = machine.allocate(&texels);
            let handle = machine.allocate(&Texture { address, ..texture }.to_bytes());
            let rows = machine.allocate(bytemuck::cast_slice(&rows));
            let kernel = programs[dimensions - 1].kernel("k").unwrap().with_executor(executor);
            machine.launch(&kernel, [1, THREADS], &words(&[rows, handle])).unwrap();
            machine.read::<u32>(rows)
        });
        assert_eq!(reference, fast, "{texture:?}");
    }
}

#[test]
fn a_filtered_sample_is_read_for_a_whole_warp() {
    // The kernel has no other access, and traps unless it reads a quarter of the way from 1 to 5.
    let text = format!(
        "{HEAD}.visible .entry k(.param .u64 handle) {{
            .reg .pred p; .reg .f32 x, y, z, w; .reg .b64 image;
            ld.param.u64 image, [handle];
            mov.f32 x, 0.75;
            tex.1d.v4.f32.f32 {{x, y, z, w}}, [image, {{x}}];
            setp.neu.f32 p, x, 2.0;
            @p trap;
        }}"
    );
    let mut machine = Machine::default();
    let texture = Texture {
        address: machine.allocate(bytemuck::cast_slice(&[1f32, 5.0])),
        size: [2, 1, 1],
        layers: 1,
        channels: 1,
        channel_bytes: 4,
        kind: Channels::Float,
        linear_filter: true,
        ..Texture::default()
    };
    let handle = machine.allocate(&texture.to_bytes());
    let kernel = Program::from_ptx(&text).unwrap().kernel("k").unwrap();
    machine.launch(&kernel, [1, THREADS], &words(&[handle])).unwrap();
    assert!(kernel.accelerators_used().contains(Accelerator::WholeAccesses));
}
