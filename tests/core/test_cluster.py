"""A real scheduler with worker processes, on the loopback address."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import avatar
from avatar.labels import Mark, Stroke
from avatar.workflow.cluster import RemoteData
from tests.core.conftest import SAMPLE, SAMPLE_LABELS
from tests.core.studies import moving, read_nodal, write_run


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        yield client


def test_training_gives_the_same_avatar(client, trained):
    assert (
        avatar.train(SAMPLE, SAMPLE_LABELS, steps="odd", client=client).to_json()
        == trained.to_json()
    )


def test_a_worker_rebuilds_the_same_labels(crush):
    labels = avatar.Labels(crush)
    labels.add(Stroke((Mark.of([1, 2], 1, np.array([5, 6])),), "a script"), [1, 2])
    labels.review(2, False)
    labels.review(3)
    rebuilt = RemoteData.of(crush, labels).labels()
    assert rebuilt.reviewed == {1, 3}
    assert [stroke.reviewed for stroke in rebuilt.strokes] == [(1, 2)]


def test_the_command_writes_the_same_files(client, run, avatar_file, shared):
    pieces = shared / "exodus/noh.exo.3.1"
    run("label", pieces, "--where", "mean(magnitude(VELOCITY), 1) < 0.5", "--level", "1")
    run("train", pieces, "-o", "noh.json", "--scheduler", client.scheduler.address)
    for model, data in ((avatar_file, SAMPLE), ("noh.json", pieces)):
        run("apply", model, data, "-o", "here")
        run("apply", model, data, "-o", "there", "--scheduler", client.scheduler.address)
    for name in (
        "crush.results.txt",
        "noh.results.txt",
        "noh.saliency.exo.3.0",
        "noh.saliency.exo.3.2",
    ):
        assert Path("there", name).read_bytes() == Path("here", name).read_bytes()


def test_a_run_grows_and_gets_its_features_on_the_cluster(client, run):
    Path("rules.txt").write_text("peak(T) > 0.5")
    command = ("apply", "rules.txt", "a.e", "-o", "out", "--scheduler", client.scheduler.address)
    for count in (4, 6):
        write_run("a.e", T=moving(steps=count))
        output = run(*command, "--write", "exodus", "--features")
    peaks = np.maximum.accumulate(moving())
    assert "(2 new, 4 kept)" in output
    assert np.array_equal(read_nodal("out/a.saliency.e"), peaks > 0.5)
    assert np.allclose(read_nodal("out/a.saliency.e", "peak(T)"), peaks)


def test_a_worker_killed_mid_job_loses_nothing(client, trained, tmp_path):
    address, victim = next(iter(client.run(os.getpid).items()))
    os.kill(victim, signal.SIGSTOP)  # so that it still holds its task when it is killed

    def kill_once_busy():
        deadline = time.monotonic() + 30
        while not (busy := client.processing()[address]) and time.monotonic() < deadline:
            time.sleep(0.01)
        os.kill(victim, signal.SIGKILL)
        return busy

    with ThreadPoolExecutor() as pool:
        lost = pool.submit(kill_once_busy)
        result = trained.apply(SAMPLE, client=client, scratch=tmp_path)
    assert lost.result()
    expected = trained.apply(SAMPLE)
    assert all(np.array_equal(result.scores(step), expected.scores(step)) for step in range(1, 45))


def test_data_in_memory_is_refused(client, trained):
    with pytest.raises(avatar.AvatarError, match="only in memory"):
        trained.apply(trained.apply(SAMPLE, 2).mesh(2), client=client)
