"""Puts the routes together behind the guard, and turns errors into words."""

from importlib.resources import files
from typing import Literal

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse

from grader.errors import GraderError
from grader.gradebook import ConflictError
from grader.reports.markup import STYLESHEET
from grader.review import copying, decisions, edits, marking, questions, rubric, students, work
from grader.review.rendering import plain_page
from grader.review.shared import NamelessError, Shared
from grader.review.token_gate import TokenGate

_STATIC = files("grader.review") / "static"
_LABELS = {"score": "Points", "points": "Points", "days": "Days to add"}


def guarded_app(shared: Shared, token: str) -> TokenGate:
    app = FastAPI(openapi_url=None)
    app.state.shared = shared
    for module in (questions, students, copying, edits, marking, rubric, decisions, work):
        app.include_router(module.router)

    @app.get("/review.css")
    def stylesheet() -> Response:
        own = (_STATIC / "review.css").read_text(encoding="utf-8")
        return Response(STYLESHEET + own, media_type="text/css")

    @app.get("/{name}.js")
    def script(name: Literal["review", "desk", "patch"]) -> Response:
        return Response((_STATIC / f"{name}.js").read_bytes(), media_type="text/javascript")

    @app.exception_handler(GraderError)
    def explain(request: Request, error: GraderError) -> Response:
        status = 409 if isinstance(error, ConflictError) else 400
        if request.method == "POST":
            return PlainTextResponse(str(error), status)
        if isinstance(error, NamelessError):
            return plain_page(shared, "name", 200)
        return plain_page(shared, "error", status, str(error))

    @app.exception_handler(RequestValidationError)
    def explain_input(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        cause = first["msg"].partition(", unable")[0].replace("Input", "It")
        field = first["loc"][-1]
        return explain(request, GraderError(f"Check “{_LABELS.get(field, field)}”. {cause}."))

    @app.exception_handler(404)
    def explain_address(request: Request, error: Exception) -> Response:
        return plain_page(shared, "error", 404, "There is no page at this address.")

    return TokenGate(app, token, shared.path)
