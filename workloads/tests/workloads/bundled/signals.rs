//! Images, transforms and prefix sums against plain loops.

use std::f64::consts::TAU;

use super::{Buffers, assert_close};

const WIDTH: i32 = 70;
const HEIGHT: i32 = 19;

/// A frame made by `pixel`, which sees `from` relative to its own place, clamped at the borders.
fn filter(from: &[i32], pixel: impl Fn(&dyn Fn(i32, i32) -> i32) -> i32) -> Vec<i32> {
    let at =
        |x: i32, y: i32| from[(y.clamp(0, HEIGHT - 1) * WIDTH + x.clamp(0, WIDTH - 1)) as usize];
    (0..WIDTH * HEIGHT).map(|own| pixel(&|dx, dy| at(own % WIDTH + dx, own / WIDTH + dy))).collect()
}

fn edges(rgba: &[u8]) -> Vec<i32> {
    let luma = |pixel: &[u8]| {
        pixel.iter().zip([77, 150, 29]).map(|(&c, w)| i32::from(c) * w).sum::<i32>() / 256
    };
    let mut frame: Vec<i32> = rgba.chunks(4).map(luma).collect();
    for (dx, dy) in [(1, 0), (0, 1)] {
        let taps = || (-2..).zip([1, 4, 6, 4, 1]);
        frame = filter(&frame, |at| {
            (taps().map(|(i, w)| w * at(i * dx, i * dy)).sum::<i32>() + 8) / 16
        });
    }
    let gradient = filter(&frame, |at| {
        let taps = || (-1..).zip([1, 2, 1]);
        let across = taps().map(|(i, w)| w * (at(1, i) - at(-1, i))).sum::<i32>().abs();
        let down = taps().map(|(i, w)| w * (at(i, 1) - at(i, -1))).sum::<i32>().abs();
        2 * (across + down) + i32::from(down > across)
    });
    filter(&gradient, |at| {
        let (dx, dy) = if at(0, 0) % 2 == 1 { (0, 1) } else { (1, 0) };
        let rivals = [80, at(dx, dy) / 2, at(-dx, -dy) / 2];
        255 * i32::from(rivals.iter().all(|&rival| at(0, 0) / 2 >= rival))
    })
}

#[test]
fn image_finds_the_edges_of_each_frame() {
    let buffers = Buffers::of("image:width=70,height=19,frames=2");
    let video = buffers.get::<u8>("video");
    let expected: Vec<u8> =
        video.chunks(video.len() / 2).flat_map(edges).map(|edge| edge as u8).collect();
    assert!(expected.contains(&0) && expected.contains(&255));
    assert_eq!(buffers.get::<u8>("edges"), expected);
}

#[test]
fn fft_equals_the_discrete_fourier_transform() {
    let (n, buffers) = (2048, Buffers::of("fft_batch:n=2048,signals=2"));
    let roots: Vec<_> = (0..n).map(|k| (-TAU * k as f64 / n as f64).sin_cos()).collect();
    let bin = |signal: &[f64], k: usize| {
        signal.chunks(2).enumerate().fold([0.0; 2], |[re, im], (t, point)| {
            let (sin, cos) = roots[k * t % n];
            [re + point[0] * cos - point[1] * sin, im + point[0] * sin + point[1] * cos]
        })
    };
    let input = buffers.floats("input");
    let spectra = input.chunks(2 * n).flat_map(|signal| (0..n).flat_map(move |k| bin(signal, k)));
    assert_close(&buffers.floats("odd"), &spectra.collect::<Vec<_>>());
}

#[test]
fn scan_gives_running_sums() {
    let buffers = Buffers::of("scan:n=5003");
    let mut sums = buffers.get::<u32>("input");
    (1..sums.len()).for_each(|at| sums[at] += sums[at - 1]);
    assert_eq!(buffers.get::<u32>("sums"), sums);
}
