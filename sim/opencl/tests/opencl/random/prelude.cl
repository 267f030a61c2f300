#pragma OPENCL FP_CONTRACT OFF
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define OVERLOADED static __attribute__((overloadable))

// With TWIN, each kernel lists what it touches in `marks`, after their count. All its buffers lie in `arena`.
#ifdef TWIN
#define TWIN_PARAMETERS , global const char* arena, global ulong* marks
#define TWIN_ARGUMENTS , arena, marks
enum { READ = 1, WRITE = 2, UPDATE = 3 };
#define MARK(at, bytes, kind) \
    marks[min(atomic_inc((global uint*)marks) + 1, (uint)TWIN)] = \
        ((size_t)(at) - (size_t)arena) << 32 | GROUP << 16 | bytes << 8 | kind
#else
#define TWIN_PARAMETERS
#define TWIN_ARGUMENTS
#define MARK(at, bytes, kind)
#endif

// PoCL crashes on some loops that are entered in the middle, so a twin enters at the top, and skips
// statements until it reaches the label. A SWITCH has the cases 0 to 2.
#ifdef TWIN
#define JUMPING jumping
#define GOTO(label) jumping = 1
#define LABEL(label) jumping = 0;
#define SWITCH(value) if ((jumping = value) < 3 || (jumping = 0))
#define CASE(value) if (jumping == value) jumping = 0;
#else
#define JUMPING 0
#define GOTO(label) goto label
#define LABEL(label) label:
#define SWITCH(value) switch (value)
#define CASE(value) case value:
#endif

#define GROUP (get_group_id(0) + get_num_groups(0) * (get_group_id(1) + get_num_groups(1) * get_group_id(2)))
#define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
