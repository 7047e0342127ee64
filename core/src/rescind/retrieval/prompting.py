"""Where retrieved passages go in a conversation."""

from collections.abc import Sequence

from rescind.generation import Message

INSTRUCTION = "Answer the question from the passages above."


def with_passages(messages: Sequence[Message], question: int, passages: Sequence[str]) -> tuple[Message, ...]:
    """Into the user's turn at that position: passages have no authority, and not every template has a system turn."""
    if not passages:
        return tuple(messages)
    # The best passage goes last, next to the question, where a small model attends most.
    content = "\n\n".join([*reversed(passages), f"{INSTRUCTION}\nQuestion: {messages[question].content}"])
    return (*messages[:question], Message("user", content), *messages[question + 1 :])
