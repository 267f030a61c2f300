// The steps of a multigrid V-cycle on a square of side n, with zeros around it.

#define AT(u, i, j) ((i) < 0 || (j) < 0 || (i) >= n || (j) >= n ? 0.0f : u[(j) * n + (i)])

kernel void smooth(global const float *restrict u, global const float *restrict f,
                   global float *restrict v, int n) {
    int i = get_global_id(0), j = get_global_id(1);
    float around = AT(u, i - 1, j) + AT(u, i + 1, j) + AT(u, i, j - 1) + AT(u, i, j + 1);
    v[j * n + i] = 0.2f * u[j * n + i] + 0.2f * (around + f[j * n + i]);
}

kernel void residual(global const float *restrict u, global const float *restrict f,
                     global float *restrict r, int n) {
    int i = get_global_id(0), j = get_global_id(1);
    r[j * n + i] = f[j * n + i] - 4 * u[j * n + i] + AT(u, i - 1, j) + AT(u, i + 1, j) +
                   AT(u, i, j - 1) + AT(u, i, j + 1);
}

// n is the side of the coarser level.
kernel void coarsen(global const float *restrict r, global float *restrict f,
                    global float *restrict u, int n) {
    int i = get_global_id(0), j = get_global_id(1), m = 2 * n;
    f[j * n + i] = r[2 * j * m + 2 * i] + r[2 * j * m + 2 * i + 1] + r[(2 * j + 1) * m + 2 * i] +
                   r[(2 * j + 1) * m + 2 * i + 1];
    u[j * n + i] = 0;
}

kernel void prolong(global const float *restrict coarse, global float *restrict u, int n) {
    int i = get_global_id(0), j = get_global_id(1);
    u[j * n + i] += coarse[j / 2 * (n / 2) + i / 2];
}
