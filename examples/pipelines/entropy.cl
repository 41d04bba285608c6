// The Shannon entropy of each record, in bits for each byte, as a little-endian float.
__kernel void process(__global const uchar *in, __global const uint *in_at,
                      __global uchar *out, __global const uint *out_at,
                      __global int *lengths, uint count) {
    uint i = get_global_id(0);
    if (i >= count) return;

    uint seen[256] = {0};
    for (uint at = in_at[i]; at < in_at[i + 1]; at++) seen[in[at]]++;

    float size = in_at[i + 1] - in_at[i], bits = 0;
    for (int value = 0; value < 256; value++) {
        if (seen[value] > 0) bits -= seen[value] / size * log2(seen[value] / size);
    }

    for (int n = 0; n < 4; n++) out[out_at[i] + n] = as_uint(bits) >> (8 * n);
    lengths[i] = 4;
}
