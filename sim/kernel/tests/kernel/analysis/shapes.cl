// Each kernel follows a line with its global size, local size and scalars, and the bytes that its
// static footprints may hold beyond the traced ones, in percent.
#define GX ((int)get_global_id(0))
#define GY ((int)get_global_id(1))
#define LX ((int)get_local_id(0))
#define LY ((int)get_local_id(1))

// 512 | 64 | 3000 | 0
kernel void grid_stride(global float* a, global float* b, ulong n) {
    for (size_t i = get_global_id(0); i < n; i += get_global_size(0)) a[i] = b[i];
}

// 256 | 32 | 3001 | 0
kernel void two_per_turn(global float* a, global float* out, uint n) {
    uint i = get_group_id(0) * get_local_size(0) * 2 + get_local_id(0);
    uint step = get_local_size(0) * 2 * get_num_groups(0);
    float sum = 0;
    while (i < n) {
        sum += a[i];
        if (i + get_local_size(0) < n) sum += a[i + get_local_size(0)];
        i += step;
    }
    if (LX == 0) out[get_group_id(0)] = sum;
}

// 64 | 8 | 1001 | 0
kernel void chunk_per_item(global int* a, int n) {
    int chunk = (n + get_global_size(0) - 1) / get_global_size(0);
    for (int i = GX * chunk; i < min(n, (GX + 1) * chunk); i++) a[i]++;
}

// 250 | 64 | 250 | 0
kernel void reversed(global short* a, global char* b, int n) {
    a[n - 1 - GX] = b[3 * (n - GX)];
}

// 128 | 32 | | 0
kernel void narrow_index_wraps(global int* a) {
    uchar i = GX * 3 + 100;
    char j = GX + 70;
    a[i] = a[1000 + j];
}

// 64 | 16 | 40 | 0
kernel void unsigned_guard(global int* a, uint n) {
    uint i = get_global_id(0) - 5;
    if (i < n) a[i] = 1;
}

// 64 | 16 | 100 | 0
kernel void counts_down(global int* a, global int* b, uint n) {
    for (uint i = n - GX; i > 0; i--) a[i] = 1;
    for (short i = 20; i-- > 0;) b[GX * 32 + i] = 1;
}

// 48x32 | 16x8 | 45 30 | 0
kernel void guarded_halo(global float* in, global float* out, int w, int h) {
    local float tile[10][18];
    int at = GY * w + GX;
    bool inside = GX < w && GY < h;
    if (inside) tile[LY + 1][LX + 1] = in[at];
    if (inside && LX == 0 && GX > 0) tile[LY + 1][0] = in[at - 1];
    if (inside && LX == 15 && GX < w - 1) tile[LY + 1][17] = in[at + 1];
    if (inside && LY == 0) tile[0][LX + 1] = GY ? in[at - w] : 0;
    if (inside && LY == 7) tile[9][LX + 1] = GY + 1 != h ? in[at + w] : 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (inside) out[at] = tile[LY][LX + 1] + tile[LY + 1][LX];
}

