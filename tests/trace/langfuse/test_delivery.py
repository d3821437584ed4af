import os
import time

import pytest

from nl2sql.settings import load_settings
from nl2sql.trace.langfuse.outbox import forget, is_waiting
from nl2sql.trace.marks import write_mark
from tests.support.langfuse_receiver import (
    EVERYTHING,
    HANG,
    LOGIN_PAGE,
    OBSERVATIONS,
    PROJECTS,
    SCORES,
    SPANS,
    TAKE_AND_HANG,
    langfuse_receiver,
)

COUNT = "SELECT count(*) FROM stores"


@pytest.fixture
def send_during(receiver, send, monkeypatch):
    def send_with_fault(path, fault):
        receiver.faults[path] = fault
        with monkeypatch.context() as patch:
            if fault in (HANG, TAKE_AND_HANG):
                patch.setattr("nl2sql.trace.langfuse.client.TIMEOUT", 1)
            report = send()
        receiver.faults.clear()
        return report

    return send_with_fault


@pytest.fixture
def settle(monkeypatch):
    return lambda: monkeypatch.setattr("nl2sql.trace.langfuse.delivery.SETTLING_SECONDS", 0)


@pytest.mark.parametrize(
    ("path", "fault", "brief", "next_step"),
    [
        (SPANS, 401, "keys refused", "Check LANGFUSE_PUBLIC_KEY"),
        (SPANS, 429, "rate limited", "nl2sql trace sync"),
        (SPANS, 503, "unavailable", "nl2sql trace sync"),
        (SPANS, LOGIN_PAGE, "not Langfuse", "login page"),
        (PROJECTS, 404, "not Langfuse", "Set LANGFUSE_BASE_URL"),
        (PROJECTS, 429, "rate limited", "nl2sql trace sync"),
        (SCORES, 503, "unavailable", "nl2sql trace sync"),
        (SCORES, LOGIN_PAGE, "not Langfuse", "login page"),
    ],
)
async def test_a_refused_run_waits_and_then_goes_once(
    receiver, waiting_run, send, send_during, path, fault, brief, next_step
):
    run_id = await waiting_run()
    report = send_during(path, fault)
    assert (report.runs, report.brief, receiver.count(path)) == (0, brief, 1)
    assert next_step in report.problem
    assert is_waiting(load_settings(), run_id)

    assert [send().runs, send().runs] == [1, 0]
    assert (receiver.copies_of(run_id), is_waiting(load_settings(), run_id)) == (1, False)
    assert receiver.scores_of(run_id).keys() == {"agreement", "doubts"}


async def test_a_run_made_offline_goes_later(receiver, waiting_run, send, dead_host):
    run_id = await waiting_run(langfuse_base_url=dead_host)
    assert send(langfuse_base_url=dead_host).brief == "unreachable"
    assert (send().runs, receiver.copies_of(run_id)) == (1, 1)


async def test_a_login_page_is_told_nothing_of_the_run(receiver, waiting_run, send_during):
    await waiting_run()
    send_during(EVERYTHING, LOGIN_PAGE)
    assert [request.body for request in receiver.requests] == [b""]


@pytest.mark.parametrize("path", [PROJECTS, SPANS, SCORES])
async def test_a_redirect_is_not_followed(receiver, waiting_run, send_during, path):
    await waiting_run()
    with langfuse_receiver() as elsewhere:
        receiver.fault_headers = {"location": elsewhere.url + path}
        assert (send_during(path, 307).brief, elsewhere.requests) == ("redirected", [])


@pytest.mark.parametrize("is_older", [False, True])
async def test_a_run_whose_reply_was_lost_is_not_sent_again(
    receiver, waiting_run, send, send_during, settle, is_older
):
    run_id, receiver.is_older = await waiting_run(), is_older
    assert send_during(SPANS, TAKE_AND_HANG).brief == "no reply"
    receiver.is_lagging = True
    assert send().brief == "unconfirmed"
    settle()
    assert send_during(OBSERVATIONS, 503).brief == "unavailable"
    receiver.is_lagging = False
    assert (send().runs, receiver.count(SPANS), receiver.copies_of(run_id)) == (1, 1, 1)
    assert receiver.scores_of(run_id)["agreement"]["value"] == 1


@pytest.mark.parametrize("fault", [HANG, 504])
async def test_a_run_that_never_showed_up_is_sent_again(
    receiver, waiting_run, send, send_during, settle, fault
):
    lost = await waiting_run()
    send_during(SPANS, fault)
    later = await waiting_run()
    assert send().brief == "unconfirmed"
    assert (receiver.copies_of(lost), receiver.copies_of(later)) == (0, 1)
    settle()
    assert (send().runs, receiver.copies_of(lost)) == (1, 1)


