"""Has the kernel drop packets from strangers before the SIP stack sees them. Linux only.

The stack does not tell us where a request came from, and its headers say whatever the sender likes.
"""

import ctypes
import socket
import stat
import struct
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from ipaddress import IPv4Network
from pathlib import Path

from gateways.sip.settings import Trunk
from policy.problem import Problem

LOOPBACK = IPv4Network("127.0.0.0/8")
DNS_PORT = 53
OWN_FILES = Path("/proc/self/fd")

# From linux/filter.h and asm/socket.h.
SO_ATTACH_FILTER = 26
LOAD, AND, JUMP_IF_EQUAL, RETURN = 0x20, 0x54, 0x15, 0x06
SOURCE_ADDRESS = (-0x100000 + 12) & 0xFFFFFFFF  # SKF_NET_OFF, and the field's place in an IPv4 header
WHOLE_PACKET = 0xFFFFFFFF


def trunk_networks(trunk: Trunk) -> list[IPv4Network]:
    """Blocks while it looks the server's name up."""
    if not OWN_FILES.is_dir():
        raise Problem("Only on Linux can calls be limited to the trunk: remove [sip.trunk], or run on Linux.")
    host = trunk.server.partition(":")[0]
    try:
        addresses = socket.gethostbyname_ex(host)[2]
    except (OSError, UnicodeError) as error:
        if not trunk.allow:
            raise Problem(
                f"Cannot find {host}: check sip.trunk.server, or list its addresses in allow."
            ) from error
        addresses = []
    return [*trunk.allow, *map(IPv4Network, addresses)]


def admit_only(networks: Iterable[IPv4Network], chosen: Callable[[socket.socket], bool]) -> int:
    """Guards those of this process's sockets that are `chosen`, and returns how many."""
    program = []
    for network in networks:
        program += [
            (LOAD, 0, 0, SOURCE_ADDRESS),
            (AND, 0, 0, int(network.netmask)),
            (JUMP_IF_EQUAL, 0, 1, int(network.network_address)),
            (RETURN, 0, 0, WHOLE_PACKET),
        ]
    program.append((RETURN, 0, 0, 0))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in program))
    guarded = 0
    for found in _own_sockets():
        if found.family == socket.AF_INET and chosen(found):
            found.setsockopt(
                socket.SOL_SOCKET, SO_ATTACH_FILTER, struct.pack("HP", len(program), ctypes.addressof(code))
            )
            guarded += 1
    return guarded


def silence_resolver() -> None:
    """The stack opens DNS sockets on every address. Connecting them confines them to loopback."""
    for found in _own_sockets():
        if is_open_to_all(found):
            with suppress(OSError):  # the machine has no ::1
                found.connect(("127.0.0.1" if found.family == socket.AF_INET else "::1", DNS_PORT))


def is_open_to_all(found: socket.socket) -> bool:
    return found.type == socket.SOCK_DGRAM and found.getsockname()[0] in ("0.0.0.0", "::")


def _own_sockets() -> Iterator[socket.socket]:
    for path in OWN_FILES.glob("*"):
        found = None
        with suppress(OSError):  # closed since the listing
            if stat.S_ISSOCK(path.stat().st_mode):
                found = socket.socket(fileno=socket.dup(int(path.name)))
        if found:
            with found:
                if found.family in (socket.AF_INET, socket.AF_INET6):
                    yield found
