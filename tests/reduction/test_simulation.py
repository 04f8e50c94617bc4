"""`simulate` and its command."""

import json
import math
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import networkx as nx
import numpy as np
import pytest
from scipy.stats import entropy, skellam

from networks import BudgetError, layered, reduce, simulate
from networks.engines import sampling
from networks.parallel import in_order

TRUTH = 0.14987264  # Of `layers()`.
C17 = """INPUT(1)\nINPUT(2)\nINPUT(3)\nINPUT(6)\nINPUT(7)\nOUTPUT(22)\nOUTPUT(23)
10 = NAND(1, 3)\n11 = NAND(3, 6)\n16 = NAND(2, 11)\n19 = NAND(11, 7)
22 = NAND(10, 16)\n23 = NAND(16, 19)"""


def layers():
    return layered([5, 3], crossover=0.2)


def covers(interval, truth):
    return interval[0] <= truth <= interval[1]


@pytest.fixture
def small_tasks(monkeypatch):
    monkeypatch.setattr(sampling, "_TASK_OPERATIONS", 1)
    monkeypatch.setattr(sampling, "_TASKS_AHEAD", 8)


def test_default_is_a_repeatable_million_trials():
    result = simulate(layers())
    assert (result.certainty, result.trials) == ("estimate", 10**6)
    assert covers(result.interval, TRUTH)
    assert simulate(layers()).interval == result.interval != simulate(layers(), rng=1).interval


def test_a_generator_moves_on():
    rng = np.random.default_rng(0)
    assert simulate(layers(), rng=rng).crossover != simulate(layers(), rng=rng).crossover


@pytest.mark.parametrize("stop", [{"trials": 3000}, {"precision": 0.05}])
def test_intervals_cover_at_their_stated_rate(stop):
    graph = layers()
    misses = [not covers(simulate(graph, rng=s, **stop).interval, TRUTH) for s in range(400)]
    assert 1 <= sum(misses) <= 10  # Four are expected.


def test_precision_is_met_without_much_waste():
    seen = []
    result = simulate(layered([9], crossover=0.1), precision=0.02, progress=seen.append)
    low, high = result.interval
    assert 0.015 < (high - low) / 2 / result.crossover <= 0.02
    assert covers(result.interval, 0.00089092)
    assert min(seen) > 0
    assert max(seen) == seen[-1] == 1


def test_trials_cap_a_precision_and_no_error_is_not_zero():
    result = simulate(layered([51], crossover=0.01), 10**5, precision=0.01)
    assert result.trials == 10**5
    assert result.interval[0] == 0 < result.crossover < result.interval[1] < 6e-5


@pytest.mark.usefixtures("small_tasks")
@pytest.mark.parametrize("stop", [{"trials": 6_000_001}, {"precision": 0.003}])
def test_any_number_of_workers_gives_one_answer(stop):
    alone = simulate(layers(), **stop)
    for workers in (1, 3):
        with ThreadPoolExecutor(workers) as pool:
            assert simulate(layers(), executor=pool, **stop).channel == alone.channel


def test_a_named_output_with_several_sources():
    graph = nx.DiGraph([("a", "and"), ("b", "and"), ("and", "later")])
    graph.nodes["and"].update(rule="and", p01=0.2, p10=0.0)
    result = simulate(graph, output="and")
    assert covers(result.interval, 0.15)
    assert result.channel.p10 == 0


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"trials": 0}, ValueError, "trials must be a whole number.*got 0"),
        ({"trials": 2.5}, ValueError, "trials must be a whole number.*got 2.5"),
        ({"trials": "many"}, TypeError, "trials must be a number"),
        ({"trials": [10]}, TypeError, "trials must be one number"),
        ({"precision": 0}, ValueError, "precision must be positive"),
        ({"precision": 5}, ValueError, "precision must be a share below 1"),
        ({"executor": 4}, TypeError, "executor must be a concurrent.futures.Executor, got 4"),
        ({"trials": 10**15}, BudgetError, "over a day"),
    ],
)
def test_bad_options(options, error, message):
    with pytest.raises(error, match=message):
        simulate(layers(), **options)


@pytest.mark.usefixtures("small_tasks")
def test_dask_cluster_that_loses_a_worker(chancalc):
    dask = pytest.importorskip("dask")
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    loopback["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # Its health check.
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "5s"}),  # To give up on the lost one.
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=1, processes=False, **loopback
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        # A worker of the cluster's own would be restarted, so the one to lose joins by hand.
        joining = "--no-nanny --no-dashboard --dashboard-address 127.0.0.1:0 --host 127.0.0.1"
        command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address]
        with subprocess.Popen([*command, "--nthreads", "1", *joining.split()]) as worker:
            try:
                client.wait_for_workers(2, timeout=120)
                shared = simulate(
                    layers(),
                    10**7,
                    executor=client.get_executor(),
                    progress=lambda done: 0.3 < done < 0.4 and worker.kill(),
                )
                assert worker.wait(timeout=30)
            finally:
                worker.kill()
        assert shared.channel == simulate(layers(), 10**7).channel

        arguments = ("simulate", "--layers", "5,3", "--crossover", "0.2", "--json")
        remote = chancalc(*arguments, "--scheduler", cluster.scheduler_address)
        assert remote.out == chancalc(*arguments).out != ""


