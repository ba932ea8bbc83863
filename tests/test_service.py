"""The routes for programs, and what every request passes first."""

import asyncio
import json
from threading import Event

import httpx
import pytest
from conftest import run
from servers import CLASS, ESSAYS, PROMPT, client_of

from nea_disco import Scorer, Tagger
from nea_disco.app import batching, guard, service
from nea_disco.scoring.predictor import Predictor

BODY = {"essays": [{"id": name, "text": text, "prompt": PROMPT} for name, text in ESSAYS.items()]}
TOKEN = "a-token-of-sixteen-letters"


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with client_of(tmp_path_factory.mktemp("workspace")) as started:
        yield started


@pytest.mark.parametrize("model", [None, "argument"])
def test_scores_are_the_commands_own(client, model):
    answer, scorer = client.post("/v1/score", json=BODY | {"model": model}).json(), Scorer.load(model)
    wanted = scorer.score(CLASS, details=True)
    assert ([result["id"] for result in answer["results"]], answer["fingerprint"]) == (
        list(ESSAYS),
        wanted["model"].iloc[0],
    )
    for result, (_, row) in zip(answer["results"], wanted.iterrows(), strict=True):
        assert result["scores"] == pytest.approx(dict(row[list(scorer.traits)]), abs=1e-5)
        assert result["ranges"][scorer.traits[0]][1] == pytest.approx(row[f"{scorer.traits[0]}_high"], abs=1e-5)
        assert (";".join(result["flags"]), " ".join(result["reasons"])) == (row["flags"], row["reasons"])


def test_spans_and_feedback(client):
    spans = client.post("/v1/tag", json=BODY).json()["results"][0]["spans"]
    keys = ["discourse_type", "start", "end", "text", "effectiveness"]
    assert [[span[key] for key in keys] for span in spans] == Tagger.load().tag([ESSAYS["A"]])[keys].to_numpy().tolist()
    step = client.post("/v1/feedback", json=BODY).json()["results"][3]["steps"][0]
    assert ESSAYS["D"][step["start"] :].startswith("My favorite thing")


