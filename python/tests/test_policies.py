"""What a Python policy may do, what it may not, and how it is made."""

import dataclasses
import inspect
import pickle
import re
import threading
import traceback

import dovetail
import numpy as np
import pytest
from conftest import ROOT
from dovetail import Decision, Plan, Policy, Synchronisation, Unit

TWO = "ideal:units=2"


@pytest.fixture(scope="module")
def chain():
    """Three launches of two groups, each of which takes 100 ns and needs the one before it."""
    return dovetail.Workload("no_comm:width=2,steps=3,cost_ns=100")


def policy(**methods):
    return type("Mine", (Policy,), methods)


@pytest.mark.parametrize(
    ("kind", "file"),
    [(dovetail.View, "runtime/view.rs"), (Decision, "decision.rs"), (Policy, "runtime/policy.rs")],
)
def test_python_has_all_that_rust_has(kind, file):
    source = (ROOT / "sim" / "engine" / "src" / file).read_text()
    if kind is Policy:
        trait = source.split("pub trait Policy {")[1].split("\n}")[0]
        # `ready_order` only makes a replay faster, and takes a Rust function.
        names = set(re.findall(r"fn (\w+)", trait)) - {"begin", "failure", "ready_order"}
    else:
        names = set(re.findall(r"pub fn (\w+)", source))
    assert len(names) >= 5 and names <= set(dir(kind))
    assert all(inspect.getdoc(getattr(kind, name)) for name in names)


@pytest.mark.parametrize("kind", [Plan, Synchronisation, dovetail.Prices])
def test_plans_have_all_the_fields_of_rusts(kind):
    files = (ROOT / "sim" / "engine" / "src" / it for it in ("plan.rs", "synchronisation.rs"))
    source = "".join(file.read_text() for file in files)
    body = source.split(f"pub struct {kind.__name__} {{")[1].split("\n}")[0]
    ours = {field.name.removesuffix("_ns") for field in dataclasses.fields(kind)}
    assert set(re.findall(r"pub (\w+):", body)) == ours - {"pricing"}


def test_the_view_tells_the_state_of_the_run(chain):
    seen = {}

    def ready(self, view, group):
        Policy.ready(self, view, group)
        if group == 3:
            launch, home = view.launch(3), view.home(3)
            seen.update(
                launch=(launch.number, launch.ids, launch.grid, launch.local_size),
                place=(view.now(), view.coordinates(3), home.unit_ids(), view.parent_unit(3)),
                edges=(view.producers(3), view.consumers(3), view.last_producer(3), view.unmet(5)),
                state=(view.is_ready(3), view.is_finished(1), view.ran_on(1), view.took(1)),
                times=(view.estimate(3), view.estimate(3, view.devices()[0]), view.rank(3)),
                room=(
                    view.slots(3),
                    view.room(3, Unit(0, 1)),
                    view.free_unit_among(3, range(1, 9)),
                ),
                rest=(view.ready_groups(), view.running(), view.devices()[0].launch_ns),
            )

    chain.run(policy(ready=ready), TWO)
    assert seen == {
        "launch": (1, range(2, 4), (2, 1, 1), (256, 1, 1)),
        "place": (100, (1, 0, 0), range(2), None),
        "edges": ([1], [5], 1, 1),
        "state": (True, True, Unit(0, 1), 100),
        "times": (100, 100, 200),
        "room": (2, 1, Unit(0, 1)),
        "rest": (2, [], 0),
    }


