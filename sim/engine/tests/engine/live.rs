//! A pass that its caller drives.

use dovetail_engine::{Advance, Host, Operation, Options, Time};
use dovetail_model::{Buffer, Element};
use dovetail_testing::{machine, policy};

#[test]
fn time_passes_in_steps_until_a_command_is_complete_or_nothing_can_happen() {
    let devices = machine(&["ideal:to_device_gbps=1"]);
    let host = Host::open(&devices, policy("barrier"), &Options::default()).unwrap();
    let region = host.add_buffer(Buffer::zeroed("a", Element::U8, 1000)).unwrap();
    let (queue, gate) = (host.default_queue(false).unwrap(), host.user_event().unwrap());
    let write = Operation::Write { to: region.into(), bytes: [7; 1000].into() };
    let write = host.enqueue(queue, write, &[gate]).unwrap();
    let step = || host.advance(write, Time::from_ns(600.0)).unwrap();
    assert_eq!(step(), Advance::Stuck);

    host.set_user_event(gate, 0).unwrap();
    let began = host.now();
    assert_eq!((step(), host.ended(write)), (Advance::Running, None));
    assert_eq!((step(), host.now() - began), (Advance::Complete, Time::from_ns(1000.0)));
    assert_eq!(host.ended(write).map(|ended| ended.end), Some(host.now()));
    assert_eq!(host.into_buffers()[0].bytes(), [7; 1000]);
}
