"""Whoever wrote an object, and what the cluster lets them do."""

from trimtab.aio.portal import blocking
from trimtab.kube.builtin import SubjectAccessReview
from trimtab.kube.client import Api
from trimtab.kube.codec import JSON
from trimtab.kube.objects import Object


class Author:
    """A user as admission saw them. Without one, an administrator has approved the object."""

    def __init__(self, api: Api, user: JSON | None) -> None:
        self._api = api
        self._user = user
        self._answers: dict[tuple[str, ...], bool] = {}
        self.name: str = "an administrator" if user is None else user.get("username", "")

    @blocking
    def may(
        self,
        verb: str,
        kind: type[Object] | str,
        *,
        namespace: str = "",
        name: str = "",
        subresource: str = "",
    ) -> bool:
        """Ask the API server whether they may do this now. Raises `ApiError` if it cannot say.

        `kind` is a class, or a resource as kubectl names it. An empty namespace or name means all.
        """
        if self._user is None:
            return True
        if not isinstance(kind, str):
            namespace = namespace if kind.kind.namespaced else ""
            kind = kind.kind.resource
        resource, _, group = kind.partition(".")
        action = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
        action |= {"namespace": namespace, "name": name}
        question = tuple(action.values())
        if question not in self._answers:
            who = {field: self._user.get(field) for field in ("uid", "groups", "extra")}
            asked = {
                "metadata": {},
                "spec": {"user": self.name, "resourceAttributes": action} | who,
            }
            status = self._api.create(SubjectAccessReview.kind, asked)["status"]
            self._answers[question] = status.get("allowed") is True
        return self._answers[question]
