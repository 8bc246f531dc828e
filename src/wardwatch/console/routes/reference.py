"""The API's reference, as a page made from its OpenAPI document."""

from typing import Any

from fastapi import Request, Response

from wardwatch.console.routes.answers import CurrentPage, page_router

router = page_router()


@router.get("/reference")
def reference(page: CurrentPage, request: Request) -> Response:
    document, groups = request.app.openapi(), dict[str, list[Any]]()
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            groups.setdefault(operation.get("tags", ["other"])[0], []).append(
                (method.upper(), path, operation)
            )
    return page(
        "reference", groups=groups, schemas=document["components"]["schemas"], origin=request.base_url
    )
