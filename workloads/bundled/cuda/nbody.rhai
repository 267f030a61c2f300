// Gravity between all pairs in CUDA, for an ensemble of systems, with pointers in a struct
let bodies = param("bodies", 256);      // in each system
let systems = param("systems", 144);    // that do not interact
let steps = param("steps", 4);          // time steps
require(bodies > 0 && bodies % 128 == 0, "bodies must be a positive multiple of 128");
require(systems >= 1 && systems <= 65535, "systems must be from 1 to 65535");
require(steps >= 0, "steps cannot be negative");

let program = build("nbody.cu");
let start = random("start", "f32", 4 * bodies * systems);
let positions = zeros("positions", "f32", start.len);
let all = [positions, zeros("velocities", "f32", start.len), bodies, 0.001];

let q = queue();
q.copy(start, positions);
for step in 0..steps {
    for name in ["accelerate", "advance"] {
        q.launch_grid(program.kernel(name), [bodies / 128, systems], [128], [all]);
    }
}
