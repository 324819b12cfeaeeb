"""The read-only JSON API. Each endpoint's types are its validation and its OpenAPI entry."""

from collections.abc import Callable
from sqlite3 import Row
from typing import Any, get_type_hints
from urllib.parse import quote

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from stream.web import models
from stream.web.figures import MetricsSource, figures_from
from stream.web.follower import Follower
from stream.web.index import Index
from stream.web.links import Pictures
from stream.web.queries import Queries

Endpoint = Callable[..., Any]


class Api:
    def __init__(
        self, index: Index, follower: Follower, pictures: Pictures, metrics: MetricsSource | None
    ) -> None:
        self._index, self._follower = index, follower
        self._pictures, self._metrics = pictures, metrics
        self._endpoints: dict[str, Endpoint] = {
            "/api/status": self.status,
            "/api/health": self.health,
            "/api/alerts": self.alerts,
            "/api/events": self.events,
            "/api/events/{id}": self.event,
            "/api/events/{id}/stories": self.stories,
            "/api/events/{id}/topics": self.topics,
        }

    def status(self, queries: Queries, query: models.NoQuery) -> models.Status:
        """The watches, and whether this view has read all results."""
        return queries.status(self._follower.caught_up, self._follower.problem)

    def health(self, queries: Queries, query: models.NoQuery) -> models.Health:
        """The status, the tracker's latest figures and the latest rejected input."""
        figures, problem = figures_from(self._metrics)
        return models.Health(self.status(queries, query), figures, problem, queries.rejections())

    def alerts(self, queries: Queries, query: models.AlertsQuery) -> models.Page[models.AlertView]:
        """Alerts, the newest first."""
        return queries.alerts(query)

    def events(self, queries: Queries, query: models.EventsQuery) -> models.Page[models.Card]:
        """Events whose titles or keywords, past or present, hold every word of `q`."""
        return queries.events(query)

    def event(self, queries: Queries, query: models.EventQuery, event: Row) -> models.Event:
        """An event's volume, periods, keywords and places. A merged id redirects."""
        return queries.event(event)

    def stories(
        self, queries: Queries, query: models.StoriesQuery, event: Row
    ) -> models.Page[models.StoryView]:
        """An event's stories, the newest first."""
        return queries.stories(event, query)

    def topics(self, queries: Queries, query: models.EventQuery, event: Row) -> list[models.Topic]:
        """An event's LDA topics, the largest first."""
        return queries.topics(event)

    def routes(self) -> list[Route]:
        return [
            *(Route(path, self._handler(path, call)) for path, call in self._endpoints.items()),
            Route("/api/openapi.json", lambda _: JSONResponse(self._openapi())),
        ]

    def _handler(self, path: str, endpoint: Endpoint) -> Callable[[Request], Response]:
        query_type = get_type_hints(endpoint)["query"]

        def handle(request: Request) -> Response:
            try:
                query = msgspec.convert(dict(request.query_params), query_type, strict=False)
            except msgspec.ValidationError as error:
                raise HTTPException(400, str(error)) from error
            with self._index.reading() as db:
                queries = Queries(db, self._pictures)
                events = [_find(queries, query.watch, id) for id in request.path_params.values()]
                if events and events[0]["id"] != request.path_params["id"]:
                    survivor = path.format(id=quote(events[0]["id"], safe=""))
                    up = "../" * (path.count("/") - 1)  # relative, so that a proxy may add a prefix
                    address = f"{up}{survivor[1:]}?{request.url.query}".removesuffix("?")
                    return Response(status_code=307, headers={"Location": address})
                answer = endpoint(queries, query, *events)
            return Response(msgspec.json.encode(answer), media_type="application/json")

        return handle

    def _openapi(self) -> dict[str, Any]:
        hints = [get_type_hints(endpoint) for endpoint in self._endpoints.values()]
        answers, schemas = msgspec.json.schema_components(
            [hint["return"] for hint in hints], ref_template="#/components/schemas/{name}"
        )
        paths = {}
        for (path, endpoint), hint, answer in zip(
            self._endpoints.items(), hints, answers, strict=True
        ):
            (query,) = msgspec.json.schema(hint["query"])["$defs"].values()
            parameters = [
                {"name": name, "in": "query", "schema": schema}
                for name, schema in query["properties"].items()
            ]
            if "{id}" in path:
                parameters.append(
                    {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
                )
            found = {"description": "OK", "content": {"application/json": {"schema": answer}}}
            paths[path] = {
                "get": {
                    "summary": endpoint.__doc__,
                    "parameters": parameters,
                    "responses": {"200": found},
                }
            }
        return {
            "openapi": "3.1.0",
            "info": {"title": "copmht", "version": "1"},
            "paths": paths,
            "security": [{}, {"token": []}],
            "components": {
                "schemas": schemas,
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            },
        }


def _find(queries: Queries, watch: str, id: str) -> Row:
    if event := queries.find(watch, id):
        return event
    raise HTTPException(404, f"The watch “{watch}” has no event “{id}”.")
