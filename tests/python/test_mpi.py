import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import event_files as files
import numpy as np
import pytest
from rule_losses import EAR

import spiketrace as st

TRAIN = ("train", "x.npy", "--labels", "y.npy", "--config", "a.toml")


@pytest.fixture
def mpirun(tmp_path, rng, monkeypatch):
    if shutil.which("mpirun") is None:
        assert "CI" not in os.environ, "CI needs MPI"
        pytest.skip("no mpirun; install openmpi-bin")
    monkeypatch.setenv("OMPI_MCA_btl", "self,vader")
    # The last batch has one sample, so one process has none.
    np.save(tmp_path / "x.npy", rng.random((33, 20, 9)) < 0.3)
    np.save(tmp_path / "y.npy", rng.integers(-1, 3, size=(33, 20)))
    (tmp_path / "a.toml").write_text(
        "model.dtype = 'float64'\noptimizer.update_every = 7\n"
        "training = {batch_size = 8, validation = 0}"
    )
    return ("mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2")


def weights(folder):
    return st.load(folder / "model.safetensors").parameters()


def test_two_processes_give_the_weights_of_one(mpirun, command, tmp_path):
    alone = command(*TRAIN, "--epochs", 3, "--out", "one")
    together = command(*TRAIN, "--epochs", 3, "--out", "two", launcher=mpirun)
    assert together.stderr.count("2 processes") == together.stdout.count("saved") == 1
    assert alone.stderr.split("epoch 3/3")[1][:30] == together.stderr.split("epoch 3/3")[1][:30]
    for name, values in weights(tmp_path / "one").items():
        np.testing.assert_allclose(weights(tmp_path / "two")[name], values, atol=1e-9)


def test_processes_divide_a_folder_and_the_first_speaks_for_all(mpirun, command, tmp_path):
    for k in range(12):
        (tmp_path / f"data/{k % 3}").mkdir(parents=True, exist_ok=True)
        events = files.random_events(500 + k, side=20 + k)
        (tmp_path / f"data/{k % 3}/{k}.dat").write_bytes(files.dat(events, b"% Version 2\n"))
    last = tmp_path / "data/2/8.dat"
    last.write_bytes(last.read_bytes()[:-3])
    train = ("train", "data", "--config", "a.toml", "--dt", 0.001, "--downsample", 8, "--epochs", 2)
    command(*train, "--out", "one")
    assert command(*train, "--out", "two", launcher=mpirun).stderr.count("8.dat") == 1
    for name, values in weights(tmp_path / "one").items():
        np.testing.assert_allclose(weights(tmp_path / "two")[name], values, atol=1e-9)
    last.write_bytes(b"")
    assert "8.dat is empty" in command(*train, launcher=mpirun, status=1).stderr


def test_processes_share_out_whole_groups_of_a_program_loss(mpirun, command, tmp_path, rng):
    np.save(tmp_path / "y.npy", rng.integers(7, size=11))
    (tmp_path / "rules.lp").write_text(
        EAR + "sum(A + B + C) :- digit(0,A), digit(1,B), digit(2,C)."
    )
    (tmp_path / "a.toml").write_text(
        "model.dtype = 'float64'\ntraining = {batch_size = 15, validation = 0, epochs = 3}\n"
        "loss.program = {file = 'rules.lp', group = 3, observed = ['sum(_)'], balance = true}"
    )
    command(*TRAIN, "--out", "one")
    command(*TRAIN, "--out", "two", launcher=mpirun)
    for name, values in weights(tmp_path / "one").items():
        np.testing.assert_allclose(weights(tmp_path / "two")[name], values, atol=1e-9)


def test_a_killed_process_ends_the_job_and_it_resumes(mpirun, command, tmp_path):
    train = (*TRAIN, "--epochs", "100")
    with subprocess.Popen(
        [*mpirun, sys.executable, "-m", "spiketrace", *train], cwd=tmp_path
    ) as job:
        while not (tmp_path / "run/model.safetensors").exists():
            assert job.poll() is None
            time.sleep(0.005)
        ranks = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        os.kill(int(ranks[-1]), signal.SIGKILL)
        assert job.wait(60) != 0
    assert "resuming" in command(*train, "--resume", launcher=mpirun).stderr
    command(*train, "--out", "whole", launcher=mpirun)
    np.testing.assert_equal(weights(tmp_path / "run"), weights(tmp_path / "whole"))


def test_random_numbers_resume_to_the_same_bytes(mpirun, command, tmp_path):
    (tmp_path / "a.toml").write_text(
        "model.layers = [{type = 'dropout'}, {type = 'readout'}]\nschedule.name = 'constant'"
    )
    command(*TRAIN, "--epochs", 1, launcher=mpirun)
    command(*TRAIN, "--epochs", 2, "--resume", launcher=mpirun)
    # As under `srun --mpi=pmix`, nothing here says how many processes there are.
    pmix = (*mpirun, "env", "-u", "OMPI_COMM_WORLD_SIZE", "-u", "OMPI_COMM_WORLD_RANK")
    assert "2 processes" in command(*TRAIN, "--epochs", 2, "--out", "whole", launcher=pmix).stderr
    resumed, whole = (tmp_path / run / "model.safetensors" for run in ("run", "whole"))
    assert resumed.read_bytes() == whole.read_bytes()


def test_a_missing_library_is_named(command):
    refused = stream_under(command, "PMI_RANK=0 PMI_SIZE=2 SPIKETRACE_MPI=/no/libmpi.so", status=1)
    assert "/no/libmpi.so cannot be loaded; install Open MPI or MPICH" in refused.stderr


def stream_under(command, variables, *flags, status=0):
    launcher = ("env", *variables.split())
    return command(
        "train", "-", "--classes", 2, *flags, stdin="1,0,1\n", launcher=launcher, status=status
    )


@pytest.mark.parametrize(
    "variables",
    [
        "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=2",
        "SLURM_PROCID=1",
        "FLUX_TASK_RANK=1 FLUX_JOB_SIZE=2",
        "TORCHELASTIC_RUN_ID=a RANK=0 WORLD_SIZE=2 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1",
    ],
)
def test_ranks_that_cannot_be_joined_say_so_and_keep_the_others_out(variables, command):
    assert "trains alone" in stream_under(command, variables).stderr
    assert "another rank" in stream_under(command, "SLURM_PROCID=7", status=1).stderr
    stream_under(command, "SLURM_PROCID=7", "--out", "seventh")
    stream_under(command, variables, "--resume")


@pytest.mark.parametrize(
    "variables",
    [
        "SLURM_PROCID=0 SLURM_NTASKS=8",
        "PMIX_RANK=0 SLURM_PROCID=0 SLURM_NTASKS=8 SLURM_STEP_NUM_TASKS=1",
        "PMIX_RANK=0 SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=8 SLURM_PTY_PORT=1",
        "RANK=3 WORLD_SIZE=4",
    ],
)
def test_a_single_task_trains(variables, command):
    assert "saved" in stream_under(command, variables).stderr


def test_a_sweep_under_pmix_makes_a_run_in_each_folder(mpirun, command, tmp_path):
    pmix = (*mpirun, "env", "-u", "OMPI_COMM_WORLD_SIZE", "-u", "OMPI_COMM_WORLD_RANK")
    sweep = (*pmix, "sh", "-c", 'exec "$@" --seed $PMIX_RANK --out run$PMIX_RANK', "sh")
    assert command(*TRAIN, "--epochs", 1, launcher=sweep).stderr.count("trains alone") == 2
    first, second = (tmp_path / run / "model.safetensors" for run in ("run0", "run1"))
    assert first.read_bytes() != second.read_bytes()
