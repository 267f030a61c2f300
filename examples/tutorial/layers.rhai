// A chain of programmatic launches, for `sim check`.
let hasty = param("hasty", false);  // whether a layer also fetches its input before its wait
let n = param("n", 65536);          // values in each layer

let layer = build("layers.cu", if hasty { "-DHASTY" } else { "" }).kernel("layer");
let weights = random("weights", "f32", n);
let x = [random("even", "f32", n), zeros("odd", "f32", n)];
let q = queue();
for at in 0..8 {
    q.launch_grid(layer, [n / 256], [256], [weights, x[at % 2], x[1 - at % 2]], #{ programmatic: true });
}
