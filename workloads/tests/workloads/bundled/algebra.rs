//! Dense linear algebra against plain loops.

use super::{Buffers, assert_close};

fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The product of row-major matrices, where `a` has `inner` columns.
fn multiply(a: &[f64], b: &[f64], inner: usize) -> Vec<f64> {
    let columns = b.len() / inner;
    let element = |row: &[f64], x: usize| (0..inner).map(|k| row[k] * b[k * columns + x]).sum();
    a.chunks(inner).flat_map(|row| (0..columns).map(move |x| element(row, x))).collect()
}

/// `noise` in `n` rows, with `n` added to the diagonal.
fn dominant(mut noise: Vec<f64>, n: usize) -> Vec<f64> {
    let pitch = noise.len() / n;
    (0..n).for_each(|row| noise[row * pitch + row] += n as f64);
    noise
}

#[test]
fn gemm_multiplies_layer_by_layer() {
    let buffers = Buffers::of("gemm:rows=192,n=128,layers=2");
    let weights = buffers.floats("weights");
    let layer = |rows: Vec<f64>, weights| multiply(&rows, weights, 128);
    let product = weights.chunks(128 * 128).fold(buffers.floats("input"), layer);
    assert_close(&buffers.floats("odd"), &product);
}

#[test]
fn lu_equals_unblocked_elimination() {
    let (n, buffers) = (96, Buffers::of("lu:n=96"));
    let mut a = dominant(buffers.floats("noise"), n);
    for (k, row) in (0..n).flat_map(|k| (k + 1..n).map(move |row| (k, row))) {
        a[row * n + k] /= a[k * n + k];
        for column in k + 1..n {
            a[row * n + column] -= a[row * n + k] * a[k * n + column];
        }
    }
    // L is tiny beside U's diagonal, so each is judged on its own scale.
    let found = buffers.floats("a");
    for side in [std::cmp::Ordering::Less, std::cmp::Ordering::Equal, std::cmp::Ordering::Greater] {
        let part = |all: &[f64]| {
            (0..n * n)
                .filter(|at| (at / n).cmp(&(at % n)) == side)
                .map(|at| all[at])
                .collect::<Vec<_>>()
        };
        assert_close(&part(&found), &part(&a));
    }
}

#[test]
fn gaussian_solves_its_system() {
    let (n, buffers) = (41, Buffers::of("gaussian:n=41"));
    let (system, solution) = (dominant(buffers.floats("noise"), n), buffers.floats("solution"));
    let (left, right): (Vec<f64>, Vec<f64>) =
        system.chunks(n + 1).map(|row| (dot(&row[..n], &solution), row[n])).unzip();
    assert_close(&left, &right);
}

#[test]
fn gram_schmidt_gives_the_qr_factors() {
    let (length, n, buffers) = (200, 9, Buffers::of("gram_schmidt:length=200,n=9"));
    let (mut q, mut r) = (Vec::<Vec<f64>>::new(), vec![0.0; n * n]);
    for (j, vector) in buffers.floats("input").chunks(length).enumerate() {
        let mut rest = vector.to_vec();
        for (k, unit) in q.iter().enumerate() {
            r[k * n + j] = dot(unit, vector);
            rest.iter_mut().zip(unit).for_each(|(rest, unit)| *rest -= r[k * n + j] * unit);
        }
        r[j * n + j] = dot(&rest, &rest).sqrt();
        q.push(rest.iter().map(|rest| rest / r[j * n + j]).collect());
    }
    assert_close(&buffers.floats("q"), &q.concat());
    assert_close(&buffers.floats("r"), &r);
}

#[test]
fn transformer_attends_and_feeds_forward() {
    let (tokens, width, buffers) = (64, 128, Buffers::of("transformer:tokens=64,heads=2"));
    let project =
        |rows: &[f64], weights: &str| multiply(rows, &buffers.floats(weights), rows.len() / tokens);
    let add = |a: Vec<f64>, b: &[f64]| a.iter().zip(b).map(|(a, b)| a + b).collect::<Vec<_>>();
    let normalise = |rows: &[f64]| {
        let scaled = |row: &[f64]| {
            let size = (dot(row, row) / width as f64 + 1e-5).sqrt();
            row.iter().map(|value| value / size).collect::<Vec<_>>()
        };
        rows.chunks(width).flat_map(scaled).collect::<Vec<_>>()
    };

    let input = buffers.floats("input");
    let [queries, keys, values] =
        ["to_queries", "to_keys", "to_values"].map(|weights| project(&normalise(&input), weights));
    let mut attended = Vec::new();
    for (token, head) in (0..tokens).flat_map(|token| [(token, 0), (token, 64)]) {
        let query = &queries[token * width + head..][..64];
        let weight = |seen: usize| (dot(query, &keys[seen * width + head..]) / 8.0).exp();
        let weights: Vec<f64> = (0..=token).map(weight).collect();
        let mix = |x: usize| {
            (0..=token).map(|seen| weights[seen] * values[seen * width + x]).sum::<f64>()
        };
        attended.extend((head..head + 64).map(|x| mix(x) / weights.iter().sum::<f64>()));
    }
    let middle = add(project(&attended, "to_middle"), &input);
    let expanded: Vec<f64> =
        project(&normalise(&middle), "to_hidden").iter().map(|value| value.max(0.0)).collect();
    assert_close(&buffers.floats("output"), &add(project(&expanded, "to_output"), &middle));
}