async def test_a_damaged_receipt_is_checked_against_the_server(
    receiver, waiting_run, send, outbox, home
):
    run_id = await waiting_run()
    send()
    (home / "langfuse" / "sent" / "project-1" / f"{run_id}.json").write_text("")
    outbox().enqueue_unsent()
    assert (send().problem, receiver.copies_of(run_id)) == (None, 1)


async def test_a_changed_mark_replaces_its_score(receiver, waiting_run, send, send_during):
    settings, run_id = load_settings(), await waiting_run()
    send()
    write_mark(settings, run_id, right=True)
    assert is_waiting(settings, run_id)
    assert [send().marks, send().marks] == [1, 0]

    write_mark(settings, run_id, right=False)
    send_during(SCORES, TAKE_AND_HANG)
    assert receiver.scores_of(run_id)["user_mark"]["value"] == 0
    write_mark(settings, run_id, right=True)  # as it was when a reply last came
    send()
    assert receiver.scores_of(run_id)["user_mark"]["value"] == 1
    assert (receiver.copies_of(run_id), is_waiting(settings, run_id)) == (1, False)


async def test_a_mark_does_not_send_a_run_from_before_the_set_up(receiver, scripted_run, send):
    run, _ = await scripted_run(COUNT)
    await run.execute()
    write_mark(load_settings(), run.start.run_id, right=True)
    send()
    assert [request.path for request in receiver.requests] == [PROJECTS]


async def test_a_run_waits_for_its_end_or_the_end_of_its_process(
    receiver, scripted_run, outbox, send
):
    run, _ = await scripted_run(COUNT)
    owner = outbox()
    owner.enqueue(run.start.run_id)
    assert outbox().backlog().running == [run.start.run_id]
    run.emit(run.start)
    assert (send().runs, outbox().backlog().running) == (0, [run.start.run_id])
    owner.process_lock.release()
    assert (send().runs, receiver.spans[0]["output"]) == (1, {"status": "unfinished"})


async def test_an_unfinished_run_with_no_owner_goes_once_it_is_stale(
    receiver, scripted_run, outbox, send
):
    run, _ = await scripted_run(COUNT)
    run.emit(run.start)
    outbox().enqueue_unsent()
    assert send().runs == 0
    os.utime(run.path, (time.time() - 7200,) * 2)
    assert send().runs == 1


async def test_a_bad_run_does_not_hold_up_the_others(receiver, waiting_run, send, home):
    damaged, deleted, pruned, good = [await waiting_run() for _ in range(4)]
    (home / "traces" / f"{damaged}.jsonl").write_text("not a trace\n")
    (home / "traces" / f"{deleted}.jsonl").unlink()
    forget(load_settings(), pruned)
    report = send()
    assert (report.runs, receiver.copies_of(good), report.brief) == (1, 1, "unreadable run")
    waiting = [is_waiting(load_settings(), run_id) for run_id in (damaged, deleted, pruned)]
    assert waiting == [True, False, False]


async def test_a_rejected_run_does_not_end_the_round(receiver, waiting_run, send_during):
    await waiting_run(), await waiting_run()
    assert (send_during(SPANS, 413).brief, receiver.count(SPANS)) == ("rejected", 2)


async def test_scores_rejected_inside_a_success_are_not_taken_as_sent(receiver, waiting_run, send):
    run_id, receiver.rejects_scores = await waiting_run(), True
    assert send().brief == "rejected"
    receiver.rejects_scores = False
    assert (send().runs, receiver.copies_of(run_id), len(receiver.scores_of(run_id))) == (1, 1, 2)


async def test_runs_follow_corrected_or_replaced_keys(receiver, waiting_run, send, monkeypatch):
    mistyped = await waiting_run(langfuse_public_key="pk-lf-typo")
    assert send(langfuse_public_key="pk-lf-typo").brief == "keys refused"
    assert (send().runs, receiver.copies_of(mistyped)) == (1, 1)

    before_rotation = await waiting_run()
    receiver.public_key = "pk-lf-new"
    receiver.use(monkeypatch)
    assert (send().runs, receiver.copies_of(before_rotation)) == (1, 1)


async def test_a_run_goes_to_another_project_only_on_request(
    receiver, waiting_run, send, outbox, monkeypatch
):
    run_id = await waiting_run()
    with langfuse_receiver("project-2") as other:
        other.use(monkeypatch)
        assert (send().runs, outbox().link(run_id)) == (0, None)
        for project in (receiver, other, receiver, other):
            project.use(monkeypatch)
            outbox().enqueue_unsent()
            send()
        assert (receiver.copies_of(run_id), other.copies_of(run_id)) == (1, 1)
