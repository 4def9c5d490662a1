"""Tests when a token is due, by what Rancher says of it."""

import asyncio
import json
from datetime import UTC, datetime, timedelta

import pulumi
import pytest

from ranchstack.components import NotReady, Refused
from ranchstack.components.rancher import https, tokens
from ranchstack.components.rancher.api import RancherApi, TokenRefused
from ranchstack.components.rancher.renewal import Issued, Renewal

API = RancherApi("rancher.example.com", "token-a:good", "")
CREATED = datetime(2026, 1, 1, tzinfo=UTC)
PAST, FUTURE = CREATED, datetime(2200, 1, 1, tzinfo=UTC)
DAY_MS = 86_400_000


@pytest.fixture
def answer(monkeypatch):
    def with_(status=200, **fields):
        async def send(method, host, path, body, *, ca, headers):
            assert (method, path) == ("GET", "/v3/tokens/token-a")
            return https.Reply(status, json.dumps({"created": "2026-01-01T00:00:00Z", **fields}), b"")

        monkeypatch.setattr(https, "send", send)

    return with_


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ({"ttl": 90 * DAY_MS}, CREATED + timedelta(days=45)),
        ({"ttl": 20_000}, CREATED + timedelta(seconds=10)),
        ({"ttl": 0}, None),
        ({"ttl": DAY_MS, "expired": True}, tokens.EXPIRED),
        ({"ttl": DAY_MS, "enabled": False}, tokens.EXPIRED),
        ({"status": 404}, tokens.EXPIRED),
        ({"status": 401}, tokens.EXPIRED),
    ],
    ids=["days", "seconds", "endless", "expired", "disabled", "deleted", "refused"],
)
def test_a_token_is_renewed_from_half_of_the_lifetime_that_rancher_gave(answer, reply, expected):
    answer(**reply)
    assert asyncio.run(tokens.own_renewal_time(API)) == expected


def test_an_error_from_rancher_does_not_count_as_expiry(answer):
    answer(503)
    with pytest.raises(NotReady):
        asyncio.run(tokens.own_renewal_time(API))


@pytest.fixture
def warnings(monkeypatch):
    said = []
    monkeypatch.setattr(pulumi.log, "warn", lambda text, resource=None: said.append(text))
    return said


def is_due(last, shown):
    async def ask(secret):
        if isinstance(shown, Exception):
            raise shown
        return shown

    renewal = Renewal("the token", last, None)
    asyncio.run(renewal.decide(ask))
    return renewal.due


def test_ranchers_answer_overrides_the_record():
    assert is_due(Issued("a:b", FUTURE), PAST)
    assert not is_due(Issued("a:b", PAST), FUTURE)
    assert not is_due(Issued("a:b"), None)
    assert is_due(Issued("a:b", renew="now"), None)


@pytest.mark.parametrize("failure", [NotReady("down"), TokenRefused("dead")], ids=["down", "refused"])
def test_a_preview_that_rancher_does_not_answer_uses_the_record(monkeypatch, failure):
    monkeypatch.setattr(pulumi.runtime, "is_dry_run", lambda: True)
    assert [is_due(Issued("a:b", recorded), failure) for recorded in (PAST, FUTURE, None)] == [True, False, False]


def test_a_plan_renews_what_was_due_when_it_was_saved_and_leaves_the_rest_to_the_next(warnings):
    saved = Issued("a:b", due_by=PAST)
    assert is_due(saved, PAST - timedelta(seconds=1)) and not warnings
    assert not is_due(saved, PAST + timedelta(seconds=1))
    assert "next plan" in warnings[0]
    assert is_due(saved, tokens.EXPIRED), "so that the plan is refused as out of date"


def test_a_plan_of_the_engine_postpones_a_renewal_and_says_so(warnings):
    assert not is_due(Issued("a:b", renew="later"), PAST)
    assert "time to renew the token" in warnings[0]
    with pytest.raises(Refused, match="run `up` once without one"):
        is_due(Issued("a:b", renew="later"), tokens.EXPIRED)
