"""Load the named embedding model from disk and compare texts with it, as a child process."""

import sys
from typing import Any

from nl2sql.models.embedded.cache import model_folder
from nl2sql.models.embedded.child import Parent

_BATCH = 16
_MOST_AWAITED = 300  # More new texts are read between requests, for a later one.


def main(name: str) -> None:
    parent = Parent()
    send = parent.send
    if (folder := model_folder(name)) is None:
        return send(found=False)

    import torch
    from sentence_transformers import SentenceTransformer

    torch.set_num_threads(1)  # The chat model needs the cores, and stalls when it shares one.
    model = SentenceTransformer(str(folder), device="cpu")
    inbox = parent.listen()
    send(found=True)
    known: dict[str, Any] = {}

    def encode(texts: list[str]) -> Any:
        return model.encode(texts, normalize_embeddings=True, show_progress_bar=False)

    def learn(texts: list[str]) -> None:
        known.update(zip(texts, encode(texts), strict=True))

    backlog: list[str] = []
    while True:
        while backlog and inbox.empty():
            learn(backlog[:_BATCH])
            del backlog[:_BATCH]
        packet = inbox.get()
        new = [text for text in dict.fromkeys(packet["others"]) if text not in known]
        if len(new) > _MOST_AWAITED:
            backlog = new
            send(number=packet["number"], similarities=None)
            continue
        learn(new)
        [asked] = encode([packet["text"]])
        similarities = [float(known[text] @ asked) for text in packet["others"]]
        send(number=packet["number"], similarities=similarities)


if __name__ == "__main__":
    main(sys.argv[1])
