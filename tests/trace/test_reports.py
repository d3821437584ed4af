from nl2sql.trace.events import CheckRequested
from nl2sql.trace.reports import markdown_report, plain_report


async def test_each_report_heads_an_edited_query_as_the_release_did(scripted_run):
    run, _ = await scripted_run("SELECT count(*) FROM stores")
    await run.execute()
    events = [
        event.model_copy(update={"edited": True}) if isinstance(event, CheckRequested) else event
        for event in run.events
    ]
    assert " sql    EDITED candidate 1\n" in plain_report(events)
    assert ". sql** candidate 1\n" in markdown_report(events)
