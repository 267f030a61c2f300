//! OpenCL's rules for the sizes of a launch. What depends on the device is the engine's to refuse.

use dovetail_model::NdRange;

/// What a kernel demands of its groups.
#[derive(Clone, Copy)]
pub(super) struct GroupRules {
    pub required: Option<[u32; 3]>,
    pub short_allowed: bool,
}

pub(super) fn nd_range(
    global: &[u64],
    local: Option<&[u64]>,
    offset: Option<&[u64]>,
    rules: GroupRules,
) -> Result<NdRange, String> {
    let dimensions = global.len();
    let padded = |what: &str, given: &[u64], rest: u64| {
        if given.len() != dimensions {
            return Err(format!(
                "the {what} {given:?} and the global size {global:?} differ in their dimensions"
            ));
        }
        Ok(std::array::from_fn::<u64, 3, _>(|axis| given.get(axis).copied().unwrap_or(rest)))
    };
    let sizes = padded("global size", global, 1)?;
    let offset = offset.map_or(Ok([0; 3]), |offset| padded("offset", offset, 0))?;
    let required = rules.required.map(|required| required.map(u64::from));
    let group = match (local, required) {
        (Some(local), _) => padded("local size", local, 1)?,
        (None, Some(required)) => required,
        (None, None) => NdRange::pick_local(sizes, rules.short_allowed).map(u64::from),
    };
    let shown = &group[..dimensions];
    if let Some(required) = required
        && (required != group || required[dimensions..].iter().any(|&size| size != 1))
    {
        return Err(format!(
            "the kernel requires groups of {required:?}, not {shown:?}; give that local size, or ()"
        ));
    }
    if group.into_iter().fold(1, u64::saturating_mul) > u32::MAX.into() {
        return Err(format!("the local size {shown:?} is larger than any device takes"));
    }
    if !rules.short_allowed && (0..3).any(|axis| sizes[axis] % group[axis] != 0) {
        let rounded: Vec<u64> =
            global.iter().zip(group).map(|(n, g)| n.next_multiple_of(g)).collect();
        return Err(format!(
            "the local size {shown:?} does not divide the global size {global:?}; round that up to \
             {rounded:?} and guard the kernel, or build with -cl-std=CL2.0, which allows short groups"
        ));
    }
    Ok(NdRange {
        dimensions: dimensions as u32,
        offset,
        global: sizes,
        local: group.map(|n| n as u32),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const FREE: GroupRules = GroupRules { required: None, short_allowed: false };

    #[test]
    fn the_runtime_picks_a_divisor() {
        let picked = |global: &[u64], rules| nd_range(global, None, None, rules).unwrap().local;
        assert_eq!(picked(&[4096], FREE), [256, 1, 1]);
        assert_eq!(picked(&[1000], FREE), [250, 1, 1]);
        assert_eq!(picked(&[512, 512], FREE), [32, 8, 1]);
        assert_eq!(picked(&[2, 3, 5], FREE), [2, 3, 5]);
        assert_eq!(picked(&[10_007], FREE), [1, 1, 1]);
        assert_eq!(picked(&[10_007], GroupRules { short_allowed: true, ..FREE }), [256, 1, 1]);
        assert_eq!(picked(&[64], GroupRules { required: Some([8, 1, 1]), ..FREE }), [8, 1, 1]);
    }

    #[test]
    fn bad_sizes_say_what_to_change() {
        let cause = |local: &[u64], rules| nd_range(&[100], Some(local), None, rules).unwrap_err();
        assert!(cause(&[64], FREE).contains("round that up to [128]"));
        assert!(cause(&[10, 10], FREE).contains("differ in their dimensions"));
        assert!(
            cause(&[10], GroupRules { required: Some([4, 1, 1]), ..FREE }).contains("[4, 1, 1]")
        );
    }
}
