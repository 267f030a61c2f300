//! The workloads that are written in CUDA.

use super::{Buffers, assert_close};

#[test]
fn bitonic_sorts() {
    let buffers = Buffers::of("bitonic:n=4096");
    let mut expected = buffers.get::<u32>("input");
    expected.sort_unstable();
    assert_eq!(buffers.get::<u32>("keys"), expected);
}

#[test]
fn nbody_pulls_each_body_towards_those_of_its_system() {
    let (bodies, step) = (256, 0.001);
    let buffers = Buffers::of("nbody:bodies=256,systems=2,steps=2");
    let mut positions = buffers.floats("start");
    let mut velocities = vec![0.0; positions.len()];
    for _ in 0..2 {
        for (system, velocities) in
            positions.chunks(4 * bodies).zip(velocities.chunks_mut(4 * bodies))
        {
            for (own, velocity) in system.chunks(4).zip(velocities.chunks_mut(4)) {
                for other in system.chunks(4) {
                    let apart = [0, 1, 2].map(|axis| other[axis] - own[axis]);
                    let square = apart.iter().map(|it| it * it).sum::<f64>() + 0.01;
                    (0..3).for_each(|axis| {
                        velocity[axis] += step * other[3] * apart[axis] / square.powf(1.5)
                    });
                }
            }
        }
        positions.iter_mut().zip(&velocities).for_each(|(at, velocity)| *at += step * velocity);
    }
    assert_close(&buffers.floats("velocities"), &velocities);
    assert_close(&buffers.floats("positions"), &positions);
}

#[test]
fn acoustic_steps_by_the_fourth_order_stencil() {
    let (n, weights) = (37, [-0.25, 0.4 / 3.0, -0.1 / 12.0]);
    let buffers = Buffers::of("acoustic:n=37,steps=3");
    let (mut now, mut other) = (buffers.floats("start"), buffers.floats("start"));
    let is_inner =
        |at: &usize| [at % n, at / n % n, at / n / n].iter().all(|it| (2..n - 2).contains(it));
    for _ in 0..3 {
        for at in (0..n * n * n).filter(is_inner) {
            let along = |step: usize| {
                (0..5usize)
                    .map(|k| weights[k.abs_diff(2)] * now[at + k * step - 2 * step])
                    .sum::<f64>()
            };
            other[at] = 2.0 * now[at] - other[at] + along(1) + along(n) + along(n * n);
        }
        std::mem::swap(&mut now, &mut other);
    }
    assert_close(&buffers.floats("odd"), &now);
}

#[test]
fn decoder_adds_each_gated_layer_to_the_token() {
    let buffers = Buffers::of("decoder:width=200,layers=2");
    let product = |name: String, x: &[f64]| {
        let row = |row: &[i8]| row.iter().zip(x).map(|(w, v)| f64::from(*w) * v).sum::<f64>();
        let scale = 128.0 * (x.len() as f64).sqrt();
        buffers.get::<i8>(&name).chunks(x.len()).map(|it| row(it) / scale).collect::<Vec<_>>()
    };
    let mut x = buffers.floats("token");
    for layer in 0..2 {
        let size = (x.iter().map(|it| it * it).sum::<f64>() / 200.0 + 1e-5).sqrt();
        let scaled: Vec<_> = x.iter().map(|it| it / size).collect();
        let [gates, ups] = ["gates", "ups"].map(|name| product(format!("{name}{layer}"), &scaled));
        let hidden: Vec<_> =
            gates.iter().zip(ups).map(|(gate, up)| gate / (1.0 + (-gate).exp()) * up).collect();
        x.iter_mut()
            .zip(product(format!("downs{layer}"), &hidden))
            .for_each(|(x, more)| *x += more);
    }
    assert_close(&buffers.floats("x"), &x);
}
