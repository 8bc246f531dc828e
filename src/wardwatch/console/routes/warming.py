"""Does at the start, in the background, what would make the first visit to a page slow."""

import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from threading import Thread

from fastapi import APIRouter, FastAPI

from wardwatch.report.behaviour import knowledge_of
from wardwatch.report.rendering import environment
from wardwatch.report.scores import opinion_on, site_model


def _warm(app: FastAPI) -> None:
    templates = environment(False)
    for name in templates.list_templates():
        templates.get_template(name)
    app.openapi()
    if (knowledge := knowledge_of(app.state.site)) and (model := site_model(app.state.site)):
        opinion_on(model, knowledge.learned.table("flows").head(25))  # loads the trees' kernels
    gc.freeze()  # or each full collection walks the libraries' objects, and holds up a page for 0.1 s


@asynccontextmanager
async def _warming(app: FastAPI) -> AsyncIterator[None]:
    thread = Thread(target=_warm, args=(app,))
    thread.start()
    yield
    thread.join()


router = APIRouter(lifespan=_warming)
