"""A local Ollama may pass a model's prompts on to another host, whatever the model's name."""

from contextlib import aclosing

import pytest

from nl2sql.agent.front_end import Unattended
from nl2sql.agent.model_keeper import ModelKeeper
from nl2sql.models.provider import Provider
from nl2sql.settings import load_settings

NOTICE = "The model is not on this machine: the schema and some values go to gpu.invalid."


@pytest.fixture
def server(fake_ollama):
    facts = {"far": {"remote_host": "https://me:secret@gpu.invalid:443"}}
    return fake_ollama("SELECT count(*) FROM stores", models=["near", "far"], facts=facts)


@pytest.mark.parametrize("role", ["ollama_model", "ollama_react_model", "fallback_model"])
async def test_a_remote_model_in_any_role_is_named_once_and_never_warmed_up(server, role):
    told = []
    settings = load_settings(warm_up=True, **{"ollama_model": "near", role: "far"})
    keeper = ModelKeeper(settings, Unattended(told.append))
    async with aclosing(await keeper.chosen_provider()):
        assert await keeper.for_warm_up() is None
        await keeper.connect()
        hosts = {model.info.name: model.info.remote_host for model in (await keeper.ready()).all}
    assert told == [NOTICE]
    assert (hosts["far"], hosts.get("near")) == ("gpu.invalid", None)


async def test_a_model_picked_from_the_list_is_known_to_be_remote_before_it_is_used(server):
    async with aclosing(await Provider.choose(load_settings(model="near"))) as provider:
        assert (await provider.ollama.installed(), provider.remote_host) == (["near", "far"], None)
        provider.switch_model("far")
        assert provider.remote_host == "gpu.invalid"
        provider.switch_model("near")
        assert provider.remote_host is None


def test_ask_and_doctor_say_where_the_prompts_go(server, cli):
    assert NOTICE in cli("ask", "How many stores?", "--model", "far", "--effort", "fast").err
    report = cli("doctor", "--model", "far", "--prepare").out
    assert report.count(NOTICE) == 1 and "only while gpu.invalid is in reach" in report
    assert "secret" not in report
    assert "not on this machine" not in cli("doctor", "--model", "near").out


def test_a_server_with_remote_models_turned_off_is_not_blamed_on_the_key(fake_ollama, cli):
    fake_ollama((403, "ollama cloud is disabled: remote model is unavailable"))
    ran = cli("ask", "How many stores?")
    assert "has remote models turned off" in ran.err and "OLLAMA_API_KEY" not in ran.err
