from nl2sql.trace.steps import steps_of


def of_kind(run, kind):
    return [event for event in run.events if event.kind == kind]


def verdicts(run):
    """Every verdict of a run, as (layer, outcome, rule)."""
    found = (step.verdict for step in steps_of(run.events) if step.verdict)
    return [(verdict.layer, verdict.outcome, verdict.rule) for verdict in found]


def observations(run):
    return [event.observation for event in of_kind(run, "tool_returned")]