// 48x32 | 16x8 | 45 30 | 0
kernel void flat_tile_load(global float* in, global float* out, int w, int h) {
    local float tile[12 * 20];
    for (int i = LY * 16 + LX; i < 12 * 20; i += 128) {
        int x = get_group_id(0) * 16 + i % 20 - 2, y = get_group_id(1) * 8 + i / 20 - 2;
        tile[i] = x < 0 || y < 0 || x >= w || y >= h ? 0 : in[y * w + x];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    if (GX < w && GY < h) out[GY * w + GX] = tile[LX];
}

// 48x32 | 16x8 | 45 30 3 | 0
kernel void clamped_window(global uchar* in, global uchar* out, int w, int h, int r) {
    if (GX >= w || GY >= h) return;
    int sum = 0;
    for (int dy = -r; dy <= r; dy++)
        for (int dx = -r; dx <= r; dx++) sum += in[clamp(GY + dy, 0, h - 1) * w + clamp(GX + dx, 0, w - 1)];
    out[mad24(GY, w, GX)] = sum;
}

// 48x32 | 16x8 | 48 32 2 | 0
kernel void skipping_window(global float* in, global float* out, int w, int h, int r) {
    float sum = 0;
    for (int y = GY - r; y <= GY + r; y++) {
        if (y < 0 || y >= h) continue;
        for (int x = max(GX - r, 0); x <= GX + r; x++) {
            if (x >= w) break;
            sum += in[y * w + x];
        }
    }
    out[GY * w + GX] = sum;
}

// 48x32 | 16x8 | 48 32 | 0
kernel void periodic(global float* in, global float* out, int w, int h) {
    float sum = 0;
    for (int dy = -1; dy < 2; dy++)
        for (int dx = -1; dx < 2; dx++) sum += in[(GY + dy + h) % h * w + (GX + dx + w) % w];
    out[GY * w + GX] = sum + in[GY * w + (GX == 0 ? w - 1 : GX - 1)];
}

// 48x32 | 16x8 | 48 32 | 0
kernel void mirrored(global float* in, global float* out, int w, int h) {
    int x = abs(GX - 3), y = GY + 3 >= h ? 2 * h - 2 - (GY + 3) : GY + 3;
    out[GY * w + GX] = in[y * w + x];
}

// 1024 | 64 | 37 25 48 | 0
kernel void flat_ids(global float* in, global float* out, int w, int h, int pitch) {
    int x = GX % w, y = GX / w;
    if (y >= h || x == 0 || x == w - 1) return;
    out[y * pitch + x] = in[y * pitch + x - 1] + in[(y + 1) * pitch + x] + in[x * 64 + y + 4096];
}

// 1024 | 64 | 7 9 | 0
kernel void flat_ids_3d(global float* in, global float* out, uint w, uint h) {
    uint i = get_global_id(0), z = i / (w * h), rest = i - z * w * h, y = rest / w, x = rest % w;
    out[i] = in[(z * 12 + y + 1) * 10 + x + 1];
}

// 1024 | 64 | 8 | 0
kernel void flat_group_ids(global float* a, int tiles) {
    int tx = get_group_id(0) % tiles, ty = get_group_id(0) / tiles;
    a[(ty * 8 + (LX >> 3)) * tiles * 8 + tx * 8 + (LX & 7)] = 1;
}

// 16x16x12 | 8x4x4 | 15 14 11 | 0
kernel void stencil_3d(global float* in, global float* out, int w, int h, int d) {
    int z = get_global_id(2), at = (z * h + GY) * w + GX;
    if (GX > 0 && GY > 0 && z > 0 && GX < w - 1 && GY < h - 1 && z < d - 1)
        out[at] = in[at - 1] + in[at + 1] + in[at - w] + in[at + w] + in[at - w * h] + in[at + w * h];
}

// 16x16 | 8x4 | 16 16 30 | 0
kernel void marching_pointer(global float* in, global float* out, int w, int h, int d) {
    global float* end = in + w * h * d;
    out += GY * w + GX;
    for (in += GY * w + GX; in < end; in += w * h, out += w * h) *out = *in;
}

// 96 | 16 | 90 | 0
kernel void triangular_rows(global float* a, global float* b, global float* x, int n) {
    if (GX >= n) return;
    for (int j = 0; j <= GX; j++) x[GX] += a[GX * n + j];
    for (int j = GX + 1; j < n; j++) b[j * n + GX] = b[GX * n + j];
}

// 64x64 | 16x8 | 60 | 0
kernel void lower_triangle(global float* c, global float* a, int n) {
    if (GY >= n || GX > GY) return;
    for (int k = 0; k < 20; k++) c[GY * n + GX] += a[GY * 20 + k] * a[GX * 20 + k];
}

// 96 | 16 | | 0
kernel void packed_triangle(global float* a) {
    for (int j = 0; j <= GX; j++) a[GX * (GX + 1) / 2 + j] = 1;
}

// 64 | 16 | 70 100 | 0
kernel void anti_diagonal(global int* a, int d, int n) {
    int y = GX + 1, x = d - GX;
    if (x > 0 && x < n) a[y * n + x] = a[(y - 1) * n + x] + a[y * n + x - 1];
}

// 512 | 64 | 16 128 | 0
kernel void bitonic(global int* a, uint j, uint k) {
    uint i = get_global_id(0), partner = i ^ j;
    if (partner > i) a[i] = a[partner] + a[(i ^ k) + 1024];
}

// 512 | 64 | 4 | 0
kernel void butterfly(global float2* a, uint stage) {
    uint i = get_global_id(0), top = (i >> stage << (stage + 1)) | (i & ((1 << stage) - 1));
    a[top] += a[top | 1 << stage];
}

// 256 | 64 | | 0
kernel void tree_in_global_memory(global float* a, global float* b) {
    a += get_group_id(0) * 128;
    b += get_group_id(0) * 256;
    for (uint s = get_local_size(0); s > 0; s >>= 1) {
        if (LX < s) a[LX] += a[LX + s];
        barrier(CLK_GLOBAL_MEM_FENCE);
    }
    int offset = 1;
    for (int d = get_local_size(0); d > 0; d /= 2, offset *= 2)
        if (LX < d) b[offset * (2 * LX + 2) - 1] += b[offset * (2 * LX + 1) - 1];
    b[offset + 1] = 0;
}

// 48x16 | 16x8 | 48 1 | 0
kernel void red_black(global float* a, int w, int colour) {
    if ((GX + GY) % 2 == colour) a[(GY + 1) * w + GX] = a[GY * w + GX];
}

typedef struct { float x, y, z; char kind; int next[3]; } Particle;

// 128 | 32 | 100 | 0
kernel void fields(global Particle* p, global float4* v, global half* h, int n) {
    if (GX >= n) return;
    p[GX].y += v[GX].w * p[GX].kind + vload_half(GX, h);
    p[GX + 200] = p[GX];
    vstore3((float3)1, GX, (global float*)(v + 500));
}

// 128 | 32 | 3 | 0
kernel void swapping_pointers(global int* a, global int* b, global int* c, int turns) {
    for (int turn = 0; turn < turns; turn++) {
        a[GX + 200 * turn] = b[GX];
        global int* old = a;
        a = b;
        b = old;
    }
    (LX < 5 ? a : c)[GX + 2000] = 1;
}

// 128 | 32 | 70 | 0
kernel void async_copies(global float* in, global float* out, local float* tile, int n) {
    event_t copied = async_work_group_copy(tile, in + get_group_id(0) * n, n, 0);
    wait_group_events(1, &copied);
    copied = async_work_group_strided_copy(out + get_group_id(0), tile, n, 4, 0);
    wait_group_events(1, &copied);
}

// 128 | 32 | 3 | 0
kernel void cases(global int* a, int mode) {
    switch ((GX + mode) % 4) {
        case 0: a[GX] = 1; break;
        case 1: a[GX + 500] = 1;
        case 2: a[GX + 1000] = 1; break;
        default: return;
    }
    a[GX + 1500] = 1;
}

// 32 | 8 | 5 7 | 0
kernel void running_index(global int* a, int rows, int columns) {
    int at = GX * 100;
    for (int y = 0; y < rows; y++, at += 2)
        for (int x = 0; x < columns; x++) a[at++] = x;
}

// 32x32 | 8x8 | 32 | 0
kernel void pooling(global float* in, global float* out, int n) {
    float most = 0;
    for (int k = 0; k < 9; k++) most = fmax(most, in[(2 * GY + k / 3) * (2 * n + 1) + 2 * GX + k % 3]);
    out[GY * n + GX] = most + in[8000 + GY / 2 * n + GX / 2];
}

// 32x32 | 8x8 | 32 50 | 60
kernel void resize(global float* in, global float* out, int n, int m) {
    float scale = (float)m / n;
    int x = (GX + 0.5f) * scale, y = floor((GY + 0.5f) * scale);
    out[GY * n + GX] = in[y * m + x] + in[min(y + 1, m - 1) * m + min(x + 1, m - 1)];
}

constant int DX[4] = {-1, 1, 0, 0};
constant int DY[4] = {0, 0, -2, 2};

// 32x32 | 8x8 | 40 4 | 0
kernel void offset_table(global float* in, global float* out, int w, int count) {
    float sum = 0;
    for (int k = 0; k < count; k++) sum += in[(GY + 2 + DY[k]) * w + GX + 1 + DX[k]];
    out[GY * w + GX] = sum;
}

// 64x64 | 16x8 | | 0
kernel void images(read_only image2d_t in, write_only image2d_t out) {
    const sampler_t edge = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
    const sampler_t smooth = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
    float4 sum = read_imagef(in, edge, (int2)(GX - 1, GY + 1)) + read_imagef(in, smooth, (float2)(GX + 0.7f, GY + 0.7f));
    write_imagef(out, (int2)(get_image_width(out) - 1 - GX, GY), sum);
}

// 256 | 64 | | 400
kernel void data_with_a_range(global uchar* in, global int* table, global int* out) {
    out[GX * 4 + (in[4 * GX] & 3)] = table[in[4 * GX]];
}

// 256 | 64 | 8 | 100
kernel void compaction(global int* in, global int* out, int n) {
    int kept = 0;
    for (int i = 0; i < n; i++)
        if (in[GX * n + i] > 20) out[GX * n + kept++] = i;
}

// 64 | 16 | 64 | 150
kernel void rows_of_any_length(global int* lengths, global int* rows, int pitch) {
    for (int i = 0; i < min(lengths[GX], pitch); i++) rows[GX * pitch + i] = 0;
}

// 64 | 16 | 32 | 150
kernel void search_with_a_limit(global int* rows, global int* found, int n) {
    int i = 0;
    while (i < n && rows[GX * n + i] < 62) i++;
    found[GX] = i;
}

// 256 | 64 | 64 | 400
kernel void gathered_rows(global int* indices, global float* table, global float* out, int width) {
    out[GX] = table[indices[get_group_id(0)] % 4 * width + LX];
}

global int counts[64];

// 64 | 16 | | 0
kernel void program_variable(global int* a) {
    a[GX] = counts[GX / 2]++;
}

// 2560 | 256 | 100 2500 | 0
kernel void flag_after_many_turns(global int* src, global int* dst, int iteration, int cols) {
    int x = (256 - 2 * iteration) * get_group_id(0) - iteration + LX, v = 0;
    bool computed = false;
    for (int i = 0; i < iteration; i++) {
        computed = LX > i && LX < 255 - i && x >= 0 && x < cols;
        if (computed) v += src[x];
    }
    if (computed) dst[x] = v;
}

// 2048 | 128 | 40 50 | 0
kernel void column_major_neighbours(global float* in, global float* out, int nr, int nc) {
    int ei = GX, row = (ei + 1) % nr - 1, col = (ei + 1) / nr;
    if ((ei + 1) % nr == 0) { row = nr - 1; col--; }
    if (ei < nr * nc) out[ei] = in[max(row - 1, 0) + nr * col] + in[row + nr * min(col + 1, nc - 1)];
}

// 64x64 | 16x16 | 64 64 | 0
kernel void two_running_offsets(global float* a, global float* b, global float* c, int wa, int wb) {
    int begin = wa * 16 * get_group_id(1), end = begin + wa - 1; float s = 0;
    for (int i = begin, j = 16 * get_group_id(0); i <= end; i += 16, j += 16 * wb) s += a[i + wa * LY + LX] * b[j + wb * LY + LX];
    c[GY * wb + GX] = s;
}

// 256 | 32 | 11 | 0
kernel void bit_reversal(global float* in, global float* out, int bits) {
    uint i = GX, r = 0;
    for (int b = 0; b < bits; b++) { r = (r << 1) | (i & 1); i >>= 1; }
    out[r] = in[GX];
}

// 32x32 | 8x8 | | 0
kernel void morton_order(global float* in, global float* out) {
    uint x = GX, y = GY;
    x = (x | x << 4) & 0x0f0f; x = (x | x << 2) & 0x3333; x = (x | x << 1) & 0x5555;
    y = (y | y << 4) & 0x0f0f; y = (y | y << 2) & 0x3333; y = (y | y << 1) & 0x5555;
    out[x | y << 1] = in[GY * 32 + GX];
}

// 256 | 32 | 60 50 | 0
kernel void flat_grid_stride(global float* in, global float* out, int w, int h) {
    for (int i = GX; i < w * h; i += get_global_size(0)) { int x = i % w, y = i / w; out[x * h + y] = in[y * 64 + x]; }
}

// 1024 | 64 | 4 8 8 3 | 0
kernel void convolution_layer(global float* in, global float* out, int c, int h, int w, int k) {
    int x = GX % w, y = GX / w % h, o = GX / (w * h) % c, n = GX / (w * h * c); float s = 0;
    for (int ci = 0; ci < c; ci++) for (int ky = 0; ky < k; ky++) for (int kx = 0; kx < k; kx++) {
        int yy = y + ky - k / 2, xx = x + kx - k / 2;
        if ((uint)yy < h && (uint)xx < w) s += in[((n * c + ci) * h + yy) * w + xx];
    }
    out[((n * c + o) * h + y) * w + x] = s;
}

// 32x32 | 8x8 | 32 9 | 0
kernel void private_table(global float* in, global float* out, int w, int q) {
    int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
    for (int k = 0; k < q; k++) out[k * w * w + (GY + cy[k] + w) % w * w + (GX + cx[k] + w) % w] = in[(GY * w + GX) * 9 + k];
}

// 256 | 64 | 70 | 0
kernel void warp_per_row(global float* in, global float* out, int n) {
    int lane = LX & 31, row = get_group_id(0) * (get_local_size(0) / 32) + LX / 32; float s = 0;
    for (int j = lane; j < n; j += 32) s += in[row * 80 + j];
    if (lane == 0) out[row] = s;
}

// 576 | 16 | 8 | 0
kernel void triangle_by_search(global float* a, int n) {
    int g = get_group_id(0), row = 0;
    while (g > row) g -= ++row;
    a[row * 200 + g * 16 + LX] = 1;
}

// 64 | 16 | 101 | 0
kernel void alternating_halves(global int* a, int turns) {
    int side = 0;
    for (int i = 0; i < turns; i++) { a[side * 1000 + GX] = a[(1 - side) * 1000 + GX]; side = 1 - side; }
}

// 64 | 16 | 101 | 0
kernel void many_swaps(global int* a, global int* b, int turns) {
    for (int i = 0; i < turns; i++) { a[GX] = b[GX]; global int* t = a; a = b; b = t; }
}

// 256 | 32 | 1000 | 0
kernel void unrolled_with_a_tail(global int* a, int n) {
    int i = GX;
    for (; i + 3 * 256 < n; i += 1024) { a[i] = a[i + 256] + a[i + 512] + a[i + 768]; }
    for (; i < n; i += 256) a[i] = 1;
}

// 256 | 32 | 4000 | 0
kernel void square_root_bound(global int* a, int n) {
    for (int i = 0; i * i < GX; i++) a[GX * 20 + i] = 1;
}

// 256 | 32 | 1431655766 | 0
kernel void reciprocal_division(global float* a, uint magic) {
    uint q = mul_hi((uint)GX, magic);
    a[q * 5 + (GX - 3 * q)] = 1;
}

// 6000 | 16 | 20 290 | 0
kernel void flat_ids_with_a_period(global float* in, global float* out, int w, int h) {
    int x = GX % w, y = GX / w;
    if (y > 0 && y < h && x > 0) out[GX] = in[(y - 1) * (w + 3) + x] + in[get_group_id(0) / 3 + 9000];
}

// 60x90 | 2x3 | 5 | 0
kernel void periods_along_two_axes(global float* a, int n) {
    a[(GY / 4 * 5 + GY % 4) * 100 + GX / n * 7 + GX % n] = 1;
}

// 64 | 16 | 90 2 | 0
kernel void long_running_index(global int* a, int rows, int columns) {
    int at = GX * 250;
    for (int y = 0; y < rows; y++)
        for (int x = 0; x < columns; x++) a[at++] = x;
}

// 64 | 16 | 200 150 | 0
kernel void ring_buffer(global int* a, int turns, uint n) {
    for (uint i = 0, slot = LX; i < turns; i++, slot = (slot + 1) % n) a[get_group_id(0) * n + slot]++;
}
