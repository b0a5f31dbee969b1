"""Stands in for kube-proxy and the cluster's DNS server."""

import random
import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

import dns.exception
import dns.flags
import dns.message
import dns.rcode
import dns.rdatatype
import dns.rrset

from trimtab.kube.codec import JSON
from trimtab.logs import log
from trimtab.sandbox.pods.addresses import API_SERVICE, LOOPBACK, NODE
from trimtab.sandbox.pods.endpoints import Address, Directory, directory_of
from trimtab.sandbox.pods.relay import Listener, dial, in_background, splice

_DNS = (NODE, 53)
_TTL_SECONDS = 1
_MAX_DATAGRAM, _MAX_MESSAGE = 512, 65535

Source = Callable[[], Iterable[JSON]]


class Services:
    def __init__(self, api_port: int, services: Source, endpoint_slices: Source) -> None:
        self._api = {(API_SERVICE, 443): [(LOOPBACK, api_port)]}
        self._sources = services, endpoint_slices
        self._directory = Directory({}, {}, {})
        self._listeners: dict[Address, Listener] = {}
        self.changed = threading.Event()

    def serve(self) -> None:
        datagrams = socket.socket(type=socket.SOCK_DGRAM)
        datagrams.bind(_DNS)
        in_background(self._answer_datagrams, datagrams)
        Listener(socket.create_server(_DNS), self._answer_stream)
        in_background(self._keep_current)

    def _keep_current(self) -> None:
        while self.changed.wait():
            self.changed.clear()
            found = directory_of(*(source() for source in self._sources))
            self._directory = found._replace(backends={**found.backends, **self._api})
            # With no ready endpoint nothing listens, so a connection is refused as in a cluster.
            for address in self._listeners.keys() - self._directory.backends.keys():
                self._listeners.pop(address).close()
            for address in self._directory.backends.keys() - self._listeners.keys():
                try:
                    listening = socket.create_server(address, backlog=socket.SOMAXCONN)
                    self._listeners[address] = Listener(listening, partial(self._forward, address))
                except OSError as error:
                    log.warning("cannot serve a Service's port", address=address, error=str(error))

    def _forward(self, address: Address, client: socket.socket) -> None:
        if backends := self._directory.backends.get(address):
            splice(client, dial(*random.choice(backends)))

    def _answer_datagrams(self, datagrams: socket.socket) -> None:
        while True:
            with suppress(OSError):
                query, sender = datagrams.recvfrom(_MAX_MESSAGE)
                if reply := answer(query, self._directory, _MAX_DATAGRAM):
                    datagrams.sendto(reply, sender)

    def _answer_stream(self, client: socket.socket) -> None:
        with client.makefile("rb") as stream:
            while size := int.from_bytes(stream.read(2)):
                reply = answer(stream.read(size), self._directory, _MAX_MESSAGE)
                client.sendall(len(reply).to_bytes(2) + reply)


def answer(wire: bytes, directory: Directory, max_size: int) -> bytes:
    """The reply to a DNS query, or nothing if it is not one. No question is ever passed on."""
    try:
        query = dns.message.from_wire(wire)
        reply = dns.message.make_response(query, recursion_available=True)
        reply.flags |= dns.flags.AA
        (question,) = query.question
        owner = question.name.to_text()
        name = owner.lower().rstrip(".")
        if name in directory.aliases:
            name = directory.aliases[name]
            reply.answer.append(dns.rrset.from_text(owner, _TTL_SECONDS, "IN", "CNAME", f"{name}."))
            owner = f"{name}."
        if name not in directory.addresses:
            reply.set_rcode(dns.rcode.NXDOMAIN)
        elif question.rdtype == dns.rdatatype.A:
            found = directory.addresses[name]
            reply.answer.append(dns.rrset.from_text_list(owner, _TTL_SECONDS, "IN", "A", found))
        return reply.to_wire(max_size=max_size, prefer_truncation=True)
    except (dns.exception.DNSException, ValueError):
        return b""
