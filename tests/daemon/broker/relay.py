"""A port in front of Mosquitto that behaves like a node of a cluster."""

import contextlib
import itertools
import select
import socket
import threading
import time
from collections import deque

from paho.mqtt.packettypes import PacketTypes


@contextlib.contextmanager
def cluster_node(broker, *, lag=0.0, hangs_up=lambda connection, packet: False):
    """The broker's messages come `lag` seconds later than its answers.

    `hangs_up` is asked about each packet of the client, with the number of the connection.
    """

    def serve(listener):
        with contextlib.suppress(OSError):
            for connection in itertools.count():
                with (
                    listener.accept()[0] as near,
                    contextlib.suppress(ConnectionError),
                    socket.create_connection(("127.0.0.1", broker.port)) as far,
                ):
                    relay(connection, near, far)

    def relay(connection, near, far):
        late = deque()
        while True:
            readable, _, _ = select.select([near, far], [], [], 0.01)
            if near in readable:
                packet = _read_packet(near)
                if hangs_up(connection, packet):
                    return
                far.sendall(packet)
            if far in readable:
                packet = _read_packet(far)
                if lag and packet[0] >> 4 == PacketTypes.PUBLISH:
                    late.append((time.monotonic() + lag, packet))
                else:
                    near.sendall(packet)
            while late and late[0][0] <= time.monotonic():
                near.sendall(late.popleft()[1])

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        yield f"mqtt://127.0.0.1:{listener.getsockname()[1]}"


def _read_packet(stream):
    header = _read(stream, 2)
    while header[-1] & 0x80:  # the length has seven bits in each byte, and the eighth says that more follow
        header += _read(stream, 1)
    length = sum((byte & 0x7F) << (7 * place) for place, byte in enumerate(header[1:]))
    return header + _read(stream, length)


def _read(stream, size):
    data = stream.recv(size, socket.MSG_WAITALL)
    if len(data) < size:
        raise ConnectionError("it hung up")
    return data
