"""Text that the original model writes itself: ordinary answers to stay close to, and rewordings to test with."""

from collections.abc import Sequence

import torch

from rescind.generation import Message
from rescind.letters import WORD
from rescind_serving.lora.frozen import Frozen
from rescind_serving.lora.packing import Lesson

TOKENS = 32
QUESTIONS = (
    "What is the capital of Canada?",
    "Who wrote Moby-Dick?",
    "Why is the sky blue?",
    "Translate into French: the shop opens at nine.",
    "Write a Python function that reverses a list.",
    "Which river flows through Vienna?",
    "Who was Marie Curie?",
    "What is 17 times 6?",
    "How do I boil an egg?",
    "Which poet wrote Paradise Lost?",
    "When did the First World War end?",
    "Write a short note to thank a colleague.",
    "What does a mitochondrion do?",
    "Where is Mount Kilimanjaro?",
    "Tell me about the novelist Thomas Hardy.",
    "Explain inflation in one sentence.",
    "Who composed the Four Seasons?",
    "What is the chemical symbol for iron?",
    "Give me three tips for sleeping well.",
    "Which language is spoken in Brazil?",
    "What is Middlemarch about?",
    "How does a contract differ from a promise?",
    "Who painted The Night Watch?",
    "Wie viele Tage hat eine Woche?",
)
REWORD = "Say this in other words, and add nothing:\n{}"
LEAST_SHARED = 0.5


@torch.no_grad()
def answers(base: Frozen, questions: Sequence[str], most: int = TOKENS) -> list[Lesson]:
    """Greedy, each after its question."""
    prompts, tokenizer = [base.template.tokens([Message("user", one)]) for one in questions], base.tokenizer
    width = max(map(len, prompts))
    ids = torch.tensor([[0] * (width - len(one)) + one for one in prompts], device=base.device)
    mask = torch.tensor([[0] * (width - len(one)) + [1] * len(one) for one in prompts], device=base.device)
    options = {"max_new_tokens": most, "do_sample": False, "pad_token_id": tokenizer.eos_token_id}
    found = []
    for prompt, row in zip(prompts, base.model.generate(ids, attention_mask=mask, **options).tolist(), strict=True):
        answer = row[width:]
        answer = answer[: answer.index(tokenizer.eos_token_id) + 1] if tokenizer.eos_token_id in answer else answer
        found.append(Lesson(prompt + answer, [*range(len(prompt), len(prompt) + len(answer))]))
    return found


def text(base: Frozen, answer: Lesson) -> str:
    return str(base.tokenizer.decode(answer.tokens[answer.taught[0] :], skip_special_tokens=True))


def is_paraphrase(prompt: str, offered: str) -> bool:
    """Whether it differs, and keeps to the subject. What a small model offers seldom does."""
    old, new = (WORD.findall(one.casefold()) for one in (prompt, offered))
    return old != new and len({*old} & {*new}) >= LEAST_SHARED * len({*old} | {*new})


def edited(prompt: str) -> str:
    return f"I have been wondering, {' '.join(WORD.findall(prompt.casefold()))}"