@pytest.mark.parametrize("route", ["score", "tag", "feedback"])
def test_odd_essays_keep_their_places_and_nothing_is_stored(client, route):
    folder = client.app.state.workspace.folder
    before = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    essays = [
        {"text": ""},
        {"id": 7, "text": "#NAME?"},
        {"id": "=1\u202e", "text": "\x00\U0001f600"},
        *BODY["essays"][:1] * 2,
    ]
    results = client.post(f"/v1/{route}", json={"essays": essays}).json()["results"]
    assert [(one["id"], one["flags"][0]) for one in results] == [
        ("1", "empty"),
        (7, "unreadable"),
        ("=1\u202e", "short"),
        *[("A", "duplicate")] * 2,
    ]
    assert client.post(f"/v1/{route}", json={"essays": []}).json()["results"] == []
    assert {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()} == before


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ('{"essays": [', 422, "not valid JSON"),
        (b"\xff\xfe{", 400, "body"),
        ("[" * 100_000, 400, "body"),
        ("[]", 422, "the body"),
        ({}, 422, "essays: Field required"),
        ({"essays": [{"text": 5}]}, 422, "essays[0].text"),
        ({"essays": [{"text": "SECRET\ud800"}]}, 422, "essays[0].text"),
        ({"essays": [{"text": "SECRET", "promt": "a"}]}, 422, "essays[0].promt"),
        ({"essays": [{"text": "SECRET" * 20_000}]}, 413, "100000 characters"),
        ({"essays": [{"text": "a"}] * (service.MOST_ESSAYS + 1)}, 413, "1000 items"),
        ({"essays": [], "model": "../nea_disco/pretrained/scorer.h5"}, 404, "argument, language"),
        ({"essays": [], "model": str(CLASS.parents[1] / "pretrained/scorer.h5")}, 404, "no model"),
        (" " * (guard.BODY_BYTES + 1), 413, "10 MB"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_told_its_cause_and_not_its_text(client, body, status, cause):
    content = json.dumps(body) if isinstance(body, dict) else body
    answer = client.post("/v1/score", content=content, headers={"content-type": "application/json"})
    assert (answer.status_code, cause in answer.json()["detail"], "SECRET" in answer.text) == (status, True, False)


@pytest.mark.parametrize("route", ["score", "tag", "feedback"])
def test_what_is_set_aside_is_told_and_half_an_emoji_does_no_harm(client, route):
    texts = [f"Name: Pat Sample\n\n{ESSAYS['A']}", json.dumps({"text": f"I think \ud83d that {ESSAYS['B']}"})]
    headed, halved = client.post(f"/v1/{route}", json={"essays": [{"text": text} for text in texts]}).json()["results"]
    notes = Scorer.load().score(texts, details=True)["reading_notes"].tolist()
    assert [" ".join(one["reading_notes"]) for one in (headed, halved)] == notes
    assert ("Name: Pat Sample" in notes[0], notes[1], halved["flags"]) == (True, "", [])


def test_a_body_of_unstated_length_is_limited_too(client):
    chunks = iter([b" " * 10**6] * 11)
    assert client.post("/v1/score", content=chunks, headers={"content-type": "application/json"}).status_code == 413


def test_more_bytes_than_may_wait_get_a_503_and_are_then_forgotten(client, monkeypatch):
    monkeypatch.setattr(guard, "MOST_BYTES", 1000)
    assert [client.post("/v1/score", json=body).status_code for body in (BODY, {"essays": []})] == [503, 200]


def test_the_routes_are_described(client):
    assert set(client.get("/openapi.json").json()["paths"]) == {
        "/health",
        "/v1/models",
        "/v1/score",
        "/v1/tag",
        "/v1/feedback",
    }
    assert client.get("/health").json()["status"] == "ok"
    assert {model["name"]: model["can_tag"] for model in client.get("/v1/models").json()["models"]} == {
        "argument": True,
        "language": False,
    }
    assert "no tagger" in client.post("/v1/tag", json=BODY | {"model": "language"}).text


def test_the_servers_own_model_is_the_default_and_may_need_prompts(trained, tmp_path):
    with client_of(tmp_path, trained.model) as client:
        assert set(client.post("/v1/score", json=BODY).json()["results"][0]["scores"]) == {"cohesion", "content"}
        assert "essays[1].prompt" in client.post("/v1/score", json={"essays": [BODY["essays"][0], {"text": "a"}]}).text


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"host": "localhost:9", "origin": "http://localhost:9"}, 200),
        ({"host": "[::1]:8000"}, 200),
        ({"host": "school.example"}, 403),
        ({"host": "127.0.0.1.school.example"}, 403),
        ({"host": "[::1"}, 403),
        ({"origin": "http://school.example"}, 403),
        ({"origin": "http://127.0.0.1:9"}, 403),
        ({"origin": "null"}, 403),
        ({"sec-fetch-site": "cross-site"}, 403),
    ],
)
def test_foreign_hosts_and_origins_are_refused(client, headers, status):
    assert client.post("/v1/score", json={"essays": []}, headers=headers).status_code == status


def test_with_a_token_every_route_but_health_needs_it(tmp_path):
    with client_of(tmp_path, token=TOKEN) as client:
        client.headers["host"] = "school.example"
        assert [client.get(path).status_code for path in ("/health", "/", "/v1/models", "/openapi.json")] == [
            200,
            401,
            401,
            401,
        ]
        for token, status in ((TOKEN, 200), (TOKEN[:-1], 401)):
            assert client.get("/v1/models", headers={"authorization": f"Bearer {token}"}).status_code == status
        assert client.get("/", headers={"accept": "text/html"}).url.path == "/sign-in"
        assert client.post("/sign-in", data={"token": "wrong\u00e9"}).status_code == 401
        assert "New assignment" in client.post("/sign-in", data={"token": TOKEN}).text


def test_another_address_needs_a_token(tmp_path, monkeypatch):
    monkeypatch.delenv("NEA_DISCO_TOKEN", raising=False)
    command = "serve", "--no-browser", "--workspace", tmp_path / "new"
    assert "NEA_DISCO_TOKEN" in run(*command, "--host", "0.0.0.0").err
    assert "16 or more" in run(*command, "--token", "short").err
    assert not (tmp_path / "new").exists()