@pytest.mark.parametrize(
    ("spec", "others"),
    [
        ("nested_bfs", []),
        ("lu:n=32", ["lu:n=64,repeat=2,priority=high"]),
        ("tree:width=4,steps=3", []),
    ],
)
def test_no_query_on_any_id_does_worse_than_raise(spec, others):
    """Ids of transfers, of later launches and of nothing at all, on devices that may not exist."""
    queries = [it for it in dir(dovetail.View) if not it.startswith("_")]
    samples = {"device": [0, 1, 2], "unit": [Unit(0, 0), Unit(1, 999), Unit(7, 0)]}
    samples |= {"start": samples["unit"], "units": [range(0), range(-1, 10**12)]}
    counts = {"calls": 0, "answered": 0}

    def finished(self, view, group):
        counts["calls"] += 1
        if counts["calls"] in (1, 7, 200):
            last = next(id for id in range(10**7) if not view.has(id)) - 1
            for name in queries:
                parameters = list(inspect.signature(getattr(view, name)).parameters)
                for id in {*range(0, last, last // 20 + 1), last, last + 1} if parameters else ():
                    for more in samples[parameters[1]] if parameters[1:] else [None]:
                        try:
                            getattr(view, name)(*[id, more][: len(parameters)])
                            counts["answered"] += 1
                        except IndexError:
                            pass

    dovetail.Workload(spec, with_=others).run(policy(finished=finished), ["h100", "cpu"])
    assert counts["answered"] > 100


def test_a_view_serves_only_its_own_call_and_thread(chain):
    refusals = []

    def refused(use):
        with pytest.raises(dovetail.ExpiredError):
            use()
        refusals.append(use)

    class Hoarder(Policy):
        def plan(self, recording, devices):
            self.recording, self.graph, self.views = recording, recording.graph(), []
            return Plan.groups(self.graph)

        def finished(self, view, group):
            for old in self.views[-1:]:
                refused(old.now)
                refused(lambda old=old: self.push(old, group))
            refused(self.recording.launches)
            other = threading.Thread(target=refused, args=[view.now])
            other.start()
            other.join()
            assert view.is_finished(group)
            self.views.append(view)

    hoarder = Hoarder()
    chain.run(hoarder, TWO)
    refused(lambda: hoarder.views[0].estimate(0))
    assert len(refusals) == 2 * 5 + 2 * 6 + 1
    assert hoarder.graph.producers(2) == [0]


def test_a_policy_may_run_the_simulator_itself(chain):
    def rank(self, view, group):
        return chain.run(policy(rank=lambda *_: 0), TWO).makespan_ns + view.now()

    assert chain.run(policy(rank=rank), TWO).makespan_ns == 300


@pytest.mark.parametrize("method", ["plan", "rank", "ready", "finished", "next"])
@pytest.mark.parametrize("how", ["run", "compare", "sweep", "tune"])
def test_an_exception_keeps_its_traceback(chain, method, how):
    class Mine(Exception):
        pass

    def deep():
        raise Mine(7)

    with pytest.raises(Mine) as raised:
        getattr(chain, how)(policy(**{method: lambda *_: deep()}))
    assert raised.value.args == (7,)
    assert [it.name for it in traceback.extract_tb(raised.tb)][-2:] == ["<lambda>", "deep"]
    assert chain.run("dag", TWO).makespan_ns == 300


@pytest.mark.parametrize(
    ("methods", "error", "message"),
    [
        ({"rank": lambda *_: None}, TypeError, "a rank is a number"),
        ({"rank": lambda *_: "1"}, TypeError, "a rank is a number"),
        ({"rank": lambda *_: (1, np.nan)}, ValueError, "NaN"),
        ({"rank": lambda *_: 2**200}, ValueError, "use a tuple"),
        ({"rank": lambda self, view, _: view.rank(99)}, IndexError, "no group 99"),
        ({"plan": lambda *_: None}, TypeError, "returns a Plan"),
        ({"plan": lambda *_: Plan(mechanism="flag")}, ValueError, "did you mean `flags`"),
        ({"next": lambda *_: 3}, TypeError, "returns None or a Decision"),
        ({"ready": []}, TypeError, "hides its method `ready`"),
        ({"next": lambda *_: None}, dovetail.ScheduleError, "undispatched"),
        ({"next": lambda *_: Decision.run(5, Unit(0, 0))}, dovetail.ScheduleError, "not ready"),
        ({"next": lambda *_: Decision.run(99, Unit(0, 0))}, dovetail.ScheduleError, "no group has"),
        ({"next": lambda *_: Decision.run(0, Unit(9, 0))}, dovetail.ScheduleError, "may not run"),
        ({"next": lambda *_: Decision.preempt(99)}, dovetail.ScheduleError, "not a running"),
        ({"next": lambda *_: Decision.kill(99)}, dovetail.ScheduleError, "not a running"),
        ({"next": lambda *_: Decision.timer(0)}, dovetail.ScheduleError, "not later"),
        ({"plan": lambda *_: Plan(window=0)}, dovetail.ScheduleError, "empty window"),
    ],
)
def test_mistakes_are_named(chain, methods, error, message):
    with pytest.raises(error, match=message):
        chain.run(policy(**methods), TWO)


def test_the_audit_finds_a_dropped_edge():
    hasty = policy(plan=lambda _, it, __: Plan.groups(it.graph().edited(lambda *_: [])))
    work = dovetail.Workload("lu:n=64")
    with pytest.raises(dovetail.ScheduleError, match="bytes") as raised:
        work.run(hasty, replay=True)
    assert raised.value.report.status == "illegal-schedule"
    assert work.sweep([hasty, "dag"]).status.tolist() == ["illegal-schedule", "ok"]


def test_prices_of_its_own_are_charged_and_noted(chain):
    def slow(device, prices):
        prices.hop_ns += 10 * device.units

    def plan(self, recording, devices):
        return Plan.per_launch(
            recording.graph(), [Synchronisation("queue").priced(slow)] * 3, notes=["Slow."]
        )

    report = chain.run(policy(plan=plan), TWO)
    assert report.makespan_ns == 3 * 100 + 2 * 20
    assert any("price" in note for note in report.notes) and "Slow." in report.notes


def test_groups_can_be_spread_stolen_and_timed(chain):
    class Second(Policy):
        several_devices = True

        def plan(self, recording, devices):
            assert recording.may_spread(0, 1) and recording.forecast(1) == (2, [100] * 6)
            self.waiting, self.is_due, self.has_timer = [], False, False
            return Plan.groups(recording.graph(), spread=True)

        def ready(self, view, group):
            self.waiting.append(group)

        def timer(self, view):
            self.is_due = True

        def next(self, view):
            if not self.has_timer:
                self.has_timer = True
                return Decision.timer(12.5)
            if self.is_due and self.waiting:
                group = self.waiting.pop()
                return Decision.run(group, view.free_unit_on(group, 1)).stolen()

    report = chain.run(Second, [TWO, f"{TWO},steal_ns=7"])
    assert report.makespan_ns == 12.5 + 3 * 107
    assert set(report.schedule.device) == {1}


def test_a_killed_group_starts_again(chain):
    class Killer(Policy):
        def plan(self, recording, devices):
            self.steps = [Decision.timer(30)]
            return Plan.groups(recording.graph(), assumes_safe_restarts="trust=true")

        def timer(self, view):
            assert view.restart(0) == "unknown" and view.applications()[
                0
            ].priority == view.priority(0)
            self.steps.append(Decision.kill(0))

        def next(self, view):
            return self.steps.pop() if self.steps else super().next(view)

    assert chain.run(Killer, TWO).makespan_ns == 30 + 300


def test_keys_reach_every_point_of_a_sweep(chain):
    made = []

    @dataclasses.dataclass
    class Keyed(Policy):
        scale: float = 1.0
        table: list = dataclasses.field(default_factory=list)
        label = "a"
        eager = False
        costs = "none"

        def rank(self, view, group):
            if group == 0:
                made.append((self.scale, self.table, self.label, self.eager, view.estimate(0)))
            return 0

    given = Keyed(2.5, [1], eager=True)
    given.label = "b"
    assert chain.run(given).policy == "Keyed:scale=2.5,eager=true,label=b"
    rows = chain.sweep(given, vary={"policy.scale": [3], "policy.costs": ["none", "exact"]})
    chain.sweep(given, vary={"policy.label": ["c"], "policy.eager": [False]})
    assert rows["policy.costs"].tolist() == ["none", "exact"]
    assert sorted(made) == [
        (2.5, [1], "b", True, 1),
        (2.5, [1], "c", False, 1),
        (3.0, [1], "b", True, 1),
        (3.0, [1], "b", True, 100),
    ]
    with pytest.raises(dovetail.InputError, match="scale=big: expected a number"):
        chain.sweep(given, vary={"policy.scale": ["big"]})
    with pytest.raises(dovetail.InputError, match="did you mean `exact`"):
        chain.run(Policy(costs="exakt"))
    with pytest.raises(dovetail.InputError, match="no parameter `cost`"):
        Policy(cost="exact")


def test_a_shared_key_that_comes_too_late_is_refused(chain):
    class Late(Policy):
        def __init__(self):
            self.costs = "exact"

    with pytest.raises(dovetail.InputError, match='class attribute `costs = "exact"`'):
        chain.run(Late)
    assert chain.run(Late(costs="exact")).status == "ok"


def test_a_policy_can_be_copied_after_a_run(chain):
    used = Policy(order="reverse")
    chain.run(used)
    assert chain.run(pickle.loads(pickle.dumps(used))).policy == "Policy:order=reverse"


def test_a_constructor_may_pass_keys_on(chain):
    class Inner(Policy):
        def __init__(self, **keys):
            super().__init__(costs="none", **keys)

        def rank(self, view, group):
            self.estimate = view.estimate(group)
            return 0

    inner = Inner(window=1)
    assert (chain.run(inner).policy, inner.estimate) == ("Inner:window=1", 1)


def test_what_a_run_leaves_in_a_policy_stays_out_of_a_sweep(chain):
    class Counting(Policy):
        count = 0

        def finished(self, view, group):
            self.count += 1
            counts.append(self.count)

    counts, counting = [], Counting()
    chain.run(counting)
    chain.sweep(counting, seeds=2)
    assert (counting.count, max(counts), len(counts)) == (6, 6, 18)


def test_policies_of_one_name_stay_apart(chain):
    idle = policy(name="barrier", next=lambda *_: None)
    rows = chain.sweep([idle, policy(name="barrier")], TWO)
    assert rows.status.tolist() == ["illegal-schedule", "ok"]
    device = f"{TWO},launch_ns=50"
    expected = [chain.run(f"dag:window={it}", device).makespan_ns for it in (1, 9)]
    baselines = [policy(window=it) for it in (1, 9)]
    assert [
        chain.run("dag", device, baseline=it).baseline_makespan_ns for it in baselines
    ] == expected
    assert expected[0] > expected[1]
