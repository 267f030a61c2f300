// A multigrid V-cycle, whose finest levels do not fit in the cache
let n = param("n", 4096);           // the side of the finest level

let program = build("multigrid.cl");
let levels = [];
while n >= 32 {
    levels.push(#{
        n: n,
        u: zeros(`u${n}`, "f32", n * n),
        v: zeros(`v${n}`, "f32", n * n),
        f: random(`f${n}`, "f32", n * n),
    });
    n /= 2;
}

let q = queue();
let smooth = program.kernel("smooth");
let group = [32, 8];
for at in 0..levels.len() {
    let own = levels[at];
    q.launch(smooth, [own.n, own.n], group, [own.u, own.f, own.v, own.n]);
    q.launch(smooth, [own.n, own.n], group, [own.v, own.f, own.u, own.n]);
    if at + 1 < levels.len() {
        let next = levels[at + 1];
        q.launch(program.kernel("residual"), [own.n, own.n], group, [own.u, own.f, own.v, own.n]);
        q.launch(program.kernel("coarsen"), [next.n, next.n], group, [own.v, next.f, next.u, next.n]);
    }
}
for at in range(levels.len() - 2, -1, -1) {
    let own = levels[at];
    q.launch(program.kernel("prolong"), [own.n, own.n], group, [levels[at + 1].u, own.u, own.n]);
    q.launch(smooth, [own.n, own.n], group, [own.u, own.f, own.v, own.n]);
    q.launch(smooth, [own.n, own.n], group, [own.v, own.f, own.u, own.n]);
}
