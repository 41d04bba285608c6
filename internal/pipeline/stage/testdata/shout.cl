#ifndef MARK
#define MARK '?'
#endif

// Upper case and a mark, except for the first letters that ask for something else.
__kernel void shout(__global const uchar *in, __global const uint *in_at,
                    __global uchar *out, __global const uint *out_at,
                    __global int *lengths, uint count) {
    uint i = get_global_id(0);
    if (i >= count) return;
    uint size = in_at[i + 1] - in_at[i];
    switch (size > 0 ? in[in_at[i]] : 0) {
    case 'd': lengths[i] = -1; return;
    case 'f': lengths[i] = -7; return;
    case 'o': lengths[i] = 1000; return;
    case 's': return;
    }
    for (uint n = 0; n < size; n++) out[out_at[i] + n] = in[in_at[i] + n] & ~32;
    out[out_at[i] + size] = MARK;
    lengths[i] = size + 1;
}

__kernel void idle(uint count) {}