def test_command_reports_every_output_of_a_netlist(chancalc, tmp_path):
    (tmp_path / "c17.bench").write_text(C17)
    arguments = ("simulate", "c17.bench", "--crossover", "0.05", "--trials", "2e6")
    alone = chancalc(*arguments, "--json").out
    answer = json.loads(alone)
    results = [*answer["outputs"], answer["any_wrong"]]
    for result, truth in zip(results, [0.124334375, 0.13420625, 0.216078726563], strict=True):
        assert covers(result["interval"], truth)
    assert chancalc(*arguments, "--json", "--workers", 2).out == alone
    assert "any output wrong: 0.21" in chancalc(*arguments).out
    assert json.loads(chancalc(*arguments, "--json", "--output", 23).out)["output"] == "23"


def test_command_says_when_the_cap_stopped_it(chancalc):
    arguments = ("simulate", "--layers", "9", "--crossover", "0.1", "--precision", "0.1")
    assert "short of --precision 0.1" in chancalc(*arguments, "--trials", 1000).err
    assert not chancalc(*arguments).err


@pytest.mark.parametrize("weight", [1, 0.3])
def test_one_whole_vote_among_a_trillion_is_no_tie(weight):
    graph = layered([10**12], 0.1, failure=1 - 1e-12)
    graph.edges["layer1", "output"]["weight"] = weight
    speakers = 1e12 * (1 - (1 - 1e-12))
    lead = skellam(0.9 * speakers, 0.1 * speakers)  # Of the right votes over the wrong ones.
    truth = lead.cdf(-1) + lead.pmf(0) / 2
    low, high = simulate(graph, 10**5).interval
    assert low < truth < high
    assert reduce(graph).crossover == pytest.approx(truth, rel=1e-8)


def test_a_unanimous_trillion_has_a_reference_bit():
    graph = layered([10**12], 1e-12)
    graph.nodes["output"]["threshold"] = 10**12 - 1
    truth = -math.expm1(-1) / 2  # Given a 1, any flip loses the vote.
    low, high = simulate(graph, 10**5).interval
    assert low < truth < high
    assert reduce(graph).crossover == pytest.approx(truth, rel=1e-8)


def test_a_reference_bit_that_was_never_seen_leaves_the_capacity_unknown():
    graph = nx.DiGraph((source, "out") for source in range(40))
    graph.nodes["out"].update(rule="and", crossover=0.01)
    word, number, _ = str(simulate(graph, 10**4)).partition("capacity")[2].split()[:3]
    assert word == "below"
    assert float(number) > 1 - entropy([0.01, 0.99], base=2)


def test_equal_tasks_are_never_equal_calls():
    calls = []

    class Recording(ThreadPoolExecutor):
        def submit(self, *call):
            calls.append(call)
            return super().submit(*call)

    with Recording(1) as pool:
        assert list(in_order(abs, [-1, -1], pool, 2)) == [1, 1]
    assert calls[0] != calls[1]  # Dask would answer the second from memory.


def test_terminating_the_command_ends_its_workers():
    psutil = pytest.importorskip("psutil")
    arguments = [
        "simulate",
        "--layers",
        "5,3",
        "--crossover",
        "0.2",
        "--trials",
        "1e13",
        "--workers",
        "2",
    ]
    start = [sys.executable, "-c", "from networks.cli.main import main; main()"]
    with psutil.Popen([*start, *arguments]) as command:
        while len(children := command.children()) < 3 and command.poll() is None:
            time.sleep(0.05)  # Until there are two workers and the tracker of their locks.
        time.sleep(0.3)
        command.terminate()
        assert command.wait(60) == 143
    assert not [p for p in psutil.wait_procs(children, 3)[1] if p.status() != "zombie"]


def test_a_scheduler_without_workers_is_reported(chancalc, monkeypatch):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr("networks.cli.simulate._CONNECT_SECONDS", 2)
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": None}
    loopback["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, processes=False, **loopback) as cluster:
        arguments = ("--layers", 3, "--crossover", 0.2, "--scheduler", cluster.scheduler_address)
        assert "no workers" in chancalc("simulate", *arguments).err
