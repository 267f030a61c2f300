//! Stencils and dynamic programming against plain loops.

use super::{Buffers, assert_close};

#[test]
fn jacobi_averages_each_points_neighbours() {
    let n = 45;
    let mut grid = Buffers::under("jacobi:n=45,steps=0", "barrier").floats("even");
    for _ in 0..5 {
        let old = grid.clone();
        for at in (1..n - 1).flat_map(|y| (1..n - 1).map(move |x| y * n + x)) {
            grid[at] = (old[at - 1] + old[at + 1] + old[at - n] + old[at + n]) / 4.0;
        }
    }
    assert_close(&Buffers::of("jacobi:n=45,steps=5").floats("odd"), &grid);
}

#[test]
fn hotspot_equals_single_steps() {
    let (n, buffers) = (50, Buffers::of("hotspot:n=50,steps=8,fused=3"));
    let (power, mut grid) = (buffers.floats("power"), buffers.floats("initial"));
    for _ in 0..8 {
        let step = |at: usize| {
            let (x, y, own) = (at % n, at / n, grid[at]);
            let sides = grid[y * n + x.saturating_sub(1)] + grid[y * n + (x + 1).min(n - 1)];
            let ends = grid[y.saturating_sub(1) * n + x] + grid[(y + 1).min(n - 1) * n + x];
            own + power[at] + 0.2 * (sides + ends - 4.0 * own) + 0.01 * (300.0 - own)
        };
        grid = (0..n * n).map(step).collect();
    }
    assert_close(&buffers.floats("even"), &grid);
}

#[test]
fn fdtd_leapfrogs_its_fields() {
    let (width, height) = (40, 21);
    let mut hz = Buffers::under("fdtd:width=40,height=21,steps=0", "barrier").floats("hz");
    let (mut ex, mut ey) = (vec![0.0; hz.len()], vec![0.0; hz.len()]);
    for step in 0..4 {
        for at in width..width * height {
            ex[at] += 0.5 * (hz[at] - hz[at - width]);
        }
        for at in 0..width * height {
            let source = (0.3 * f64::from(step)).sin();
            ey[at] = if at % width == 0 { source } else { ey[at] - 0.5 * (hz[at] - hz[at - 1]) };
        }
        for at in (0..width * (height - 1)).filter(|at| at % width < width - 1) {
            hz[at] += 0.5 * (ex[at + width] - ex[at] - ey[at + 1] + ey[at]);
        }
    }
    let buffers = Buffers::of("fdtd:width=40,height=21,steps=4");
    for (name, field) in [("ex", ex), ("ey", ey), ("hz", hz)] {
        assert_close(&buffers.floats(name), &field);
    }
}

#[test]
fn nw_fills_the_score_matrix() {
    let (n, buffers) = (96, Buffers::of("nw:n=96"));
    let (down, across) = (buffers.get::<u8>("down"), buffers.get::<u8>("across"));
    let mut score = vec![vec![0; n + 1]; n + 1];
    for (y, x) in (0..=n).flat_map(|y| (0..=n).map(move |x| (y, x))) {
        score[y][x] = if x == 0 || y == 0 {
            -2 * (x + y) as i32
        } else {
            let paired = score[y - 1][x - 1] + if down[y - 1] == across[x - 1] { 2 } else { -1 };
            paired.max(score[y - 1][x] - 2).max(score[y][x - 1] - 2)
        };
    }
    assert_eq!(buffers.get::<i32>("score"), score.concat());
}

#[test]
fn pathfinder_finds_the_cheapest_descents() {
    let (columns, buffers) = (700, Buffers::of("pathfinder:columns=700,rows=25,fused=10"));
    let mut costs = vec![0; columns];
    for row in buffers.get::<u8>("wall").chunks(columns) {
        let above = |x: usize| costs[x.saturating_sub(1)..columns.min(x + 2)].iter().min().unwrap();
        costs = (0..columns).map(|x| above(x) + i32::from(row[x])).collect();
    }
    assert_eq!(buffers.get::<i32>("odd"), costs);
}
