//! Graphs, sparse matrices and histograms against plain loops.

use std::collections::VecDeque;

use super::{Buffers, assert_close};

#[test]
fn bfs_gives_each_node_its_distance() {
    let buffers = Buffers::of("bfs:nodes=1500,degree=3");
    let (starts, targets) = (buffers.get::<i32>("starts"), buffers.get::<i32>("targets"));
    let mut level = vec![-1; 1500];
    level[0] = 0;
    let mut queue = VecDeque::from([0]);
    while let Some(node) = queue.pop_front() {
        for &target in &targets[starts[node] as usize..starts[node + 1] as usize] {
            if level[target as usize] < 0 {
                level[target as usize] = level[node] + 1;
                queue.push_back(target as usize);
            }
        }
    }
    assert!(level.contains(&-1) && level.contains(&5), "the graph should have depth and islands");
    assert_eq!(buffers.get::<i32>("level"), level);
}

#[test]
fn spmv_takes_the_steps_of_conjugate_gradients() {
    let (side, buffers) = (27, Buffers::of("spmv:side=27,iterations=4"));
    let (n, shift) = (side * side, buffers.floats("shift"));
    let apply = |p: &[f64]| {
        let row = |at: usize| {
            let x = at % side;
            let sides = [(x > 0).then(|| at - 1), (x < side - 1).then(|| at + 1)];
            let ends = [at.checked_sub(side), Some(at + side).filter(|&below| below < n)];
            let around: f64 = sides.into_iter().chain(ends).flatten().map(|near| p[near]).sum();
            (4.0 + shift[at]) * p[at] - around
        };
        (0..n).map(row).collect::<Vec<_>>()
    };
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let along = |a: &[f64], by: f64, b: &[f64]| {
        a.iter().zip(b).map(|(a, b)| a + by * b).collect::<Vec<_>>()
    };
    let (mut x, mut r, mut p) = (vec![0.0; n], buffers.floats("b"), buffers.floats("b"));
    for _ in 0..4 {
        let (ap, before) = (apply(&p), dot(&r, &r));
        let alpha = before / dot(&p, &ap);
        (x, r) = (along(&x, alpha, &p), along(&r, -alpha, &ap));
        p = along(&r, dot(&r, &r) / before, &p);
    }
    assert_close(&buffers.floats("x"), &x);
}

#[test]
fn histogram_equalises_each_frame() {
    let buffers = Buffers::of("histogram:pixels=7000,frames=2,groups=3");
    let (mut bins, mut equalised) = (Vec::new(), Vec::new());
    for frame in buffers.get::<u8>("video").chunks(7000) {
        let counts: Vec<u32> = (0..=255)
            .map(|level| frame.iter().filter(|&&pixel| pixel == level).count() as u32)
            .collect();
        let darker = |pixel: u8| counts[..=pixel.into()].iter().sum::<u32>();
        equalised.extend(frame.iter().map(|&pixel| (darker(pixel) * 255 / 7000) as u8));
        bins.extend(counts);
    }
    assert_eq!(buffers.get::<u32>("bins"), bins);
    assert_eq!(buffers.get::<u8>("equalised"), equalised);
}
