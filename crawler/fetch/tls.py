"""TLS without I/O: whom we trust, and one connection's encryption. Certificates are always verified."""

import ssl
from functools import cached_property

from crawler.base.errors import UserError

RECORD_BYTES = 2**14
_LEGACY_SERVER_CONNECT = 0x4  # named in `ssl` from Python 3.12
# Python's default leaves out RSA key exchange and CBC with SHA-1, which browsers still accept.
_CIPHERS = "ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:DHE+AESGCM:RSA+AES:!AESCCM"


class Trust:
    """Contexts made on first use, since reading the system's certificates is slow."""

    def __init__(self, ca_file: str) -> None:
        self._private = ""
        if ca_file:
            try:
                with open(ca_file, encoding="ascii", errors="ignore") as file:  # PEM allows any text around it
                    self._private = file.read(2**24)
                ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=self._private)
            except (ssl.SSLError, ValueError):
                raise UserError(f"ca_file {ca_file} holds no PEM certificate") from None
            except OSError as error:
                raise UserError(f"cannot read ca_file {ca_file}: {error.strerror}") from None

    @cached_property
    def http1(self) -> ssl.SSLContext:
        return self._context("http/1.1")

    @cached_property
    def http2(self) -> ssl.SSLContext:
        return self._context("h2", "http/1.1")

    def _context(self, *protocols: str) -> ssl.SSLContext:
        import certifi

        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # A file, never a folder: that is read during handshakes, where a lack of descriptors would refuse a site.
        context.load_verify_locations(ssl.get_default_verify_paths().cafile or certifi.where())
        if self._private:
            context.load_verify_locations(cadata=self._private)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        context.options |= _LEGACY_SERVER_CONNECT
        context.set_ciphers(_CIPHERS)
        context.set_alpn_protocols(protocols)
        return context


class Layer:
    """Layers stack, as when an https site is reached through an https proxy."""

    def __init__(self, context: ssl.SSLContext, host: str) -> None:
        self._incoming, self.outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        name = host.strip("[].").encode()
        self.state = context.wrap_bio(self._incoming, self.outgoing, server_hostname=name)
        self.ended = False

    def shake(self, received: bytes) -> bool:
        """Go on with the handshake; true when it is done."""
        self._incoming.write(received)
        try:
            self.state.do_handshake()
        except ssl.SSLWantReadError:
            return False
        return True

    def seal(self, data: bytes) -> bytes:
        if data:
            self.state.write(data)
        return self.outgoing.read()

    def open(self, received: bytes) -> bytes:
        incoming, read, view, pieces = self._incoming, self.state.read, memoryview(received), []
        for start in range(0, len(received), RECORD_BYTES):  # a MemoryBIO never shrinks, so feed it little
            incoming.write(view[start : start + RECORD_BYTES])
            try:
                while incoming.pending and not self.ended:
                    pieces.append(piece := read(RECORD_BYTES))
                    self.ended = not piece
            except ssl.SSLWantReadError:
                pass
        return b"".join(pieces)
