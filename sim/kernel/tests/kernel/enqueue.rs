//! Device-side enqueue, on a queue that only keeps what it is given.

use dovetail_kernel::Program;
use dovetail_model::{Child, DeviceEvent, DeviceQueue, EnqueueError, Fault, FaultKind, WaitFlag};

use crate::support::{BOTH, Machine, VERSIONS, compiler, launch_on};

#[derive(Default)]
struct Queue {
    children: Vec<Child>,
    events: u32,
    calls: Vec<String>,
}

impl DeviceQueue for Queue {
    fn enqueue(&mut self, child: Child) -> Result<Option<DeviceEvent>, EnqueueError> {
        let event = child.wants_event.then(|| self.user_event()).transpose();
        self.children.push(child);
        event
    }

    fn marker(&mut self, after: &[DeviceEvent]) -> Result<DeviceEvent, EnqueueError> {
        self.calls.push(format!("marker {}", after[0].0));
        self.user_event()
    }

    fn user_event(&mut self) -> Result<DeviceEvent, EnqueueError> {
        self.events += 1;
        Ok(DeviceEvent(self.events))
    }

    fn set_status(&mut self, event: DeviceEvent, status: i32) -> bool {
        self.calls.push(format!("set {} to {status}", event.0));
        true
    }

    fn is_valid(&self, event: DeviceEvent) -> bool {
        event.0 <= self.events
    }

    fn retain(&mut self, _: DeviceEvent) {}

    fn release(&mut self, event: DeviceEvent) {
        self.calls.push(format!("release {}", event.0));
    }
}

/// Runs `kernel` and all its descendants, under each compiler and both interpreters.
fn run(kernel: &str, items: u32, options: &str, check: &dyn Fn(Result<Vec<i32>, Fault>, Queue)) {
    let path =
        std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/kernel/cases/blocks.cl");
    for (version, executor) in
        VERSIONS.into_iter().flat_map(|it| BOTH.map(|executor| (it, executor)))
    {
        let bytes = compiler(version).compile(&path, &format!("-cl-std=CL2.0 {options}")).unwrap();
        let (mut machine, mut queue) = (Machine::default(), Queue::default());
        let buffers = [machine.ints(&[0; 3]), machine.ints(&[0])];
        let work = launch_on(
            executor,
            &Program::from_spirv(&bytes).unwrap(),
            kernel,
            (1, items),
            &buffers,
        );
        let [out, unused] = work.shape().buffers[..] else { panic!("there are two buffers") };
        assert!(out.written && out.read == (kernel == "nested") && !unused.read && !unused.written);
        let (mut result, mut next) = (machine.run_with(&*work, &mut queue), 0);
        while let (Ok(()), Some(child)) = (&result, queue.children.get(next)) {
            (result, next) = (machine.run_with(&*child.work.clone(), &mut queue), next + 1);
        }
        check(result.map(|()| machine.read(buffers[0])), queue);
    }
}

#[test]
fn a_block_captures_by_copy_when_it_is_made() {
    run("capture", 3, "", &|out, queue| {
        assert_eq!(out.unwrap(), [32, 35, 38]);
        let asked: Vec<_> = queue.children.iter().map(|child| (child.item, child.wait)).collect();
        assert_eq!(asked, [(0, WaitFlag::NoWait), (1, WaitFlag::Kernel), (2, WaitFlag::Group)]);
    });
}

#[test]
fn a_child_has_its_own_range_and_local_memory() {
    run("shapes", 1, "", &|out, queue| {
        assert_eq!(out.unwrap(), [32, 34, 1024]);
        assert_eq!(queue.children[0].work.shape().local_bytes(), 16);
    });
}

#[test]
fn a_block_can_enqueue_itself() {
    run("nested", 1, "", &|out, queue| {
        assert_eq!((out.unwrap()[0], queue.children.len()), (5050, 100))
    });
}

#[test]
fn events_reach_the_queue() {
    run("events", 1, "", &|out, queue| {
        assert_eq!(out.unwrap()[0], 1);
        assert_eq!(queue.calls, ["marker 2", "set 1 to 0", "release 1"]);
        let lists: Vec<_> = queue.children.iter().map(|child| &child.after[..]).collect();
        assert_eq!(lists, [&[DeviceEvent(1)][..], &[DeviceEvent(2), DeviceEvent(3)]]);
    });
}

#[test]
fn error_codes_are_specific_only_under_g() {
    run("errors", 1, "", &|out, _| assert_eq!(out.unwrap(), [-101; 3]));
    run("errors", 1, "-g", &|out, _| assert_eq!(out.unwrap(), [-51, -160, -57]));
}

#[test]
fn a_captured_private_pointer_faults_at_its_use() {
    run("dangling", 1, "", &|out, _| {
        let Fault { kind, message } = out.unwrap_err();
        assert_eq!(kind, FaultKind::Undefined);
        assert!(
            message.contains(
                "blocks.cl:47: a read of 4 bytes through a captured pointer to the private"
            ),
            "{message}"
        );
    });
}
