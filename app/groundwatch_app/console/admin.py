"""For admins: the audit log, erasure and users."""

from typing import Annotated, Literal

from fastapi import Form, Query, Response
from msgspec import Struct
from pydantic import Field

from groundwatch_app.console.accounts import link_path
from groundwatch_app.console.routing import Done, Given, Routes, Word
from groundwatch_app.console.visit import Admin, Visit
from groundwatch_core.errors import InputError, UnavailableError
from groundwatch_core.settings.console import UserRole
from groundwatch_core.store.audit import AuditEntry
from groundwatch_core.store.rollups import Rollups
from groundwatch_core.store.users import User, user_name

routes = Routes()
_ENTRIES_A_PAGE = 50


class AuditLog(Struct):
    entries: list[AuditEntry]
    before: int | None  # for the next page


class People(Struct):
    users: list[User]


class Subject(Given):
    kind: Literal["user", "conversation"]
    id: str = Field(min_length=1, description="As your application sent it, not the pseudonym.")
    service: str = Field("", description="The service that sent it. Needed if several have that id.")


class Named(Given):
    name: str


class Appointed(Named):
    role: UserRole


@routes.view("/audit", "audit.html")
def audit_log(visit: Admin, actor: Word = "", before: Annotated[int | None, Query(ge=0, lt=2**31)] = None) -> AuditLog:
    """Who read, exported, erased or changed what, newest first. For admins."""
    entries = list(visit.store.audit.entries(actor=actor or None, before=before, newest=_ENTRIES_A_PAGE + 1))
    return AuditLog(entries[:_ENTRIES_A_PAGE], entries[-2].number if len(entries) > _ENTRIES_A_PAGE else None)


@routes.router.get("/erasure", include_in_schema=False)
def erasure_page(visit: Admin) -> Response:
    return visit.page("erasure.html", services=sorted(Rollups(visit.store.database).services()))


@routes.action("/erasure")
def erase_subject(visit: Admin, given: Subject) -> Done:
    """Erase a user or a conversation from the store and from eval cases, for good. For admins."""
    from groundwatch_app.erasing import erase

    user, conversation = (given.id, None) if given.kind == "user" else (None, given.id)
    gone = erase(
        visit.store, visit.settings, user=user, conversation=conversation, service=given.service, actor=visit.user.name
    )
    if gone.unreachable:
        raise UnavailableError(f"{gone.summary} Put these sets back and erase again: {', '.join(gone.unreachable)}")
    return Done(gone.summary, "/erasure")


@routes.view("/users", "users.html")
def list_users(visit: Admin) -> People:
    """Who may sign in. For admins."""
    return People(visit.users.all())


@routes.router.post("/users", include_in_schema=False)
def invite(visit: Admin, given: Annotated[Appointed, Form()]) -> Response:
    visit.users.add(given.name, given.role, visit.user.name)
    return new_link(visit, Named(name=given.name))


@routes.router.post("/users/link", include_in_schema=False)
def new_link(visit: Admin, given: Annotated[Named, Form()]) -> Response:
    invitation = (user_name(given.name), visit.address + link_path(visit.users.new_link(given.name, visit.user.name)))
    return visit.page("users.html", view=list_users(visit), invitation=invitation)


@routes.action("/users/role")
def change_role(visit: Admin, given: Appointed) -> Done:
    """Change another user's role. For admins."""
    visit.users.set_role(_another(visit, given.name), given.role, visit.user.name)
    return Done(f"{given.name} now has the {given.role} role.", "/users")


@routes.action("/users/removal")
def remove_user(visit: Admin, given: Named) -> Done:
    """Remove another user. For admins."""
    visit.users.remove(_another(visit, given.name), visit.user.name)
    return Done(f"Removed {given.name}.", "/users")


def _another(visit: Visit, name: str) -> str:
    if user_name(name) == visit.user.name:
        raise InputError("ask another admin to change or remove you, so that the console keeps one")
    return name
