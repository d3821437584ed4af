"""Load a folder's model in torch and answer one request at a time, as a child process."""

import sys

from nl2sql.models.chat import ChatRequest
from nl2sql.models.embedded.child import Parent, first_line


def main(folder: str) -> None:
    parent = Parent()
    send = parent.send
    try:
        from nl2sql.models.embedded.torch_generator import Generator

        generator = Generator(folder)
    except Exception as error:
        return send(error=first_line(error))
    inbox = parent.listen()
    send(max_context=generator.max_context, thinking=generator.can_think)

    def answer(number: int, request: ChatRequest) -> None:
        prompt = generator.prompt_of(request)
        if len(prompt) >= request.context_tokens:
            return send(number=number, too_long=True)
        reply = generator.generate(
            prompt,
            request,
            on_text=lambda text: send(number=number, text=text),
            # Whatever comes next, a cancel or a new request, means that this one is unwanted.
            should_stop=lambda: not inbox.empty(),
        )
        counts = reply.model_dump(include={"cut_short", "prompt_tokens", "reply_tokens"})
        return send(number=number, reply=counts, reused=generator.reused_tokens)

    while True:
        packet = inbox.get()
        if "request" in packet:
            answer(packet["number"], ChatRequest.model_validate(packet["request"]))


if __name__ == "__main__":
    main(sys.argv[1])
