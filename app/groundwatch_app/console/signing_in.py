"""Signing in and out, and a user's own token."""

from typing import Annotated, Literal

from fastapi import Form, Query, Response

from groundwatch_app.console.pictures import prepare_drawing
from groundwatch_app.console.routing import Routes, Word
from groundwatch_app.console.visit import Anyone, Caller, Viewer

routes = Routes()
_REFUSALS = {
    "link": "That link was used already, or is over an hour old.",
    "token": "That is not a user's token. The ingest token does not sign in.",
}


@routes.router.get("/sign-in", include_in_schema=False)
def sign_in_page(caller: Anyone, code: Word = "", page: Annotated[str, Query(alias="next")] = "/") -> Response:
    prepare_drawing()
    if code and (response := _enter(caller, code, "link", page)):
        return response
    if caller.identify():
        return caller.go_to(page)
    return _form(caller, page, _REFUSALS["link"] if code else "")


@routes.router.post("/sign-in", include_in_schema=False)
def sign_in(caller: Anyone, token: Annotated[str, Form()] = "", page: Annotated[str, Form()] = "/") -> Response:
    return _enter(caller, token, "token", page) or _form(caller, page, _REFUSALS["token"])


@routes.router.post("/sign-out", include_in_schema=False)
def sign_out(caller: Anyone) -> Response:
    caller.users.sign_out(caller.request.cookies.get(caller.session_cookie, ""))
    response = caller.go_to("/sign-in", "You are signed out.")
    response.delete_cookie(caller.session_cookie)
    return response


@routes.router.get("/account", include_in_schema=False)
def account(visit: Viewer) -> Response:
    return _account(visit, None)


@routes.router.post("/account", include_in_schema=False)
def new_token(visit: Viewer) -> Response:
    token = visit.users.new_token(visit.user.name, visit.user.name)
    response = _account(visit, token)
    _start_session(visit, response, visit.users.sign_in(token, "token", _lasts(visit)) or "")
    return response


def _account(caller: Caller, token: str | None) -> Response:
    return caller.page("account.html", token=token, address=caller.address, proxied=bool(caller.proxied_name()))


def _enter(caller: Caller, secret: str, kind: Literal["token", "link"], page: str) -> Response | None:
    session = caller.users.sign_in(secret, kind, _lasts(caller))
    return _start_session(caller, caller.go_to(page), session) if session else None


def _start_session(caller: Caller, response: Response, session: str) -> Response:
    caller.set_cookie(response, caller.session_cookie, session, _lasts(caller))
    return response


def _lasts(caller: Caller) -> float:
    return caller.settings.session_hours * 3600


def _form(caller: Caller, page: str, refusal: str) -> Response:
    return caller.page("sign_in.html", 401 if refusal else 200, page=page, refusal=refusal)
