"""Runs a server that cannot bind to loopback alone in a network namespace of its own, and relays chosen ports.

A socket stays in the namespace where it was made. So the side that listens makes the socket and hands it to the
other side, which accepts on it and connects to the same port on its own loopback.
"""

import contextlib
import fcntl
import os
import signal
import socket
import struct
import subprocess
import sys
import threading

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def _pump(source, sink):
    with contextlib.suppress(OSError):
        sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        while data := source.recv(1 << 18):
            sink.sendall(data)
            source.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


def _join(near, address):
    with contextlib.suppress(OSError), near, socket.create_connection(address) as far:
        back = threading.Thread(target=_pump, args=(far, near), daemon=True)
        back.start()
        _pump(near, far)
        back.join()


def _relay(listener):
    def accept():
        with contextlib.suppress(OSError):
            while True:
                near, _ = listener.accept()
                threading.Thread(target=_join, args=(near, listener.getsockname()), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


def _listen(ports):
    return [socket.create_server(("127.0.0.1", port)) for port in ports]


class Confined:
    """`serves` are the command's ports, reached from outside; `reaches` are outside ports that it may call."""

    def __init__(self, unshare, command, serves, reaches, log):
        self._control, inner = socket.socketpair()
        listeners = _listen(serves)
        handed = [inner.fileno(), *(listener.fileno() for listener in listeners)]
        lists = [",".join(map(str, numbers)) for numbers in (handed, reaches)]
        self.process = subprocess.Popen(
            [unshare, "--map-root-user", "--net", sys.executable, "-I", __file__, *lists, *command],
            pass_fds=handed,
            stdout=log,
            stderr=log,
        )
        for handed_over in (inner, *listeners):
            handed_over.close()
        _, descriptors, _, _ = socket.recv_fds(self._control, 1, len(reaches) + 1)
        self._listeners = [socket.socket(fileno=descriptor) for descriptor in descriptors]
        for listener in self._listeners:
            _relay(listener)

    def stop(self):
        self._control.close()
        self.process.wait()
        for listener in self._listeners:
            listener.shutdown(socket.SHUT_RDWR)
            listener.close()


def _inside(handed, reaches, *command):
    control, *listeners = (socket.socket(fileno=int(number)) for number in handed.split(","))
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    outward = _listen(int(port) for port in reaches.split(",") if port)
    socket.send_fds(control, [b"."], [listener.fileno() for listener in outward])
    server = subprocess.Popen(command)
    for listener in listeners:
        _relay(listener)

    def follow_the_test():
        control.recv(1)  # returns when the test stops us, or dies
        os.kill(server.pid, signal.SIGKILL)

    threading.Thread(target=follow_the_test, daemon=True).start()
    server.wait()


if __name__ == "__main__":
    _inside(*sys.argv[1:])
