"""Load the model in the given folder and answer one request at a time, as a child process."""

import sys

from nl2sql.models.chat import ChatRequest
from nl2sql.models.embedded.child import connect_to_parent


def main(folder: str) -> None:
    send, inbox = connect_to_parent()
    try:
        from nl2sql.models.embedded.generator import Generator

        generator = Generator(folder)
    except Exception as error:
        return send(error=str(error).strip().partition("\n")[0][:200])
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
        return send(number=number, reply=reply.model_dump(), reused=generator.reused_tokens)

    while True:
        packet = inbox.get()
        if "request" in packet:
            answer(packet["number"], ChatRequest.model_validate(packet["request"]))


if __name__ == "__main__":
    main(sys.argv[1])
