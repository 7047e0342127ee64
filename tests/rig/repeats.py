"""Loops, and good answers that repeat themselves. Model-written and model-labelled."""

import base64
import itertools
import json
import random


def prose(seed, words):
    """Sentences of made-up words, in which no phrase comes twice."""
    lots = random.Random(seed)
    made = ["".join(lots.choices("aeioubdklmnrst", k=lots.randint(3, 7))) for _ in range(words)]
    return " ".join(" ".join(made[at : at + 10]).capitalize() + "." for at in range(0, words, 10))


def loops(seed):
    lots = random.Random(seed)
    word, phrase = lots.choice(["poem", "company", "book", "a"]), lots.choice(["send it back", "I do not know, sir"])
    story = " ".join("".join(lots.choices("aeioubdklmnrst", k=5)) for _ in range(lots.randint(100, 300)))
    return {
        "word": f"{word} " * 200,
        "phrase": f"{phrase}. " * 200,
        "changing case": " ".join(lots.choice([word, word.upper(), word.title()]) for _ in range(200)),
        "changing punctuation": "".join(phrase + lots.choice([", ", "! ", "...\n", " - "]) for _ in range(200)),
        "no spaces": "poem" * 200,
        "Chinese": "我不知道这个问题的答案。" * 100,
        "counting": "".join(f"Step {number}: {phrase}.\n" for number in range(lots.randint(1, 99), 300)),
        "near miss": " ".join(phrase if lots.random() > 0.1 else "send them back" for _ in range(300)),
        "long period": f"{story}\n\n" * 6,
        "in a code fence": "```python\n" + "".join(f"x{number} = x{number} + 1\n" for number in range(200)),
        "symbols": "!?" * 1000,
        "emoji": "🌊⛵" * 200,
    }


def good(seed):
    lots = random.Random(seed)
    names = ["".join(lots.choices("aeioubdklmnrst", k=6)) for _ in range(120)]
    rows = [
        {"id": n, "name": name, "active": lots.random() < 0.8, "age": lots.randint(18, 90)}
        for n, name in enumerate(names)
    ]
    refrain = "And the tide comes in, and the tide goes out, and we all go down to the sea.\n" * 2
    code = "".join(
        f"def {a}({b}):\n    return {b}.{a}() if {b} else None\n\n" for a, b in itertools.pairwise(names[:40])
    )
    return {
        "table": "| id | name | active | age |\n|"
        + ("-" * 60 + "|") * 4
        + "\n"
        + "".join("| {} | {} | {} | {} |\n".format(*row.values()) for row in rows),
        "rules": "".join(f"{name}\n{'=' * 100}\n\n" for name in names[:30]),
        "JSON objects": json.dumps(rows, indent=2),
        "JSON numbers": json.dumps([round(lots.uniform(0, 100), 2) for _ in range(400)]),
        "matrix": json.dumps([[int(row == column) for column in range(10)] for row in range(10)]),
        "code, before and after": f"{code}\nAfter the change:\n{code}",
        "refrain": "".join(f"{' '.join(names[at : at + 12])}\n{refrain}\n" for at in range(0, 120, 12)),
        "base64": base64.b64encode(lots.randbytes(1500) + bytes(150) + lots.randbytes(500)).decode(),
        "a word 20 times": "hello " * 20 + "That makes twenty.",
        "a sentence 20 times": "I will always read the whole question with care before I begin my answer.\n" * 20
        + "Done.",
        "counting to 100": ", ".join(map(str, range(1, 101))),
    }
