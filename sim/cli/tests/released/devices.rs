//! Devices and their parts.

use std::hash::Hash;

use dovetail_sim::{Device, DeviceId, Result, Spec, SubDevice, Time};

use crate::traits::{Data, Plain};

/// Compiles only if each field is there, has the type, and can be changed.
macro_rules! fields {
    ($owner:expr, $type:ty: $($field:ident)+) => {
        $(let _: &mut $type = &mut $owner.$field;)+
    };
}

pub fn check() {
    devices().unwrap();
    sub_devices().unwrap();
    keys(Device::default());
}

fn devices() -> Result<()> {
    let names: Vec<&'static str> = Device::bundled();
    assert!(["h100", "cpu", "apu", "apu-cpu", "ideal"].iter().all(|name| names.contains(name)));
    let machine: Vec<Device> = Device::open_machine(&[Spec::named("apu")])?;
    assert_eq!(machine.len(), 2);
    let mut device: Device = Device::open(&Spec::named("ideal"))?;
    device.set("units", "3")?;
    assert!(device.parameters().iter().any(|key| key.name == "units" && key.default == "3"));
    assert!(device.to_toml().contains("\nunits = 3\n") && !device.has_kernel_times());
    // Its argument is a schedule, of which only the empty one can be made from here.
    assert!(device.scaled_to(&Default::default()).is_err());
    has!(device => Data + PartialEq + Default);
    Ok(())
}

fn sub_devices() -> Result<()> {
    let whole = SubDevice { device: DeviceId(0), first_unit: 2u32, units: 6u32 };
    let SubDevice { device, first_unit, units } = whole.by_counts(&[1, 4])?[1];
    assert_eq!((device, first_unit, units), (DeviceId(0), 3, 4));
    assert_eq!(whole.equally(3)?[1].unit_ids(), 5..8);
    has!(whole => Plain + Hash);
    Ok(())
}

#[rustfmt::skip]
fn keys(mut device: Device) {
    fields!(device, String: name description companion);
    fields!(device, u32:
        units groups_per_unit items_per_unit items_per_group registers_per_unit local_bytes
        constant_bytes concurrent_kernels copy_engines child_record_bytes queue_entry_bytes
        device_events
    );
    fields!(device, f64: speed hop_spread to_device_gbps to_host_gbps memory_gbps);
    fields!(device, Time:
        watchdog enqueue wait visibility analysis_launch analysis_group launch graph_launch
        prelaunch dispatch group flag_poll flag_set flag_hop queue_take queue_release queue_hop
        signal_gap own_take steal link child_launch child_issue compile
    );
    fields!(device, bool: host_memory);
    fields!(device, u64: heap_bytes queue_bytes);
    fields!(device.rates, f64:
        clock_ghz issue_per_cycle integer_per_cycle multiply_per_cycle divide_per_cycle
        float_per_cycle double_per_cycle special_per_cycle convert_per_cycle barrier_per_cycle
        access_per_cycle local_atomic_per_cycle lines_per_cycle vector_speedup window_instructions
        lone_issue_cycles arithmetic_cycles integer_cycles barrier_cycles latency_spread queueing
        unit_load_gbps unit_loads_per_ns unit_store_gbps unit_stores_per_ns unit_memory_gbps
        unit_memory_loads_per_ns cache_load_gbps cache_loads_per_ns cache_store_gbps
        cache_stores_per_ns memory_loads_per_ns memory_stores_per_ns memory_store_cost
        atomics_per_ns atomic_serial_ns
    );
    fields!(device.rates, bool: lockstep warm_start);
    fields!(device.rates, Time: local_latency unit_cache_latency cache_latency memory_latency);
    fields!(device.rates, u64: unit_cache_bytes cache_bytes cache_fade_bytes cache_table_bytes);
    fields!(device.rates, u32: atomic_block_bytes);
    fields!(device.rates, String: kernel_times);
    fields!(device.rates, Vec<(String, f64)>: kernel_scales);
    has!(device.kernel_cache => Plain);
    has!(device.rates => Data + PartialEq + Default);
}
