/*!
[config]
global_size: 1

[test]
name: products, shifts and sums carry into the high half
kernel_name: wide
arg_in: 1 ulong 18446744073709551615
arg_out: 0 buffer ulong[12] 18446744073709551614 1 114944269 13835058055282163711 15873258572354982473 1 20 64064 2 1000 1024 1

[test]
kernel_name: print
arg_in: 0 int 7
expect_print: 7 8
!*/

constant unsigned long long table[2] = {1, 5ULL << 70};

kernel void wide(global ulong* out, ulong most) {
    unsigned long long square = (unsigned long long)most * most, product;
    long long negative = -(long long)most * 1000;
    out[0] = square >> 64;
    out[1] = (most + 1ULL) >> (most & 64);
    out[2] = square % 1000000007;
    out[3] = square / (most / 3) >> 2;
    out[4] = negative / 7 >> 10;
    out[5] = negative % 7 < 0;
    out[6] = table[most & 1] >> 68;
    out[7] = __builtin_popcountll(square) * 1000 + __builtin_clzll(most);
    out[8] = __builtin_umulll_overflow(square, 2, &product) * 2 + __builtin_umulll_overflow(most, most, &product);
    out[9] = (double)negative / -0x1p64;
    out[10] = (unsigned long long)(most * 0x1p10) >> 64;
    out[11] = square > (unsigned long long)most;
}

kernel void print(int n) { printf("%llu %d\n", n + 0ULL, n + 1); }
