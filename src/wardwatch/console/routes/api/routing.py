"""What all of the API's routes have in common."""

from fastapi import APIRouter

from wardwatch.console.routes.answers import AsciiJson
from wardwatch.console.routes.api.documents import Refusal

_REFUSALS = {
    400: "The request cannot be carried out.",
    401: "There is no valid token or session.",
    403: "Only an analyst may do this.",
    404: "There is no such thing.",
}


def api_router(tag: str) -> APIRouter:
    return APIRouter(
        prefix="/api",
        tags=[tag],
        default_response_class=AsciiJson,
        responses={status: {"model": Refusal, "description": text} for status, text in _REFUSALS.items()},
        generate_unique_id_function=lambda route: route.name,
    )
