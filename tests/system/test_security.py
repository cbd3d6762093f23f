"""Closed by default: strangers, wrong keys, other versions and malformed messages, on the test's ports."""

import contextlib
import json
import os
import random
import shutil
import socket
import stat
import subprocess
from pathlib import Path

import pytest
import zmq
from cluster import resident_bytes, succeeds
from testbed.loopback_cluster import eventually

pytest_plugins = ["cluster"]
# MessagePack: version 3, then [peer, [0, 0], [], [type 0, signal]].
GET_STATUS = bytes.fromhex("03 94 05 92 00 00 90 92 00 01")
STOP = GET_STATUS[:-1] + b"\x02"


@pytest.fixture
def context():
    context = zmq.Context()
    context.linger = 0
    yield context
    context.destroy(linger=0)


def keys_of(toy):
    job = json.loads(toy.job_file.read_text())
    return job["server_key"].encode(), job["client_key"].encode()


def client(context, toy, address, secret=None):
    """A peer that knows the server's public key, and has the job file's client key unless given another."""
    server_key, client_key = keys_of(toy)
    dealer = context.socket(zmq.DEALER)
    dealer.sndtimeo = dealer.rcvtimeo = 30_000
    dealer.curve_serverkey = zmq.curve_public(server_key)
    dealer.curve_publickey = zmq.curve_public(secret or client_key)
    dealer.curve_secretkey = secret or client_key
    dealer.connect(f"tcp://{address}")
    return dealer


def endpoint(address):
    host, port = address.split(":")
    return host, int(port)


@pytest.mark.skipif(shutil.which("ss") is None, reason="needs ss, of iproute2")
def test_by_default_only_loopback_listens_and_only_the_job_file_has_keys(toy):
    server = toy.server()
    server.address()
    programs = [server, toy.tunnel(), toy.slave(), toy.master(rounds=10_000, unit_seconds=0.01)]
    programs[-1].says("round 1 took")
    listening = subprocess.run(
        ["ss", "-Hlntup"], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    ports = [
        [line.split()[4] for line in listening if f"pid={each.process.pid}," in line] for each in programs
    ]
    assert ports == [[server.address()], [programs[1].address()], [], []]
    assert server.address().startswith("127.0.0.1:")
    assert stat.S_IMODE(toy.job_file.stat().st_mode) == 0o600
    visible = toy.ask("status").stdout + toy.ask("status", "--json").stdout
    for each in programs:
        visible += each.output + Path(f"/proc/{each.process.pid}/cmdline").read_text()
    for key in keys_of(toy):
        assert key.decode() not in visible and zmq.curve_public(key).decode() not in visible


@pytest.mark.parametrize("hop", ["server", "tunnel"])
def test_a_stranger_cannot_stop_the_server(toy, context, hop):
    server = toy.server()
    server.address()
    door = server if hop == "server" else toy.tunnel()
    plain = context.socket(zmq.DEALER)
    plain.connect(f"tcp://{door.address()}")
    plain.send(STOP)
    stranger = client(context, toy, door.address(), secret=zmq.curve_keypair()[1])
    stranger.send(STOP)
    door.says("has the wrong key")
    assert not stranger.poll(500) and not plain.poll(0)
    toy.status()

    holder = client(context, toy, door.address())
    holder.send(STOP)
    succeeds(server)


@pytest.mark.parametrize("key", ["server_key", "client_key"])
def test_a_wrong_key_gets_a_message_and_no_hang(toy, key):
    toy.server().address()
    job = json.loads(toy.job_file.read_text())
    toy.job_file.write_text(json.dumps(job | {key: zmq.curve_keypair()[1].decode()}))
    tunnel = toy.start("tunnel", toy.bin / "sigmaq-tunnel", "--listen", "127.0.0.1:0")
    for program in (toy.slave(), toy.slave(ranks=2), toy.master(), tunnel):
        assert program.wait() == 2
        assert f"does not accept the keys in {toy.job_file}" in program.output
    assert "does not accept the keys" in toy.ask("status").stderr


def test_a_forward_with_no_server_behind_it_is_not_taken_for_a_wrong_key(toy):
    server = toy.server()
    link = toy.link(server.address())
    server.kill()
    slave = toy.slave(link.address)
    with pytest.raises(TimeoutError):
        slave.wait(timeout=3)
    server.start()
    succeeds(toy.master())


def test_another_protocol_version_is_named_at_both_ends(toy, context):
    server = toy.server()
    future = client(context, toy, server.address())
    future.send(b"\x63" + GET_STATUS[1:])
    assert future.recv()[0] == GET_STATUS[0]
    server.says("speaks protocol version 99")

    future_server = context.socket(zmq.ROUTER)
    future_server.curve_server = True
    future_server.curve_secretkey = keys_of(toy)[0]
    future_server.rcvtimeo = 30_000
    slave = toy.slave(f"127.0.0.1:{future_server.bind_to_random_port('tcp://127.0.0.1')}")
    future_server.send_multipart([future_server.recv_multipart()[0], b"\x63"])
    assert slave.wait() == 2
    assert "speaks protocol version 99, and this program speaks version 3" in slave.output


@pytest.mark.parametrize("hop", ["server", "tunnel"])
def test_malformed_oversize_and_flooding_messages_neither_crash_nor_bloat(toy, context, hop):
    server = toy.server()
    server.address()
    door = server if hop == "server" else toy.tunnel()
    before = resident_bytes(door)
    dice = random.Random(1)
    for greeting in (b"", b"\xff" + bytes(8) + b"\x7f\x03\x00CURVE" + bytes(47)) * 20:
        with socket.create_connection(endpoint(door.address())) as raw, contextlib.suppress(OSError):
            raw.sendall(greeting + dice.randbytes(100_000))

    oversize = client(context, toy, door.address())
    events = oversize.get_monitor_socket(zmq.EVENT_DISCONNECTED)
    oversize.send(bytes(64 << 20))
    assert events.poll(30_000)
    oversize.disable_monitor()

    flooder = client(context, toy, door.address())
    flooder.send_multipart([GET_STATUS] * 100)
    flooder.send(b"\x02\xdd\xff\xff\xff\xff")  # an array of four thousand million
    flooder.send(b"\x02" + b"\x91" * 100_000)  # as many arrays inside each other
    for _ in range(10_000):
        flooder.send(b"\x02" + dice.randbytes(dice.randrange(20_000)))
        flooder.send(GET_STATUS)
    toy.slave(door.address())
    succeeds(toy.master())
    if door is server:
        eventually(lambda: toy.status()["refused_messages"] >= 10_003, "the count of refusals")
    assert resident_bytes(door) - before < 32 << 20
    assert 1 <= door.output.count("refused") <= 10


def test_a_file_that_is_no_job_file_is_refused_and_left_alone(toy):
    toy.job_file.write_text("#!/bin/sh\n#SBATCH --nodes=4\n")
    for program in (toy.server(), toy.slave(), toy.master(local=True)):
        assert program.wait() == 2
        assert f"{toy.job_file}: not a job file" in program.output
    assert toy.job_file.read_text().startswith("#!/bin/sh")


def test_a_second_server_does_not_take_over_a_running_ones_job_file(toy):
    address = toy.server().address()
    before = os.stat(toy.job_file).st_ino
    second = toy.server()
    assert second.wait() == 2
    assert f"cannot listen on {address}" in second.output
    assert os.stat(toy.job_file).st_ino == before
