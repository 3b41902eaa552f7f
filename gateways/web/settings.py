"""The `[web]` part of the settings."""

import socket
from ipaddress import IPv4Address

from brain.practice import Section, WordList
from gateways.ports import Host, Port, bind


class WebSettings(Section):
    host: Host = IPv4Address("127.0.0.1")
    port: Port = 8080
    names: WordList = ()  # by which browsers may reach the page, besides its address

    def bind(self) -> socket.socket:
        return bind(self.host, self.port, socket.SOCK_STREAM, "web", "--port")
