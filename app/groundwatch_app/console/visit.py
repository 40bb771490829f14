"""One request: who makes it, what it may reach, and how it is answered."""

import hmac
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote, unquote

from fastapi import Depends, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from fastapi.security import HTTPBearer

from groundwatch_app.console.rendering import templates
from groundwatch_app.console.shield import bearer_token
from groundwatch_core.settings import Settings
from groundwatch_core.settings.console import UserRole
from groundwatch_core.store import Store
from groundwatch_core.store.users import User, Users, user_name

if TYPE_CHECKING:
    from groundwatch_processors.privacy import Pseudonymiser

PROXY_HEADER = "X-Groundwatch-Proxy"
_NOTICE_COOKIE = "groundwatch_notice"
_DESCRIBED = HTTPBearer(auto_error=False, description="A user's token, from `groundwatch users`. Not the ingest token.")


@dataclass(frozen=True)
class Parts:
    store: Store
    settings: Settings
    pseudonymiser: "Pseudonymiser"


class Caller:
    """Anyone, signed in or not."""

    def __init__(self, request: Request) -> None:
        parts: Parts = request.app.state.console
        self.request = request
        self.store, self.settings, self.pseudonymiser = parts.store, parts.settings, parts.pseudonymiser
        self.users = Users(parts.store.database)
        # Cookies ignore ports, and a demo may run beside a service.
        self.session_cookie = f"groundwatch_{parts.store.id[:8]}"

    @property
    def address(self) -> str:
        return str(self.settings.public_url or self.request.base_url).rstrip("/")

    def identify(self) -> User | None:
        headers, settings = self.request.headers, self.settings
        if token := bearer_token(headers):
            return self.users.holder(token, "token")
        if name := self.proxied_name():
            user = self.users.get(name) or (settings.sso_role and User(user_name(name), settings.sso_role, 0, None))
            if not user:
                raise HTTPException(
                    403, f"You are signed on as {name}, who is not a user here. Ask an admin to add you."
                )
            return user
        session = self.request.cookies.get(self.session_cookie)
        return self.users.holder(session, "session") if session else None

    def proxied_name(self) -> str | None:
        header, secret, headers = self.settings.sso_header, self.settings.sso_secret, self.request.headers
        given = headers.get(PROXY_HEADER, "").encode("latin-1")
        if not (header and secret and hmac.compare_digest(given, secret.get_secret_value().encode())):
            return None
        if len(names := headers.getlist(header)) > 1:
            raise HTTPException(400, f"{header} came twice: the proxy must replace it, and not add to it.")
        return names[0].encode("latin-1").decode(errors="replace") if names else None

    def page(self, template: str, status: int = 200, **values: Any) -> Response:
        request = self.request
        notice = unquote(request.cookies.get(_NOTICE_COOKIE, ""))
        shared = {"user": getattr(request.state, "user", None), "nonce": request.scope["nonce"], "notice": notice}
        here = {"path": request.url.path, "query": dict(request.query_params)}
        response = HTMLResponse(templates().get_template(template).render(shared | here | values), status)
        if notice:
            response.delete_cookie(_NOTICE_COOKIE)
        return response

    def go_to(self, path: str, notice: str = "") -> Response:
        response = RedirectResponse(local_path(path), 303)
        if notice:
            self.set_cookie(response, _NOTICE_COOKIE, quote(notice[:400], safe=""), 60)
        return response

    def set_cookie(self, response: Response, name: str, value: str, seconds: float) -> None:
        public = self.settings.public_url or ""
        secure = self.request.url.scheme == "https" or public.lower().startswith(f"https://{self.request.url.hostname}")
        # Lax, so that a link in a page from the pager opens signed in.
        response.set_cookie(name, value, int(seconds), httponly=True, samesite="lax", secure=secure)


class Visit(Caller):
    """A named user, in a role that is enough."""

    def __init__(self, request: Request, role: UserRole) -> None:
        super().__init__(request)
        if (user := self.identify()) is None:
            raise HTTPException(401, "Send a user's token as a bearer token.", {"WWW-Authenticate": "Bearer"})
        self.user = request.state.user = user
        if not user.may(role):
            raise HTTPException(403, f"That needs the {role} role, and yours is {user.role}. An admin can change it.")

    def audit(self, action: str, **details: Any) -> None:
        self.store.audit.record(action, actor=self.user.name, **details)


def local_path(path: str) -> str:
    """Where to go next, if it is a page of ours."""
    ours = path.startswith("/") and not path.startswith("//") and "\\" not in path and path.isprintable()
    return path if ours else "/"


def _needing(role: UserRole) -> Any:
    def visit(request: Request, _: Annotated[object, Depends(_DESCRIBED)]) -> Visit:
        return Visit(request, role)

    return Depends(visit)


Anyone = Annotated[Caller, Depends()]
Viewer = Annotated[Visit, _needing("viewer")]
Reviewer = Annotated[Visit, _needing("reviewer")]
Admin = Annotated[Visit, _needing("admin")]
