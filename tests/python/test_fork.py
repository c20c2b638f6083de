"""A forked child works, or says what to do. Each script runs in a process of its own."""

import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import multiprocessing, os, signal, sys, threading, time
import numpy as np
import spiketrace as st

def make(**options):
    model = st.nn.Sequential(st.nn.Linear(9, 64, weight_scale=3, seed=0), st.nn.Lif(64))
    return st.compile(model, inputs=("batch", 9), loss=st.losses.cross_entropy, **options)

x = np.random.default_rng(0).random((20, 32, 9)) < 0.5

def in_child(work):
    def report():
        signal.alarm(30)
        try:
            print(work())
        except ValueError as error:
            print(error)

    sys.stdout.flush()
    child = multiprocessing.get_context("fork").Process(target=report)
    child.start()
    child.join()
    assert child.exitcode == 0, child.exitcode

def keep_busy(work):
    def repeat():
        begun.set()
        while True:
            work()

    begun = threading.Event()
    threading.Thread(target=repeat, daemon=True).start()
    begun.wait()
    time.sleep(0.2)
"""


@pytest.fixture
def lines_of(tmp_path):
    def run(script):
        whole = PRELUDE + textwrap.dedent(script) + "\nsys.stdout.flush()\nos._exit(0)"
        done = subprocess.run(
            [sys.executable, "-c", whole], cwd=tmp_path, capture_output=True, text=True, timeout=200
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()

    return run


def test_only_a_learner_in_mid_call_is_refused(lines_of):
    busy, idle, fresh = lines_of("""
        busy, idle = make(threads=1), make(threads=2)
        expected = idle.run(x).outputs
        keep_busy(lambda: busy.simulate(10**9))
        in_child(busy.parameters)
        in_child(lambda: (idle.run(x).outputs == expected).all())
        in_child(lambda: (make(threads=2).run(x).outputs == expected).all())
    """)
    assert "forked while a call was using this learner" in busy and "spawn" in busy
    assert idle == fresh == "True"


def test_a_child_forked_between_batches_can_use_the_learner(lines_of):
    assert lines_of("""
        learner = make(threads=2)
        report = lambda _: in_child(lambda: learner.run(x).outputs.any())
        learner.fit([(x, np.arange(32))], on_batch=report)
    """) == ["True"]


def test_a_child_can_use_hdf5_that_another_thread_was_in(lines_of):
    assert lines_of("""
        writer = make(threads=1)
        st.to_nir(writer, "a.nir")
        keep_busy(lambda: st.to_nir(writer, "b.nir"))
        for _ in range(20):
            in_child(lambda: st.from_nir("a.nir").inputs[1])
    """) == 20 * ["9"]


def test_logic_is_refused_only_if_it_was_running(lines_of):
    before, same, fresh = lines_of("""
        easy = st.logic.Program("a.")
        hard = st.logic.Program("1 {in(P, 1..14)} 1 :- P = 1..15. :- in(P, H), in(Q, H), P < Q.")
        in_child(lambda: easy.solve().world_views[0].known)
        keep_busy(hard.solve)
        in_child(hard.solve)
        in_child(lambda: st.logic.Program("b."))
    """)
    assert before == "['a']"
    assert same == fresh and "solving a logic program" in same and "spawn" in same


def test_a_gpu_serves_only_the_process_that_opened_it(gpu, lines_of):
    first, used, opened, freed, on_cpu, parent = lines_of(f"""
        in_child(lambda: make(device="{gpu}").run(x).outputs.any())
        held = [make(device="{gpu}")]
        held.append(held[0].run(x, outputs_on_device=True))
        in_child(lambda: held[0].run(x))
        in_child(lambda: make(device="{gpu}"))
        in_child(held.clear)
        in_child(lambda: make().run(x).outputs.any())
        print(held[0].run(x).outputs.any())
    """)
    assert "GPU's driver" in used and "GPU's driver" in opened and "spawn" in used
    assert (first, freed, on_cpu, parent) == ("True", "None", "True", "True")
