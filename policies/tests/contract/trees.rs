//! Seeded random trees of child launches.

use std::sync::Arc;

use dovetail_engine::{Operation, Workload};
use dovetail_model::{
    Access, AccessKind, Child, Context, DeviceEvent, Region, Shape, Stop, WaitFlag, Work,
};
use proptest::prelude::*;

use crate::support::*;

#[derive(Clone, Debug)]
struct Tree {
    groups: usize,
    wait: WaitFlag,
    captured_bytes: u32,
    after_sibling: bool,
    /// Those of its last group.
    children: Vec<Tree>,
}

impl Tree {
    fn launches(&self) -> usize {
        1 + self.children.iter().map(Tree::launches).sum::<usize>()
    }

    fn all_groups(&self) -> usize {
        self.groups + self.children.iter().map(Tree::all_groups).sum::<usize>()
    }
}

fn tree() -> impl Strategy<Value = Tree> {
    let node = |children: BoxedStrategy<Vec<Tree>>| {
        let wait = prop::sample::select(vec![WaitFlag::NoWait, WaitFlag::Group, WaitFlag::Kernel]);
        (1..4usize, wait, 0..200u32, any::<bool>(), children).prop_map(
            |(groups, wait, captured_bytes, after_sibling, children)| Tree {
                groups,
                wait,
                captured_bytes,
                after_sibling,
                children,
            },
        )
    };
    node(Just(Vec::new()).boxed())
        .prop_recursive(3, 20, 4, move |inner| node(prop::collection::vec(inner, 1..4).boxed()))
}

/// Every group adds 1 to a counter.
struct Node(Shape, Tree, Access);

fn work(tree: &Tree, counter: Access) -> Arc<dyn Work> {
    Arc::new(Node(shape("node", tree.groups, &[counter], true), tree.clone(), counter))
}

impl Work for Node {
    fn shape(&self) -> &Shape {
        &self.0
    }

    fn start(&self, group: u32, context: &mut Context<'_>) -> Stop {
        let Node(_, tree, counter) = self;
        context.memory[counter.buffer].bytes_mut()[0] += 1;
        context.footprint.push(*counter);
        let mut sibling: Option<DeviceEvent> = None;
        for (item, child) in (0..).zip(&tree.children).filter(|_| group as usize == tree.groups - 1)
        {
            let after = sibling.filter(|_| child.after_sibling).into_iter().collect();
            let Tree { wait, captured_bytes, .. } = *child;
            let child = Child {
                work: work(child, *counter),
                item,
                wait,
                after,
                wants_event: true,
                captured_bytes,
            };
            sibling = context.queue.enqueue(child).ok().flatten();
        }
        *context.counters = counters(10 + 7 * u64::from(group));
        Stop::Done
    }

    fn compiled_for(&self, _: &[u32]) -> Arc<dyn Work> {
        work(&self.1, self.2)
    }
}

/// The tree, and then a launch that copies the counter plus 1.
fn workload(tree: &Tree) -> Workload {
    let tree = tree.clone();
    program(move |host| {
        let [counter, copy]: [Region; 2] = ["counter", "copy"].map(|name| buffer(host, name, 1));
        let queue = host.default_queue(false)?;
        host.enqueue(
            queue,
            Operation::Launch(work(&tree, counter.access(AccessKind::Update))),
            &[],
        )?;
        let copies = vec![counter.access(AccessKind::Read), copy.access(AccessKind::Write)];
        host.enqueue(queue, launch("successor", vec![(1, copies)]), &[]).map(drop)
    })
}

proptest! {
    #![proptest_config(cases(30))]

    #[test]
    fn a_successor_sees_the_whole_tree_and_the_heap_ends_empty(tree in tree()) {
        under_every_policy(&workload(&tree), "h100:units=2,groups_per_unit=2", |spec, pass| {
            assert_eq!(usize::from(bytes(&pass, 1)[0]), tree.all_groups() + 1, "{spec}");
            let launches = pass.schedule.launches();
            assert_eq!((launches.len(), pass.heap.final_bytes, pass.heap.failed_enqueues), (tree.launches() + 1, 0, 0));
            assert!(launches[2..].is_sorted_by_key(|child| child.parent.unwrap()), "{spec}");
        });
    }

    #[test]
    fn a_full_heap_refuses_children_and_still_ends_empty(tree in tree(), heap in 0..600u64) {
        let pass = run(&workload(&tree), "dag:child_place=parent,children=last", &machine(&[&format!("h100:heap_bytes={heap}")]));
        prop_assert_eq!(pass.heap.failed_enqueues > 0, pass.schedule.launches().len() < tree.launches() + 1);
        prop_assert!(pass.heap.peak_bytes <= heap && pass.heap.final_bytes == 0);
    }
}

#[test]
fn launches_take_turns_unless_they_are_merged() {
    let leaf = Tree {
        groups: 1,
        wait: WaitFlag::NoWait,
        captured_bytes: 0,
        after_sibling: false,
        children: Vec::new(),
    };
    let workload = workload(&Tree { children: vec![leaf.clone(); 40], ..leaf });
    let device = machine(&["ideal:child_launch_ns=1000,child_issue_ns=10"]);
    for (merge, turns) in [("none", 40), ("warp", 2), ("group", 1)] {
        let pass = run(&workload, &format!("dag:merge={merge}"), &device);
        assert_eq!(
            pass.schedule.launches().last().unwrap().start,
            ns(1000 + 10 * turns),
            "{merge}"
        );
    }
}

#[test]
fn the_audit_sees_a_successor_that_overlaps_a_child() {
    let leaf = Tree {
        groups: 3,
        wait: WaitFlag::Kernel,
        captured_bytes: 0,
        after_sibling: false,
        children: Vec::new(),
    };
    let tree = Tree { groups: 1, children: vec![leaf.clone()], ..leaf };
    // The successor is enqueued when the parent's own group has ended, and its child has not.
    let device = machine(&["ideal:enqueue_ns=1000,child_launch_ns=5000"]);
    let (pass, _) = passes(&workload(&tree), crate::refusals::unleashing(1), &device);
    assert!(
        pass.audit()
            .unwrap_err()
            .to_string()
            .contains("must wait for group 2 of launch 2 (`node`)")
    );
}
