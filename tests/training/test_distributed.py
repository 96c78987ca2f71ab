"""With the real torchrun and gloo, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time

import psutil
import pytest

import polysim
from conftest import CORPORA, lines, same_topic, topic_agreement, write_rows
from polysim import persistence

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")


def torchrun(ranks, *arguments):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", ranks, "--master-addr", "127.0.0.1"]
    command += ["--master-port", port, *arguments]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.Popen(list(map(str, command)), env=environment, stderr=subprocess.PIPE, text=True)


def finish(job):
    try:
        return job.communicate(timeout=240)[1], job.returncode
    finally:
        job.terminate()


@pytest.mark.parametrize("ranks", [2, 4])
def test_ranks_learn_what_one_process_does(ranks, english_model, tmp_path):
    log, code = finish(torchrun(ranks, "-m", "polysim", "train", CORPORA / "en.txt", "-o", tmp_path))
    assert code == 0, log
    assert log.count("saved the model") == 1
    model = polysim.load(tmp_path)
    assert topic_agreement(model, "en") > topic_agreement(english_model, "en") - 0.04
    assert model.losses[-1] == pytest.approx(english_model.losses[-1], rel=0.1)


def test_every_rank_gets_the_model_even_with_no_share_of_the_text(tmp_path):
    (tmp_path / "script.py").write_text(f"""
import os, polysim, torch
torch.distributed.init_process_group("gloo")
lines = open({str(CORPORA / "en.txt")!r}, encoding="utf-8").read().splitlines()
for name, corpus, method in ("tiny", lines[:5], "cbow"), ("documents", lines, "pv-dbow"), ("glove", lines, "glove"):
    model = polysim.train(corpus, method, distributed=True, vector_size=32)
    model.save({str(tmp_path)!r} + f"/{{name}}{{os.environ['RANK']}}")
try:
    polysim.train(lines[int(os.environ["RANK"]) :], distributed=True)
    raise SystemExit("different corpora were accepted")
except polysim.PolysimError as error:
    assert "different corpora" in str(error)
torch.distributed.destroy_process_group()  # or gloo's threads may abort the exit
""")
    log, code = finish(torchrun(3, tmp_path / "script.py"))
    assert code == 0, log
    for name in ("tiny", "documents", "glove"):
        assert len({next((tmp_path / f"{name}{rank}").glob("arrays-*")).name for rank in range(3)}) == 1
    assert same_topic(polysim.load(tmp_path / "documents2").documents.vectors) > 0.3
    assert topic_agreement(polysim.load(tmp_path / "glove1"), "en") > 0.45


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_rank_ends_the_job_and_it_resumes(number, tmp_path):
    text = write_rows(tmp_path / "text.txt", ([line] for line in lines("en") * 40))
    command = "-m", "polysim", "train", text, "-o", tmp_path / "m", "--epochs", 25, "--sample", 0
    job, checkpoint = torchrun(2, *command, "--checkpoint-every", 0.3), tmp_path / "m" / "checkpoint"
    while not (checkpoint / "polysim.json").exists() and job.poll() is None:
        time.sleep(0.01)
    ranks = psutil.Process(job.pid).children()
    assert len(ranks) == 2
    ranks[-1].send_signal(number)
    log, code = finish(job)
    assert code != 0
    assert not any(rank.is_running() for rank in ranks)
    assert number == signal.SIGKILL or "Saved a checkpoint" in log
    earlier = persistence.load(checkpoint).settings["position"]["losses"]

    log, code = finish(torchrun(2, *command, "--resume"))
    assert code == 0, log
    model = polysim.load(tmp_path / "m")
    assert (model.losses[: len(earlier)], len(model.losses)) == (earlier, 25)
    assert "no checkpoint" not in log
    assert model.losses[-1] < model.losses[0]


def test_without_torchrun():
    with pytest.raises(polysim.PolysimError, match="torchrun started"):
        polysim.train(["a b"], distributed=True)