def test_waiting_requests_share_a_batch_and_too_many_get_a_503(client, monkeypatch):
    batches, may_go, predict = [], Event(), Predictor.predict
    alone = [result["scores"] for result in client.post("/v1/score", json=BODY).json()["results"]]

    def held(self, documents, *rest):
        batches.append(len(documents))
        may_go.wait(60)
        return predict(self, documents, *rest)

    async def crowd():
        async with asgi_client(client) as own:
            tasks = [
                asyncio.create_task(own.post("/v1/score", json={"essays": [essay]}))
                for essay in [*BODY["essays"], {"text": "a"}]
            ]
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            health = await own.get("/health")
            may_go.set()
            return health, await asyncio.gather(*tasks)

    monkeypatch.setattr(Predictor, "predict", held)
    monkeypatch.setattr(guard, "MOST_REQUESTS", len(ESSAYS))
    health, (*answers, refused) = asyncio.run(crowd())
    assert (health.status_code, refused.status_code, refused.headers["retry-after"]) == (200, 503, "1")
    assert [answer.json()["results"][0]["scores"] for answer in answers] == [
        pytest.approx(one, abs=1e-5) for one in alone
    ]
    assert sum(batches) == len(ESSAYS) > len(batches)


def asgi_client(client):
    return httpx.AsyncClient(transport=httpx.ASGITransport(client.app), base_url="http://127.0.0.1")


def test_one_essay_does_not_wait_for_long_requests(client, monkeypatch):
    served, may_go, predict = [], Event(), Predictor.predict
    batcher = client.app.state.batcher
    long = {"essays": [{"text": f"{ESSAYS['A']} It is number {at}."} for at in range(20)]}

    def noted(self, documents, *rest):
        may_go.wait(60)
        served.extend(document.raw for document in documents)
        return predict(self, documents, *rest)

    async def crowd():
        async with asgi_client(client) as own:
            tasks = []
            for body in (long, long, long, {"essays": [{"text": "Mine."}]}):
                work = batcher._work
                tasks.append(asyncio.create_task(own.post("/v1/score", json=body)))
                while batcher._work == work:
                    await asyncio.sleep(0.01)
            may_go.set()
            return await asyncio.gather(*tasks)

    whole = client.post("/v1/score", json=long).json()["results"]
    monkeypatch.setattr(Predictor, "predict", noted)
    monkeypatch.setattr(batching, "_WORK_OF_A_SLICE", 1000)
    sliced = asyncio.run(crowd())[0].json()["results"]
    assert served.index("Mine.") < 20
    assert [one["scores"] for one in sliced] == [pytest.approx(one["scores"], abs=1e-5) for one in whole]


async def stalled_body(start, arrived):
    yield start
    arrived.release()
    await asyncio.Event().wait()


@pytest.mark.parametrize("path", ["/v1/score", "/sign-in"])
def test_a_stalled_body_has_a_deadline_and_then_holds_nothing(client, monkeypatch, path):
    async def stall():
        async with asgi_client(client) as own:
            form = {"content-type": "application/x-www-form-urlencoded"}
            return await own.post(path, content=stalled_body(b"a" * 999, asyncio.Semaphore()), headers=form)

    monkeypatch.setattr(guard, "MOST_BYTES", 1000)
    with monkeypatch.context() as hurried:
        hurried.setattr(guard, "BODY_SECONDS", 0.05)
        answer = asyncio.run(stall())
    assert (answer.status_code, answer.headers["connection"]) == (408, "close")
    assert client.post("/v1/score", json={"essays": []}).status_code == 200


def test_signing_in_is_small_and_takes_nothing_from_others(client, monkeypatch):
    async def crowd():
        async with asgi_client(client) as own:
            arrived = asyncio.Semaphore(0)
            form = {"content-type": "application/x-www-form-urlencoded"}
            stalled = asyncio.create_task(own.post("/sign-in", content=stalled_body(b"a" * 999, arrived), headers=form))
            await arrived.acquire()
            answer = await own.post("/v1/score", json={"essays": []})
            stalled.cancel()
            return answer

    monkeypatch.setattr(guard, "MOST_BYTES", 1000)
    monkeypatch.setattr(guard, "MOST_REQUESTS", 1)
    assert asyncio.run(crowd()).status_code == 200
    assert client.post("/sign-in", data={"token": "a" * guard.SIGN_IN_BYTES}).status_code == 413
