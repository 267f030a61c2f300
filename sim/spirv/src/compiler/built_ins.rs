//! The names of OpenCL C's built-in functions.

use dovetail_ir::Math;

/// Those that [`Math`] lacks.
const NAMES: &str = "abs abs_diff add_sat all any barrier bitselect ceil clamp clz copysign \
    create_user_event cross ctz degrees distance dot enqueue_marker fabs floor fma fmax fmin fract \
    get_default_queue get_enqueued_local_size get_enqueued_num_sub_groups get_fence get_group_id \
    get_max_sub_group_size get_work_dim hadd is_valid_event isequal isfinite isgreater \
    isgreaterequal isinf isless islessequal islessgreater isnan isnormal isnotequal isordered \
    isunordered length lgamma_r mad mad24 mad_hi mad_sat max mem_fence min mix mul24 mul_hi nan \
    nextafter normalize popcount prefetch radians read_mem_fence release_event remquo retain_event \
    rhadd rint rotate select set_user_event_status shuffle shuffle2 signbit sincos smoothstep sqrt \
    step sub_sat trunc upsample wait_group_events write_mem_fence";
const FAMILIES: &str = "async_work_group_ atom_ atomic_ convert_ fast_ get_global_ get_image_ \
    get_local_ get_num_ get_sub_group_ half_ native_ ndrange_ read_image sub_group_ vload vstore \
    work_group_ write_image";

/// True for every built-in, and for some names that only start as a family of them does.
pub fn may_be_built_in(name: &str) -> bool {
    Math::named(name).is_some()
        || NAMES.split_whitespace().any(|known| known == name)
        || FAMILIES.split_whitespace().any(|family| name.starts_with(family))
}
