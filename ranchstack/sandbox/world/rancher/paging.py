"""Splits a long list into pages, as Rancher's /v3 API does."""

from aiohttp import web

from ..documents import Document

PARAMETERS = ("limit", "marker", "sort", "order")
_DEFAULT_LIMIT = 1000


def page(found: list[Document], request: web.BaseRequest, origin: str) -> Document:
    asked, marker = int(request.query.get("limit") or _DEFAULT_LIMIT), request.query.get("marker")
    limit, ids = asked if asked > 0 else len(found), [one["id"] for one in found]
    start = ids.index(marker) if marker in ids else 0
    pagination: Document = {"limit": limit, "total": len(found)}
    if following := ids[start + limit :]:
        pagination |= {"partial": True, "next": origin + str(request.rel_url.update_query(marker=following[0]))}
    return {"data": found[start : start + limit], "pagination": pagination}
