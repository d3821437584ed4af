import json
import re
import time
from concurrent.futures import ThreadPoolExecutor

from nl2sql.trace.files import read_trace
from tests.support.scripted import HANG

COUNT, ASKED = "SELECT count(*) FROM stores", {"question": "How many stores?"}
PLAN = {"tables": ["stores"], "aggregates": ["count(*)"]}
PLAN |= {part: [] for part in ("columns", "joins", "filters", "order")}


def polled(get, is_done):
    for _ in range(600):
        if is_done(found := get()):
            return found
        time.sleep(0.05)
    raise AssertionError(found)


def test_the_routes_give_the_command_lines_objects(serve, fake_ollama, cli):
    fake_ollama(COUNT, COUNT, COUNT, json.dumps(PLAN), COUNT, COUNT)
    printed = json.loads(cli("ask", ASKED["question"], "--format", "json").out)
    http = serve()
    answer = http.post("/agent/sql", json=ASKED).json()
    assert answer | {"run_id": printed["run_id"]} == printed
    assert http.get(f"/runs/{answer['run_id']}").json()["answer"] == answer
    assert http.get("/schema").json() == json.loads(cli("schema", "--format", "json").out)

    streamed = http.post("/agent/sql", json=ASKED, headers={"Accept": "text/event-stream"}).text
    *events, last = re.findall(r"event: (\w+)\ndata: (.*)", streamed)
    assert last[0] == "answer" and json.loads(last[1])["rows"] == [[4]]
    stored = http.get(f"/runs/{json.loads(last[1])['run_id']}").json()["events"]
    assert [json.loads(data) for _, data in events] == stored

    assert http.post("/pipeline/sql", json=ASKED).json()["decomposition"] == PLAN
    follow_up = {"question": "only those", "continue_run": answer["run_id"]}
    assert http.post("/agent/sql", json=follow_up).json()["follows"]["sql"] == COUNT
    assert not re.findall(r"https?://", http.get("/docs").text)


def test_what_is_refused_costs_no_work(serve, fake_ollama, home):
    server, http = fake_ollama(), serve()

    def status(body=ASKED, **headers):
        reply = http.post("/agent/sql", json=body, headers=headers)
        assert isinstance(reply.json()["detail"], str)
        return reply.status_code

    assert status(Host="rebound.invalid") == 400
    assert status(Origin="http://page.invalid") == status(Origin="null") == 403
    assert status({"question": "x" * 200_000}) == 413
    chunks, as_json = (b" " * 50_000 for _ in range(4)), {"Content-Type": "application/json"}
    assert http.post("/agent/sql", content=chunks, headers=as_json).status_code == 413
    assert status({"question": "x" * 8001}) == status({"question": " "}) == 422
    assert status(ASKED | {"source": "other.db"}) == status(ASKED | {"continue_run": "last"}) == 422
    assert status(ASKED | {"continue_run": "20200101-000000-000abcdef"}) == 404
    assert http.get("/runs/vote").status_code == http.get("/evaluate").status_code == 404
    assert server.chats == [] and not (home / "traces").exists()


def test_another_sources_run_is_not_served(serve, cli, fake_ollama, tmp_path):
    fake_ollama("SELECT count(*) FROM pets")
    (file := tmp_path / "pets.csv").write_text("name,age\nRex,3\n")
    other = json.loads(cli("ask", "How many pets?", "-s", file, "--format", "json").out)
    assert serve().get(f"/runs/{other['run_id']}").status_code == 404


def test_a_token_is_needed_beyond_loopback_and_checked_wherever_it_is_set(serve, cli, monkeypatch):
    ran = cli("serve", "--host", "0.0.0.0")
    assert ran.code == 2 and "NL2SQL_API_TOKEN" in ran.err
    monkeypatch.setenv("NL2SQL_API_TOKEN", token := "s" * 20)
    http = serve()
    tries = [{}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Bearer {token}"}]
    assert [http.get("/schema", headers=each).status_code for each in tries] == [401, 401, 200]
    assert http.get("/health").json()["status"] == "ok"


def test_a_full_queue_is_429_and_sigterm_closes_every_trace(serve, fake_ollama, home):
    server, http = fake_ollama(HANG), serve("--queue", 1)
    with ThreadPoolExecutor() as pool:
        held = [pool.submit(http.post, "/agent/sql", json=ASKED) for _ in range(2)]
        assert server.chatting.wait(30)
        polled(lambda: http.get("/health").json(), lambda health: health["waiting"] == 1)
        for body in (ASKED, ASKED | {"stream": True}):
            refused = http.post("/agent/sql", json=body)
            assert refused.status_code == 429 and int(refused.headers["Retry-After"]) >= 1
        http.process.terminate()
        assert [each.result().json()["status"] for each in held] == ["cancelled"] * 2
    assert (http.process.wait(30), http.process.stderr.read()) == (0, "")
    ends = [read_trace(path)[-1].kind for path in (home / "traces").iterdir()]
    assert ends == ["run_finished"] * 2


def test_a_client_that_leaves_cancels_its_run(serve, fake_ollama, home):
    server, http = fake_ollama(HANG, COUNT), serve("--queue", 0)
    with http.stream("POST", "/agent/sql", json=ASKED | {"stream": True}):
        assert server.chatting.wait(30)
    assert server.hung_up.wait(30)
    polled(lambda: http.get("/health").json(), lambda health: not health["running"])
    [trace] = (home / "traces").iterdir()
    assert read_trace(trace)[-1].answer.status == "cancelled"
    assert http.post("/agent/sql", json=ASKED).json()["rows"] == [[4]]


def test_the_question_file_is_evaluated(serve, fake_ollama, tmp_path):
    fake_ollama(COUNT, "SELECT count(*) FROM suppliers")
    lines = f"question,gold_sql\nHow many stores?,{COUNT}\nHow many suppliers?,SELECT 0\n"
    (questions := tmp_path / "questions.csv").write_text(lines)
    http = serve("--questions", questions)
    assert http.get("/evaluate").json()["status"] == "idle"
    assert http.post("/evaluate").status_code == 202
    progress = polled(lambda: http.get("/evaluate").json(), lambda p: p["status"] != "running")
    assert (progress["done"], progress["figures"]["right"]["count"]) == (2, 1)
