// The wave equation in 3D in CUDA, with its weights in constant memory
let n = param("n", 128);            // points along each side
let steps = param("steps", 8);      // time steps
require(n >= 5 && n <= 1000, "n must be from 5 to 1000");
require(steps >= 0, "steps cannot be negative");

let program = build("acoustic.cu");
let start = random("start", "f32", n * n * n);
let fields = [zeros("even", "f32", start.len), zeros("odd", "f32", start.len)];

let q = queue();
q.write(program.variable("weights").view("f32"), [-2.5 * 0.1, 4.0 / 3.0 * 0.1, -0.1 / 12.0]);
for field in fields {
    q.copy(start, field);
}
let blocks = [(n + 31) / 32, (n + 7) / 8, (n + 7) / 8];
for step in 0..steps {
    q.launch_grid(program.kernel("propagate"), blocks, [32, 8], [fields[step % 2], fields[1 - step % 2], n]);
}
