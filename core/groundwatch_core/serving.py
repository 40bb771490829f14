"""What every listening port shares: the loopback rule, the token, TLS, and an HTTP server in a thread."""

import asyncio
import base64
import hmac
import ipaddress
import socket
import ssl
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from urllib.parse import urlsplit

import uvicorn

from groundwatch_core.errors import InputError
from groundwatch_core.settings import Settings

DRAIN_SECONDS = 15
# Nobody can point these at us from the public DNS. The last two are how containers reach their host.
_LOCAL_NAMES = {"localhost", "host.docker.internal", "host.containers.internal"}


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def is_local_host_header(header: str) -> bool:
    """False for a name that a web page could have rebound to 127.0.0.1."""
    try:
        name = urlsplit(f"//{header}").hostname or ""
    except ValueError:
        return False
    return name in _LOCAL_NAMES or name == "0.0.0.0" or name.endswith(".localhost") or is_loopback(name)


def has_token(authorization: str, settings: Settings) -> bool:
    """Whether an Authorization header holds the ingest token, as a bearer token or as the password of Basic auth."""
    if not settings.token:
        return False
    scheme, _, credentials = authorization.strip().partition(" ")
    given = credentials.strip().encode(errors="replace")
    if scheme.lower() == "basic":
        try:
            given = base64.b64decode(given).partition(b":")[2]
        except ValueError:
            return False
    elif scheme.lower() != "bearer":
        return False
    return hmac.compare_digest(given, settings.token.get_secret_value().encode())


def check_listening(settings: Settings) -> None:
    """Refuse an open address without a token, and TLS files that cannot serve."""
    if not is_loopback(settings.host) and not settings.token:
        raise InputError(f"listening on {settings.host}, beyond loopback, needs a token: set GROUNDWATCH_TOKEN")
    if (settings.tls_cert is None) != (settings.tls_key is None):
        raise InputError("TLS needs both tls_cert and tls_key")
    if settings.tls_cert:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(settings.tls_cert, settings.tls_key, password="")
        except OSError as error:
            raise InputError(
                f"{settings.tls_cert} and {settings.tls_key} must be a PEM certificate and its unencrypted key: {error}"
            ) from None


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class _Server(uvicorn.Server):
    """Waits to be told to stop. Uvicorn looks ten times a second, which would be a third of an idle service's work."""

    def __init__(self, config: uvicorn.Config) -> None:
        super().__init__(config)
        self.stopping: Future[None] = Future()

    async def main_loop(self) -> None:
        stopping = asyncio.wrap_future(self.stopping)
        while not stopping.done():
            await self.on_tick(0)  # sets the Date header
            await asyncio.wait([stopping], timeout=1)


class HttpServer:
    """An ASGI application served from a thread. `option` is the flag to name if the port is taken."""

    def __init__(self, app: Callable[..., Awaitable[None]], settings: Settings, port: int, option: str) -> None:
        self.port = port
        self._settings = settings
        self._option = option
        self._server = _Server(
            uvicorn.Config(
                app,
                interface="asgi3",
                lifespan="off",
                ws="none",
                log_config=None,
                access_log=False,
                server_header=False,
                # Longer than exporters' and load balancers' idle times, so that they close first and lose no request.
                timeout_keep_alive=95,
                timeout_graceful_shutdown=DRAIN_SECONDS,
                ssl_certfile=settings.tls_cert,
                ssl_keyfile=settings.tls_key,
            )
        )
        self._thread: threading.Thread | None = None

    @property
    def url(self) -> str:
        return f"{'https' if self._settings.tls_cert else 'http'}://{host_and_port(self._settings.host, self.port)}"

    def start(self) -> None:
        """Bind, and set `port` to the bound one. Connections are accepted from the moment this returns."""
        check_listening(self._settings)
        host = self._settings.host
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            listener = socket.create_server((host, self.port), family=family, backlog=2048, dualstack_ipv6=host == "::")
        except OSError as error:
            raise InputError(
                f"cannot listen on {host_and_port(host, self.port)} ({error.strerror}): choose another {self._option}"
            ) from None
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        self._thread = threading.Thread(target=self._server.run, args=([listener],), name="http", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Stop accepting, and wait for the requests in flight."""
        if self._thread and not self._server.stopping.done():
            self._server.stopping.set_result(None)
            self._thread.join()
