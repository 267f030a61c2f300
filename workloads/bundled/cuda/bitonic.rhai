// Bitonic sort in CUDA: near steps in dynamic shared memory, and a launch for each far one
let n = param("n", 262144);         // keys
require(n >= 512 && n <= 1 << 30 && (n & (n - 1)) == 0, "n must be a power of two, from 512 to 2^30");

let program = build("bitonic.cu");
let near = program.kernel("merge_near");
let far = program.kernel("merge_far");
let input = random("input", "u32", n);
let keys = zeros("keys", "u32", n);

let q = queue();
q.copy(input, keys);
let blocks = n / 512;
let own = #{ shared_bytes: 512 * 4 };
q.launch_grid(near, [blocks], [256], [keys, 2, 512], own);
let run = 1024;
while run <= n {
    let distance = run / 2;
    while distance >= 512 {
        q.launch_grid(far, [blocks], [256], [keys, run, distance]);
        distance /= 2;
    }
    q.launch_grid(near, [blocks], [256], [keys, run, run], own);
    run *= 2;
}
