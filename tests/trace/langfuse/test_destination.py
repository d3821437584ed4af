import pytest

from nl2sql.settings import load_settings
from nl2sql.trace.langfuse.destination import destination_of
from nl2sql.trace.langfuse.errors import SetupError

KEYS = {"langfuse_public_key": "pk-lf-1", "langfuse_secret_key": "sk-lf-hush"}


def test_a_server_with_no_keys_is_no_destination():
    assert destination_of(load_settings(langfuse_base_url="http://localhost:3000")) is None


@pytest.mark.parametrize(
    ("flags", "url"),
    [
        ({"langfuse_host": "http://old.test/"}, "http://old.test"),
        (
            {"langfuse_host": "http://old.test", "langfuse_base_url": "http://new.test"},
            "http://new.test",
        ),
        (
            {"langfuse_base_url": " https://me:hush@lf.test:8443/under/?a=b "},
            "https://lf.test:8443/under",
        ),
    ],
)
def test_the_address(flags, url):
    destination = destination_of(load_settings(**KEYS, **flags))
    assert destination.url == url
    assert "hush" not in repr(destination)


@pytest.mark.parametrize(
    "url",
    [
        "lf.test:3000",
        "me:hush@lf.test",
        "http://",
        "http://lf.test:hush",
        "http://me:1/hush@lf.test",
        "http://[hush",
    ],
)
def test_a_bad_address_is_explained_and_not_repeated(url):
    with pytest.raises(SetupError, match="LANGFUSE_BASE_URL is not an http") as raised:
        destination_of(load_settings(**KEYS, langfuse_base_url=url))
    assert "hush" not in str(raised.value)


@pytest.mark.parametrize(
    ("flags", "next_step"),
    [
        (KEYS, "Set LANGFUSE_BASE_URL"),
        ({"langfuse_public_key": "pk-lf-1"}, "Set LANGFUSE_SECRET_KEY"),
        ({"langfuse_secret_key": "sk-lf-hush"}, "Set LANGFUSE_PUBLIC_KEY"),
    ],
)
def test_half_a_set_up_names_what_is_missing(flags, next_step):
    with pytest.raises(SetupError, match=next_step):
        destination_of(load_settings(**flags))
